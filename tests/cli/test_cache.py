import json

from typer.testing import CliRunner

from boatyard.cli import app
from sandbox.driver import BASE, build, own_cache


def cache(*arguments: str) -> str:
    result = CliRunner().invoke(app, ["cache", *arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_listing_and_pruning(tmp_path):
    with own_cache(tmp_path):
        for size in (1, 2):
            layers = build(tmp_path / "task", f"{BASE}RUN head -c {size}M /dev/zero >/file\n")
        images = json.loads(cache("--json"))["images"]
        assert sorted(image["own_bytes"] >> 20 for image in images) == [1, 2]
        assert all(image["total_bytes"] > 50 << 20 for image in images)
        assert "RUN head -c 2M /dev/zero >/file" in cache("list")

        assert cache("prune").startswith("Layers removed: 0.")
        assert json.loads(cache("prune", "--all", "--json"))["layers"] == len(layers) + 1
        assert json.loads(cache("--json"))["images"] == []
