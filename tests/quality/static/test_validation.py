import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from boatyard.quality.static import checks, validation
from boatyard.quality.static.checks import check_task
from boatyard.quality.static.validation import validate
from boatyard.task.config import task_digest
from boatyard.task.label import Label, Status
from boatyard.task.labelling import write_label


@pytest.fixture
def tasks(make, monkeypatch):
    """Enough for two workers, in batches of two. Every third is flawed."""
    monkeypatch.setattr(validation, "_BATCH", 2)
    monkeypatch.setattr(validation, "can_fork", lambda: True)
    return [make({"tests/test.sh": f"echo {n}"} if n % 3 == 0 else {}) for n in range(9)]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_processes_and_threads_give_the_same(tasks, tmp_path):
    alone = validate(tmp_path, workers=1)
    assert [task.path for task in alone.tasks] == tasks
    assert [task.reason_codes for task in alone.tasks] == [("no_reward",), (), ()] * 3
    assert validate(tmp_path, workers=2).tasks == alone.tasks
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check_task, tasks)) == [task.findings for task in alone.tasks]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_task_that_kills_its_process_stops_no_other(tasks, tmp_path, monkeypatch):
    def die(task):
        return os._exit(1) if task.files.root == tasks[4] else ()

    monkeypatch.setattr(checks, "CHECKS", (die,))
    codes = [task.reason_codes for task in validate(tmp_path, workers=2).tasks]
    assert codes == [()] * 4 + [("unreadable_file",)] + [()] * 4


def test_a_check_that_breaks_stops_no_other(found, monkeypatch):
    monkeypatch.setattr(checks, "CHECKS", (lambda task: 1 / 0, *checks.CHECKS))
    assert found({"instruction.md": ""}) == [
        "unreadable_file .",
        "empty_instruction instruction.md",
    ]


def test_a_check_that_never_ends_is_stopped(make):
    slow = {
        "environment/.dockerignore": "*a" * 30 + "b",
        "environment/" + "a" * 90: "",
    }
    # In a process of its own, as a test runner may have threads.
    code = (
        "import sys; from boatyard.quality.static import checks; checks.MAX_SECONDS = 0.2; "
        "print(checks.check_task(sys.argv[1]))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, make(slow)], text=True)
    assert "it took over 0.2 s" in output


def test_a_shared_verifier_is_said_once(make, tmp_path):
    make(), make(), make({"task.toml": 'verifier.environment_mode = "separate"'})
    result = validate(tmp_path)
    assert not any(task.findings for task in result.tasks)
    (note,) = [note for note in result.notes if note.startswith("shared_verifier")]
    assert "2 of 3 tasks" in note
    assert sum("digest in 3 of 3" in note for note in result.notes) == 1


def test_labels(make, found):
    task = make()
    write_label(
        task,
        Label(status=Status.NEEDS_REPAIR, reason_codes=("stale_label",), digest=task_digest(task)),
    )
    assert found(task) == []
    (task / "instruction.md").write_text("Something else.")
    assert found(task)[0].startswith("stale_label task.toml:")
    config = task / "task.toml"
    config.write_text(config.read_text().replace("needs_repair", "verified"))
    assert found(task)[0].startswith("edited_label task.toml:")


def test_a_format_from_the_future(found):
    assert found({"task.toml": "[metadata.boatyard]\nformat_version = 99"}) == [
        "invalid_config task.toml:1"
    ]
