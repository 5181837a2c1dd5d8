"""Carries manifests and pass rates from the folders that tasks were in to their new one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.curate.entries import Entry
from boatyard.dataset.manifest import (
    EMPTY,
    MANIFEST,
    AttemptEntry,
    Manifest,
    RunEntry,
    TaskEntry,
    read_manifest,
)
from boatyard.dataset.pass_rates import Tally, tallies_in, write_tallies
from boatyard.sources.licence import UNKNOWN
from boatyard.task.errors import OutputError


@dataclass(frozen=True, eq=False)
class _Listing:
    folder: Path
    manifest: Manifest
    tasks: Mapping[str, TaskEntry]


class Records:
    """Reads each manifest and each file of pass rates once."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._listings: dict[Path, _Listing | None] = {}
        self._tallies: dict[Path, Mapping[str, Sequence[Tally]]] = {}
        self._resolved: dict[Path, Path] = {}

    def tallies_beside(self, task: Path) -> Mapping[str, Sequence[Tally]]:
        if (folder := self._real(task).parent) not in self._tallies:
            self._tallies[folder] = tallies_in(folder)
        return self._tallies[folder]

    def tallies(self, entries: Iterable[Entry]) -> list[Tally]:
        """Copies of one dataset record the same attempts, which must count once."""
        found: dict[tuple[str, str, str], Tally] = {}
        for entry in entries:
            for tally in self.tallies_beside(entry.path).get(entry.digest, ()):
                key = (tally.run, tally.task, tally.digest)
                found[key] = max(found.get(key, tally), tally, key=lambda t: len(t.rewards))
        return list(found.values())

    def write(self, folder: Path, kept: Mapping[str, Entry], twins: Sequence[Entry]) -> None:
        """`twins` were left out for having a kept task's digest, but have attempts of their own."""
        by_digest, beside = (defaultdict[str, list[Entry]](list) for _ in range(2))
        for twin in twins:
            by_digest[twin.digest].append(twin)
        for name, entry in kept.items():
            beside[name.rpartition("/")[0]] += [entry, *by_digest.get(entry.digest, ())]
        for place, entries in beside.items():
            if tallies := self.tallies(entries):
                (folder / place).mkdir(parents=True, exist_ok=True)
                write_tallies(folder / place, tallies)
        folder.mkdir(parents=True, exist_ok=True)
        text = self._manifest(kept).model_dump_json(indent=1)
        (folder / MANIFEST).write_text(f"{text}\n", encoding="utf-8")

    def _manifest(self, kept: Mapping[str, Entry]) -> Manifest:
        """A task that no manifest listed has no run."""
        tasks: list[TaskEntry] = []
        moved: dict[_Listing, dict[str, TaskEntry]] = defaultdict(dict)
        for name, entry in kept.items():
            real = self._real(entry.path)
            listing = self._listing(real.parent)
            old = "/".join(real.parts[len(listing.folder.parts) :]) if listing else ""
            listed = listing.tasks.get(old) if listing else None
            tasks.append(_task_entry(name, entry, listed))
            if listing and listed:
                moved[listing][old] = tasks[-1]
        used = {task.run for task in tasks}
        runs: dict[str, RunEntry] = {}
        attempts: dict[tuple[str, str], AttemptEntry] = {}
        for listing, now in moved.items():
            for run in (run for run in listing.manifest.runs if run.id in used):
                known = runs.get(run.id, run)
                runs[run.id] = max(known, run, key=lambda r: (r.complete, sum(r.dropped.values())))
            for attempt in (each for each in listing.manifest.attempts if each.run in used):
                key = (attempt.run, attempt.candidate)
                if task := now.get(attempt.path):
                    place = {"path": task.name, "digest": task.digest}
                    attempts[key] = attempt.model_copy(update=place)
                elif attempt.status != "retained":
                    attempts.setdefault(key, attempt)
        listed_now = {"runs": runs.values(), "tasks": tasks, "attempts": attempts.values()}
        return EMPTY.model_copy(update={key: tuple(each) for key, each in listed_now.items()})

    def _listing(self, folder: Path) -> _Listing | None:
        """The nearest at or above it, as the tasks of a skill hub lie some folders down."""
        if folder not in self._listings:
            if os.path.isfile(folder / MANIFEST):  # noqa: PTH113
                self._listings[folder] = self._read(folder)
            else:
                is_top = folder == folder.parent
                self._listings[folder] = None if is_top else self._listing(folder.parent)
        return self._listings[folder]

    def _read(self, folder: Path) -> _Listing | None:
        try:
            manifest = read_manifest(folder)
        except OutputError as error:
            if "newer" in error.cause.removeprefix(str(folder)):
                raise
            # Other tools give their manifests this name too.
            self.notes.append(f"{error.cause} Its runs were not carried over.")
            return None
        return _Listing(folder, manifest, {task.name: task for task in manifest.tasks})

    def _real(self, task: Path) -> Path:
        if task.name in ("", "..") or task.is_symlink():
            return task.resolve()
        if (parent := task.parent) not in self._resolved:
            self._resolved[parent] = parent.resolve()
        return self._resolved[parent] / task.name


def _task_entry(name: str, entry: Entry, listed: TaskEntry | None) -> TaskEntry:
    return TaskEntry(
        name=name.encode(errors="backslashreplace").decode(),
        run=listed.run if listed else "",
        status=entry.label.status,
        digest=entry.digest,
        source=entry.origin.source,
        revision=entry.revision,
        licence=entry.licence or UNKNOWN,
        tags=entry.tags,
    )
