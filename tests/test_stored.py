"""What a release stored opens whole in every later one. Never make these archives again."""

import contextlib
import shutil
from pathlib import Path

import pytest

import boatyard
from boatyard.engine.journal import Journal
from projects import trial


@pytest.fixture
def folder(tmp_path):
    """One task from tests/sample, with task, manifest and journal formats 1."""
    shutil.unpack_archive(Path(__file__).parent / "stored/format-1.tar.gz", tmp_path, filter="data")
    return tmp_path


def test_the_label_manifest_and_journal_open(folder):
    manifest = boatyard.read_manifest(folder)
    [entry], [run] = manifest.tasks, manifest.runs
    label = boatyard.read_label(folder / entry.name)
    assert (label.status, label.profile, label.digest) == ("verified", "controls", entry.digest)
    assert [check.kind for check in label.evidence.checks] == ["static", "oracle", "nop", "leaks"]
    with contextlib.closing(Journal(folder / ".boatyard/journal.sqlite", run.id)) as journal:
        verdicts = journal.verdicts({entry.name})
        assert len(journal) > 0
    assert [verdict.task for verdict in verdicts] == [""] * sum(run.dropped.values()) + [entry.name]
    assert boatyard.validate(folder).tasks[0].findings == ()


def test_the_task_runs(folder):
    task = folder / boatyard.read_manifest(folder).tasks[0].name
    assert [trial(task, agent).rewards["reward"] for agent in ("oracle", "nop")] == [1, 0]
