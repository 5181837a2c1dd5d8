"""`_corpus_manifest.json`: what a folder holds, and which runs put it there."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from boatyard.task.errors import OutputError
from boatyard.task.label import Status
from boatyard.task.usage import Usage

MANIFEST = "_corpus_manifest.json"
FORMAT_VERSION = 1
STATE = ".boatyard"
# The next task and the manifest that lists it wait here, each to be renamed into place.
INCOMING = f"{STATE}/incoming"
PENDING = f"{STATE}/manifest.pending"
# In a large folder, additions wait here until there are enough to be worth a new manifest.
ADDITIONS = f"{STATE}/manifest.additions"
SUPERSEDED = f"{STATE}/superseded"


class TaskEntry(BaseModel, frozen=True):
    """`name` is also the task's path below the manifest's folder."""

    name: str
    run: str
    status: Status
    digest: str
    source: str
    revision: str
    licence: str
    tags: tuple[str, ...]


class AttemptEntry(BaseModel, frozen=True):
    """A candidate that a model worked on, or that was passed over with something to say.

    Only a `retained` one has a `path` and a `digest`. A `skipped` one was never drafted.
    """

    run: str
    candidate: str
    status: Literal["retained", "skipped", "failed"]
    task_name: str = ""
    reason_code: str = ""
    note: str = ""
    path: str = ""
    digest: str = ""
    axes: Mapping[str, str] = {}
    cost: Usage = Usage()


class RunEntry(BaseModel, frozen=True):
    """`complete` is true once the run has reached its limit, or its last candidate."""

    id: str
    recipe: str
    source: str
    seed: int
    complete: bool
    dropped: Mapping[str, int]


class Manifest(BaseModel, frozen=True):
    format: Literal["boatyard-corpus"]
    format_version: int
    runs: tuple[RunEntry, ...] = ()
    tasks: tuple[TaskEntry, ...] = ()
    attempts: tuple[AttemptEntry, ...] = ()


EMPTY = Manifest(format="boatyard-corpus", format_version=FORMAT_VERSION)


def read_manifest(folder: Path) -> Manifest:
    """An empty manifest, for a folder that has none."""
    # In this order, as a run may move the additions into the manifest meanwhile.
    additions = _additions(folder)
    return merged([_written(folder), *additions]) if additions else _written(folder)


def merged(parts: Sequence[Manifest]) -> Manifest:
    """A later entry takes the place of an earlier one."""
    return parts[0].model_copy(
        update={
            "runs": (*{run.id: run for part in parts for run in part.runs}.values(),),
            "tasks": (*{task.name: task for part in parts for task in part.tasks}.values(),),
            "attempts": (
                *{(a.run, a.candidate): a for part in parts for a in part.attempts}.values(),
            ),
        }
    )


def _additions(folder: Path) -> list[Manifest]:
    """Each line is a small manifest. The last may be torn, or name a task that never arrived."""
    found = []
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValidationError):
        for line in (folder / ADDITIONS).read_bytes().splitlines():
            found.append(Manifest.model_validate_json(line))
    return found if not found or _has_arrived(folder, found[-1]) else found[:-1]


def _has_arrived(folder: Path, manifest: Manifest) -> bool:
    return all((folder / task.name).is_dir() for task in manifest.tasks[-1:])


def _written(folder: Path) -> Manifest:
    if landed := half_landed(folder):
        return landed
    path = folder / MANIFEST
    if not path.exists():
        return EMPTY
    try:
        manifest = Manifest.model_validate_json(path.read_bytes().decode("utf-8-sig"))
    except (ValidationError, UnicodeError, IsADirectoryError):
        raise OutputError(
            f"{path} is damaged, or is not Boatyard's.", "Move it away, or use another folder."
        ) from None
    if manifest.format_version > FORMAT_VERSION:
        raise OutputError(f"{path} was written by a newer Boatyard.", "Upgrade Boatyard.")
    return manifest


def half_landed(folder: Path) -> Manifest | None:
    """The waiting manifest, if its task has been renamed into place and it has not."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValidationError):
        pending = Manifest.model_validate_json((folder / PENDING).read_bytes())
        if _has_arrived(folder, pending) and not (folder / INCOMING).exists():
            return pending
    return None
