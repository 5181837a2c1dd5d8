"""The little that curation keeps of each task, so that a large folder fits in memory."""

import contextlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from boatyard.dataset.curate.origin import Origin, read_origin
from boatyard.dataset.curate.result import Dropped, OnProgress, Why
from boatyard.dataset.curate.their_label import their_label
from boatyard.dataset.overview import LICENCE_KEYS, in_batches, texts_at
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.task.config import LINK, digest_of, file_digests, read_config
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Label, Status, current_label
from boatyard.task.links import refuse_outward_links

PROFILES = ("controls", "hardened", "reviewed")
HELD_OUT = "held-out"
_BETWEEN_REPORTS = 4096
_TAGS = ("boatyard.tags", "difficulty", "category", "tags")

type Files = Mapping[str, str]
type Look[T] = Callable[[Path, Files, Mapping[str, Any]], T]


@dataclass(frozen=True, slots=True)
class Verdict:
    """A label without its evidence."""

    status: Status = Status.UNVERIFIED
    profile: str = ""
    reason_codes: tuple[str, ...] = ()

    @property
    def depth(self) -> int:
        """How strict its checks were."""
        return PROFILES.index(self.profile) if self.profile in PROFILES else -1

    @classmethod
    def of(cls, label: Label) -> "Verdict":
        return cls(label.status, sys.intern(label.profile), tuple(map(str, label.reason_codes)))


@dataclass(frozen=True, slots=True)
class Entry:
    """`name` is its path below the folder that was read. `theirs` is Repo2RLEnv's label."""

    path: Path
    name: str
    digest: str
    label: Verdict
    theirs: Verdict | None
    recipe: str
    language: str
    licence: str
    revision: str
    tags: tuple[str, ...]
    origin: Origin

    @property
    def merit(self) -> tuple[int, int, bool]:
        """Lowest for the best label. A task that was never checked beats one with a known flaw."""
        order = (Status.VERIFIED, Status.UNVERIFIED, Status.BLOCKED, Status.NEEDS_REPAIR)
        they_verified = self.theirs is not None and self.theirs.status == Status.VERIFIED
        return order.index(self.label.status), -self.label.depth, not they_verified

    @property
    def doubt(self) -> tuple[object, ...]:
        """Lowest for the label to believe among copies: a laxer check does not undo a flaw."""
        label = self.label
        is_verdict = label.status in (Status.VERIFIED, Status.NEEDS_REPAIR)
        return not is_verdict, -label.depth, label.status != Status.NEEDS_REPAIR, self.merit


@dataclass
class Reading[T]:
    """`looks` has, for each entry, what the caller's `look` saw."""

    entries: list[Entry] = field(default_factory=list)
    looks: list[T] = field(default_factory=list)
    unreadable: list[Dropped] = field(default_factory=list)

    def extend(self, other: "Reading[T]") -> None:
        self.entries += other.entries
        self.looks += other.looks
        self.unreadable += other.unreadable


def no_look(task: Path, files: Files, config: Mapping[str, Any]) -> None:
    return None


def read_entries[T](
    path: str | os.PathLike[str], look: Look[T], progress: OnProgress, *, hashes: bool = True
) -> Reading[T]:
    """In order of path. Without `hashes`, only task.toml is read, and a label's digest trusted."""
    tasks, whole = find_tasks(path), Reading[T]()
    read = partial(_read_batch, root_of(path), look, hashes)
    for start in range(0, len(tasks), _BETWEEN_REPORTS):
        progress("Reading", start, len(tasks))
        for part in in_batches(read, tasks[start : start + _BETWEEN_REPORTS]):
            whole.extend(part)
    return whole


def content_digest(files: Files, config: Mapping[str, Any]) -> str:
    """The same for a copy under another name, or with other metadata."""
    return digest_of(files, {**config, "metadata": {}, "task": {}})


def _read_batch[T](root: Path, look: Look[T], hashes: bool, tasks: Sequence[Path]) -> Reading[T]:
    reading: Reading[T] = Reading()  # A subscripted call would leave it unfit to pickle.
    depth = len(root.parts)
    for task in tasks:
        name = "/".join(task.parts[depth:]) or task.resolve().name
        try:
            config = read_config(task)
            files = file_digests(task) if hashes else None
            refuse_outward_links(task, _links(task, files or {}))
            entry, seen = _entry(task, name, config, files), look(task, files or {}, config)
        except BoatyardError as error:
            note = f"{error.cause.replace(f'{task} ', 'It ', 1).rstrip('.')}. {error.next_step}"
        except OSError as error:
            note = f"{os.path.relpath(error.filename or task, task)}: {error.strerror}."
        except RecursionError:
            note = "The tables of its task.toml nest too deeply."
        else:
            reading.entries.append(entry)
            reading.looks.append(seen)
            continue
        reading.unreadable.append(Dropped(task, Why.UNREADABLE, note))
    return reading


def _links(task: Path, files: Files) -> dict[str, str]:
    links = {name: text.removeprefix(LINK) for name, text in files.items() if text.startswith(LINK)}
    if (config := task / "task.toml").is_symlink():
        links[config.name] = os.fspath(config.readlink())
    return links


def _entry(task: Path, name: str, config: dict[str, Any], files: Files | None) -> Entry:
    def every(*keys: str) -> list[str]:
        return [sys.intern(text) for key in keys for text in texts_at(config["metadata"], key)]

    def first(*keys: str) -> str:
        return next(iter(every(*keys)), "")

    digest = "" if files is None else digest_of(files, config)
    label = _label(task, config, digest)
    digest = digest or label.digest
    theirs = their_label(task, config, files)
    return Entry(
        path=task,
        name=name,
        digest=digest,
        label=Verdict.of(label),
        theirs=Verdict.of(theirs) if theirs else None,
        recipe=first("boatyard.recipe", "repo2env.recipe", "repo2env.pipeline"),
        language=first("boatyard.language", "repo2env.language", "language"),
        licence=first(*LICENCE_KEYS),
        revision=first("boatyard.revision", "repo2env.source_revision", "repo2env.ref"),
        tags=tuple(dict.fromkeys([*every(*_TAGS), *texts_at(config, "task.keywords")])),
        origin=read_origin(task, name, config, digest),
    )


def _label(task: Path, config: Mapping[str, Any], digest: str) -> Label:
    """One that is just as a check wrote it needs no second hashing. With no `digest`, none."""
    table = config["metadata"]["boatyard"].get("evaluation")
    with contextlib.suppress(ValidationError):
        label = Label.model_validate(table or {})
        if label.digest and digest in ("", label.digest) and label.as_table() == table:
            return label
    return current_label(task, config)
