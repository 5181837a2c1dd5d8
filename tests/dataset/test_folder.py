import dataclasses
import itertools
import os
import sys

import pytest

from boatyard import BoatyardError, read_manifest, task_digest
from boatyard.dataset.folder import open_dataset
from boatyard.dataset.manifest import MANIFEST, RunEntry
from boatyard.task.draft import Draft
from boatyard.task.label import Label
from boatyard.task.shared_files import SharedFiles
from projects import PROVENANCE, digests, write

RUN = RunEntry(id="r", recipe="test", source="s", seed=0, complete=False, dropped={})
DRAFT = Draft("one", "", "Do it.", {"tests/test.sh": b""}, PROVENANCE, "", 9)


def killed_at(step, work):
    """Does the work in a fork that dies at its nth file operation. False if there are fewer."""
    if not (child := os.fork()):
        steps = itertools.count()

        def hook(event, _):
            if event.startswith(("open", "os.")) and next(steps) == step:
                os._exit(9)

        try:
            sys.addaudithook(hook)
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_death_at_any_step_of_a_landing(tmp_path):
    DRAFT.write(tmp_path / "model", SharedFiles(tmp_path / "shared"))
    label = Label(status="verified", digest=task_digest(tmp_path / "model"))
    landed = []
    for step in itertools.count():
        folder = tmp_path / str(step)

        def land(folder=folder):
            with open_dataset(folder) as dataset:
                dataset.add(DRAFT, label, RUN)

        died = killed_at(step, land)
        found = digests(folder)
        assert found in ({}, {"one": label.digest})
        assert {task.name for task in read_manifest(folder).tasks} == set(found)
        with open_dataset(folder) as dataset:
            assert {task.name for task in dataset.manifest.tasks} == set(found)
        landed.append(bool(found))
        if not died:
            break
    assert (landed[0], landed[-1]) == (False, True)


def test_a_task_changed_since_its_check_does_not_land(tmp_path):
    with open_dataset(tmp_path) as dataset, pytest.raises(BoatyardError, match="changed after"):
        dataset.add(dataclasses.replace(DRAFT, instruction="Other"), Label(digest="x"), RUN)
    assert not digests(tmp_path)


def test_one_run_at_a_time(tmp_path):
    with open_dataset(tmp_path), pytest.raises(BoatyardError, match="Another run"):
        open_dataset(tmp_path).__enter__()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"tasks": []}', "not Boatyard's"),
        ('{"format": "boatyard-corpus", "format_version": 2}', "newer Boatyard"),
    ],
)
def test_another_manifest_is_kept(tmp_path, text, cause):
    with pytest.raises(BoatyardError, match=cause):
        open_dataset(write(tmp_path, {MANIFEST: text})).__enter__()
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
