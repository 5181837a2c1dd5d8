import dataclasses
import itertools
import json
import os
import sys

import pytest

from boatyard import BoatyardError, read_manifest, task_digest
from boatyard.dataset.folder import open_dataset
from boatyard.dataset.manifest import EMPTY, MANIFEST, AttemptEntry, RunEntry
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


def with_attempts(folder, count):
    tried = (AttemptEntry(run="r", candidate=str(n), status="skipped") for n in range(count))
    manifest = EMPTY.model_copy(update={"runs": (RUN,), "attempts": tuple(tried)})
    return write(folder, {MANIFEST: manifest.model_dump_json()})


def test_a_large_manifest_is_written_seldom_and_is_never_far_behind(tmp_path):
    versions = set()
    with open_dataset(with_attempts(tmp_path, 2000)) as dataset:
        for count in range(2001, 2101):
            dataset.record(RUN, AttemptEntry(run="r", candidate=str(count), status="failed"))
            versions.add(text := (tmp_path / MANIFEST).read_text())
            assert 0.98 * count <= text.count('"candidate"')
        assert len(read_manifest(tmp_path).attempts) == 2100
    assert len(versions) == 3
    assert len(json.loads((tmp_path / MANIFEST).read_text())["attempts"]) == 2100


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("attempts", [0, 500])
def test_death_at_any_step_of_a_landing(tmp_path, attempts):
    DRAFT.write(tmp_path / "model", SharedFiles(tmp_path / "shared"))
    label = Label(status="verified", digest=task_digest(tmp_path / "model"))
    landed = []
    for step in itertools.count():
        folder = with_attempts(tmp_path / str(step), attempts) if attempts else tmp_path / str(step)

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
