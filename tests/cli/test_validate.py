import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from boatyard.cli import app
from boatyard.cli.findings import findings_text
from boatyard.task.finding import Finding
from boatyard.task.text import printable

FILES = {
    "task.toml": "unheard_of = 1\n",
    "instruction.md": "Fix it.\n",
    "environment/Dockerfile": "FROM debian:12\n",
    "tests/test.sh": "pytest\necho $(($? == 0)) >/logs/verifier/reward.txt\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / name).write_text(content)
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, ["validate", *map(str, arguments)])


def test_warnings_do_not_fail(folder):
    done = run(folder)
    assert done.exit_code == 0
    assert "harbor_lint: 1 warning in 1 task" in done.stdout
    assert "Note: shared_verifier" in done.stdout
    assert done.stdout.endswith("0 with errors, 1 with warnings only, 0 clean\n")


def test_json(folder):
    (folder / "a/instruction.md").unlink()
    done = run(folder, "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, list(result)) == (1, ["tasks", "notes", "seconds"])
    (task,) = result["tasks"]
    assert (task["path"], task["reason_codes"]) == (str(folder / "a"), ["missing_file"])
    assert list(task["findings"][0]) == ["code", "place", "message", "fix", "severity"]


@pytest.mark.parametrize("arguments", [["absent"], [".", "--workers", "0"]])
def test_bad_usage(folder, arguments):
    command = [
        sys.executable,
        "-c",
        "from boatyard.cli import main; main()",
        "validate",
        *arguments,
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:6]) == (2, "error:")


def test_a_task_cannot_write_to_the_terminal(folder):
    task = (folder / "a").rename(folder / "a\x1b[2J\udcff")
    (task / "b\x9b\n\u202e\udcfe").symlink_to("/\x1b]0;title\x07")
    done = run(folder)
    assert "link_escapes" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()
    assert json.loads(run(folder, "--json").stdout)
    assert printable("é\x1b\n") == "é\\x1b\\n"


def test_many_findings_stay_short():
    common = Finding(code="secret", place="a:1", message="Common.", fix="Revoke it.")
    rare = Finding(code="secret", place="b", message="Rare.", fix="Another.")
    text = findings_text({f"t{n}": [common] for n in range(1000)} | {"last": [rare]})
    assert text.startswith("secret: 1,001 errors in 1,001 tasks\n  t0/a:1\n    Common.\n")
    assert "last/b" in text
    assert text.endswith("and 998 more, which --json lists")
    assert text.count("\n") < 15


def test_generated_tasks_are_clean(dataset):
    assert run(dataset).stdout.endswith("0 with errors, 0 with warnings only, 8 clean\n")
