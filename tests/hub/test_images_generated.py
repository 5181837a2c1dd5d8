"""A generated project's tasks, on their prebuilt image."""

import pytest

from boatyard import validate
from boatyard.dataset.walk import find_tasks
from boatyard.hub.images import prebuilt
from boatyard.task.label import Status, read_label
from hub.image_registry import empty_cache, running_registry, served
from projects import trial
from tiers import slow


@pytest.fixture
def registry(tmp_path):
    with running_registry(tmp_path / "registry") as client:
        yield client


@slow("pushes a project's image, and pulls it into an empty cache")
def test_generated_tasks_build_from_the_registry_alone(dataset, registry, tmp_path):
    tasks = find_tasks(dataset)
    result = prebuilt(tasks, registry.address, tmp_path / "scratch")
    (image,), copy = result.images, result.tasks[tasks[-1]]
    assert {path.name for path in (copy / "environment").iterdir()} == {"Dockerfile", "task.patch"}
    assert not any(each.findings for each in validate(copy.parent).tasks)
    for task in tasks:
        label, original = read_label(result.tasks[task]), read_label(task)
        assert (label.status, label.evidence.checks) == (Status.VERIFIED, original.evidence.checks)
        assert original.digest in str(label.evidence.notes)
    config, files = served(registry, image)
    assert "bootstrapped" in config["config"]["Labels"]["boatyard.notes"]
    assert "workspace/src/tally/money.py" in files and "opt/boatyard/task.patch" not in files
    assert not any(name.startswith("usr/local/share/ca-certificates/") for name in files)
    with empty_cache(tmp_path / "empty"):
        oracle, nop = trial(copy), trial(copy, "nop")
    assert (oracle.rewards, nop.rewards) == ({"reward": 1}, {"reward": 0})
    assert any("bootstrapped" in note for note in oracle.notes)
