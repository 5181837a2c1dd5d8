"""Writes a new dataset. It is built out of sight, and its tasks appear once all are whole."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from boatyard.dataset.curate.copying import Copier
from boatyard.dataset.curate.entries import Entry
from boatyard.dataset.curate.records import Records
from boatyard.dataset.curate.result import Curated, Dropped, OnProgress
from boatyard.dataset.manifest import MANIFEST
from boatyard.dataset.walk import root_of
from boatyard.task.errors import OutputError
from boatyard.task.locked_folder import locked_folder
from boatyard.task.shared_files import file_digest

STAGING = ".boatyard-unfinished"
_NOTICES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")
_HARMLESS = {STAGING, "lost+found", ".DS_Store"}

type Parts = Mapping[str, Mapping[str, Entry]]
"""Each folder below the output that is to be a dataset, and its tasks by their new names."""


class Output:
    """Made before the tasks are read, so that a bad `out` is refused at once."""

    def __init__(
        self, out: str | os.PathLike[str] | None, inputs: Iterable[str | os.PathLike[str]]
    ) -> None:
        self._out = None if out is None else Path(out).expanduser()
        self._roots = [root_of(path) for path in inputs]
        self.records = Records()
        self.keep_clear_of(self._roots)
        if self._out is not None:
            _refuse_if_used(self._out)

    def keep_clear_of(self, folders: Iterable[Path]) -> None:
        if self._out is None:
            return
        real = Path(os.path.realpath(self._out))
        above = {os.fspath(each) for each in (real, *real.parents)}
        for folder in folders:
            place = os.path.realpath(folder)
            # What a run that was killed left is cleared, and may be what is being read.
            if place in above or f"{place}/".startswith(f"{real / STAGING}/"):
                raise OutputError(
                    f"--out {self._out} would change the input, {folder}.",
                    "Name a new folder outside it.",
                )

    def write(
        self,
        parts: Parts,
        dropped: Iterable[Dropped],
        notes: Iterable[str],
        progress: OnProgress,
        twins: Sequence[Entry] = (),
    ) -> Curated:
        parts = {part: dict(sorted(tasks.items())) for part, tasks in parts.items() if tasks}
        kept = {
            f"{part}/{name}".lstrip("/"): entry.path
            for part, tasks in parts.items()
            for name, entry in tasks.items()
        }
        out = self._out if kept else None
        if out is not None:
            # Links in the input may lead to tasks elsewhere.
            tasks = kept.values()
            below = {task.parent for task in tasks if task not in self._roots}
            self.keep_clear_of([*below, *(task for task in tasks if task.is_symlink())])
            try:
                self._build(out, parts, twins, progress)
            except OSError as error:
                raise OutputError(
                    f"{out} was not written. {error.filename or out}: {error.strerror or error}.",
                    "Check its permissions and the free space, and run again.",
                ) from None
        in_order = tuple(sorted(dropped, key=lambda each: os.fspath(each.path)))
        return Curated(out, kept, in_order, (*notes, *self.records.notes))

    def _build(self, out: Path, parts: Parts, twins: Sequence[Entry], progress: OnProgress) -> None:
        created = [path for path in (out, *out.parents) if not os.path.lexists(path)]
        staging, moved = out / STAGING, list[str]()
        with locked_folder(out):
            _refuse_if_used(out)
            try:
                shutil.rmtree(staging, ignore_errors=True)
                self._stage(staging, parts, twins, progress)
                for name in sorted(os.listdir(staging), key=lambda n: n == MANIFEST):  # noqa: PTH208
                    moved.append(name)
                    (staging / name).rename(out / name)
                staging.rmdir()
            except BaseException:
                # Back out of sight first, as deleting takes long enough to be interrupted too.
                for name in moved:
                    with contextlib.suppress(OSError):
                        (out / name).rename(staging / name)
                shutil.rmtree(staging, ignore_errors=True)
                for path in created:
                    with contextlib.suppress(OSError):
                        path.rmdir()
                raise

    def _stage(
        self, staging: Path, parts: Parts, twins: Sequence[Entry], progress: OnProgress
    ) -> None:
        done, total = 0, sum(map(len, parts.values()))
        for part, tasks in parts.items():
            copier, folder = Copier(), staging / part
            self.records.write(folder, tasks, twins)  # First, as a damaged one stops the run.
            for name, entry in tasks.items():
                progress("Copying", done, total)
                copier.copy(entry.path, folder / name)
                done += 1
            self._copy_notices(folder)

    def _copy_notices(self, folder: Path) -> None:
        """Most licences ask that a copy carry their text."""
        for root in (root for root in self._roots if not (root / "task.toml").exists()):
            for name in sorted(os.listdir(root)):  # noqa: PTH208
                source, target = root / name, folder / name
                if name.upper().startswith(_NOTICES) and source.is_file():
                    digest = file_digest(source)
                    if target.exists() and not (target.is_file() and file_digest(target) == digest):
                        target = folder / f"{source.stem}-{digest[:8]}{source.suffix}"
                    if not source.is_symlink():
                        shutil.copyfile(source, target)


def _refuse_if_used(out: Path) -> None:
    try:
        names = set(os.listdir(out)) if os.path.lexists(out) else set()  # noqa: PTH208
    except OSError as error:
        raise OutputError(f"--out {out}: {error.strerror}.", "Name a new folder.") from None
    if names - _HARMLESS:
        raise OutputError(
            f"--out {out} is not empty, and nothing in it is ever replaced.",
            "Name a new folder. `boatyard dataset merge` joins two datasets.",
        )
