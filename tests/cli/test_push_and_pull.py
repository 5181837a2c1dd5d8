import json
import subprocess

import pytest
from typer.testing import CliRunner

import published
from boatyard import read_label, read_manifest
from boatyard.cli import app
from boatyard.hub.incoming.pull import pull
from boatyard.hub.outgoing.push import push
from projects import BOATYARD, boatyard, digests, write
from published import NAME, make, state
from tiers import slow

hub = published.hub


def killed_at(hub, route, skip, *arguments):
    """The Hub does what was asked, and its answer finds the process dead."""

    def kill(_, answer):
        reply = answer()
        process.kill()
        process.wait()
        return reply

    hub.on(route, kill, skip=skip)
    process = subprocess.Popen([BOATYARD, *map(str, arguments)], stderr=subprocess.DEVNULL)
    assert process.wait(60) == -9


def test_generated_tasks_go_out_and_come_back_with_every_digest_and_label(hub, dataset, tmp_path):
    pushed = boatyard("push", dataset, NAME)
    assert pushed.returncode == 0, pushed.stderr
    assert "Tasks: 8 added" in pushed.stdout
    assert "(private)" in pushed.stdout
    assert max(hub.commit_sizes) <= 100

    pulled = boatyard("pull", pushed.stdout.split()[-1], tmp_path / "out", "--json")
    assert pulled.returncode == 0, pulled.stderr
    assert json.loads(pulled.stdout)["added"] == sorted(digests(dataset))
    assert state(tmp_path / "out") == state(dataset)
    assert read_manifest(tmp_path / "out") == read_manifest(dataset)
    assert {read_label(tmp_path / "out" / name).status for name in digests(dataset)} == {"verified"}


@pytest.mark.parametrize(
    ("route", "skip"), [("commit", 0), pytest.param("object", 2, marks=slow("another process"))]
)
def test_a_push_that_was_killed_pulls_whole_and_resumes(hub, tmp_path, route, skip):
    tasks = tmp_path / "tasks"
    for name in "abc":
        make(tasks, name, files={f"data/{n}": f"{name}{n}".encode() for n in range(40)})
    killed_at(hub, route, skip, "push", tasks, NAME)
    part = pull(NAME, tmp_path / "out")
    assert (part.added, part.failed) == (("a", "b"), {})

    before = hub.sent.copy()
    assert push(tasks, NAME).added == ("c",)
    # The Hub takes a small file once for each path, so those that all tasks share go again.
    assert all(hub.sent[digest] == 1 for digest, count in before.items() if count == 1)
    assert pull(NAME, tmp_path / "out").added == ("c",)
    assert state(tmp_path / "out") == state(tasks)


@slow("another process")
def test_a_pull_that_was_killed_resumes(hub, tmp_path):
    push(tasks := make(tmp_path / "tasks"), NAME)
    killed_at(hub, "resolve", 9, "pull", NAME, "--out", tmp_path / "out")
    assert not digests(tmp_path / "out")
    pull(NAME, tmp_path / "out")
    assert state(tmp_path / "out") == state(tasks)


def test_exit_codes_tell_bad_input_from_a_fault(hub, tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)])

    monkeypatch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    push(tasks := make(tmp_path / "tasks"), NAME)
    write(tasks, {"a/instruction.md": "Mine."})
    kept = run("pull", NAME, "--out", tasks, "--task", "a", "--task", "b")
    assert kept.exit_code == 1
    assert "a: Yours differs" in kept.stdout
    assert "1 unchanged, 1 kept" in kept.stdout

    conflict = boatyard("push", tasks, NAME, "--dry-run", "--json")
    assert conflict.returncode == 2
    assert "--replace" in json.loads(conflict.stdout)["next_step"]

    hub.on("info", lambda *_: (503, "", {}), times=9)
    down = run("pull", NAME, tasks, "--json")
    assert down.exit_code == 1
    assert "answered 503" in json.loads(down.stdout)["error"]
