"""Small labelled datasets to push, and the fixtures that the tests of `push` and `pull` share."""

import gzip
import os
import stat

import pytest

from boatyard import task_digest
from boatyard.dataset import pass_rates
from boatyard.dataset.folder import open_dataset
from boatyard.dataset.manifest import RunEntry
from boatyard.hub import calls
from boatyard.task.draft import Draft
from boatyard.task.label import Check, Evidence, Label, Status
from boatyard.task.shared_files import SharedFiles
from chores import DOCKERFILE
from hugging_face import hugging_face
from projects import PROVENANCE, write

NAME = "acme/tasks"
PROJECT = gzip.compress(b"The project.", mtime=0)
RUN = RunEntry(id="run", recipe="test", source="s", seed=0, complete=True, dropped={"slow": 2})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "PAUSES", (0, 0, 0))
    with hugging_face(tmp_path / "hub", monkeypatch) as hub:
        yield hub


def make(folder, names="abc", *, files=None, attempts=(), **origin):
    """As `generate` leaves it: labels, shared files and a manifest. A name may have slashes."""
    scratch = folder.with_name(f".{folder.name}-{names[0]}".replace("/", "-"))
    write(scratch, {"project": PROJECT, "test": "#!/bin/sh\necho 0\n"})
    checks = (Check(kind="oracle", result="passed"), Check(kind="nop", result="passed"))
    with open_dataset(folder) as dataset:
        for place in names:
            above, _, name = place.rpartition("/")
            own = {
                "environment/Dockerfile": DOCKERFILE.encode(),
                "environment/project.tar.gz": scratch / "project",
                "tests/test.sh": scratch / "test",
                "solution/solve.sh": f"echo {name}\n".encode(),
            }
            provenance = PROVENANCE.model_copy(update={"language": "python", **origin})
            draft = Draft(
                name, "", f"Do {name}.", own | (files or {}), provenance, "", 60, folder=above
            )
            draft.write(scratch / place, SharedFiles(scratch / "shared"))
            label = Label(
                status=Status.VERIFIED,
                profile="controls",
                digest=task_digest(scratch / place),
                evidence=Evidence(checks=checks),
            )
            dataset.add(draft, label, RUN, *attempts)
    return folder


def rate(task, run, rewards):
    tally = pass_rates.Tally(
        task=task.name,
        digest=task_digest(task),
        run=run,
        agent="agent",
        model="model",
        passes=rewards.count(1),
        rewards=rewards,
    )
    assert not pass_rates.record({task: tally})


def state(folder):
    """Every path with its mode and content, less what is hidden at the top."""
    found = {}
    for above, folders, files in folder.walk():
        for path in (above / name for name in (*folders, *files)):
            if not (name := path.relative_to(folder).as_posix()).startswith("."):
                mode = path.lstat().st_mode
                found[name] = (
                    os.fspath(path.readlink())
                    if stat.S_ISLNK(mode)
                    else stat.S_ISREG(mode) and (mode & 0o700, path.read_bytes())
                )
    return found
