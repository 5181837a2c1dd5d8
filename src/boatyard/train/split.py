"""Which tasks are trained on, and which are kept back to measure the result."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.curate.entries import HELD_OUT, content_digest
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.llm.completion import plain
from boatyard.task.config import digest_of, file_digests, read_config
from boatyard.task.errors import BoatyardError


@dataclass(frozen=True)
class Split:
    """Tasks by name. `basis` says how they were divided, and `digest` covers them all."""

    training: Mapping[str, Path]
    held_out: Mapping[str, Path]
    basis: str
    digest: str
    is_barred: Mapping[str, bool]
    """By each task's digest."""

    def bars(self, name: object, digest: object) -> bool:
        """For a record made elsewhere, whose name may be relative to another folder."""
        if (known := self.is_barred.get(str(digest))) is not None:
            return known
        last = {task.rpartition("/")[2] for task in self.held_out}
        return str(name) not in self.training and str(name).rpartition("/")[2] in last


@dataclass(frozen=True)
class _Task:
    name: str
    path: Path
    digest: str
    content: str
    """The same for a copy with another name or other tags."""
    is_tagged: bool


def split_tasks(
    path: str | os.PathLike[str], held_out: str | os.PathLike[str] | None, share: float, seed: int
) -> Split:
    """A task that is tagged, or is a copy of a held-out one, is never trained on."""
    tasks = _read(path)
    kept, basis = [task for task in tasks if task.is_tagged], f"tagged {HELD_OUT}"
    barred = {task.content for task in kept}
    if held_out is not None:
        kept, basis = _read(held_out), "named by --held-out"
    elif not kept:
        count = min(max(round(share * len(tasks)), int(share > 0)), len(tasks) - 1)
        order = sorted(tasks, key=lambda t: hashlib.sha256(f"{seed} {t.name}".encode()).digest())
        kept, basis = sorted(order[:count], key=lambda task: task.name), "chosen by the seed"
    barred |= {task.content for task in kept}
    training = [task for task in tasks if task.content not in barred]
    if not training:
        raise BoatyardError(
            f"Every task in {path} is held out, or is a copy of one that is.",
            "Name a folder that also has tasks to train on.",
        )
    listed = [[(task.name, task.digest) for task in part] for part in (training, kept)]
    return Split(
        {task.name: task.path for task in training},
        {task.name: task.path for task in kept},
        basis,
        hashlib.sha256(repr(listed).encode()).hexdigest()[:16],
        {task.digest: task.content in barred for task in (*tasks, *kept)},
    )


def _read(path: str | os.PathLike[str]) -> list[_Task]:
    root, tasks = root_of(path), []
    for task in find_tasks(path):
        config = read_config(task)
        tables = (config["metadata"], config["metadata"]["boatyard"])
        is_tagged = any(isinstance(t.get("tags"), list) and HELD_OUT in t["tags"] for t in tables)
        name = task.resolve().name if task == root else task.relative_to(root).as_posix()
        files = file_digests(task)
        digest, content = digest_of(files, config), content_digest(files, config)
        tasks.append(_Task(plain(name), task.absolute(), digest, content, is_tagged))
    return tasks
