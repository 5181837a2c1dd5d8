"""Adds tasks to a folder, so that it holds only whole ones whenever the process is stopped."""

import contextlib
import fcntl
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from boatyard.dataset.manifest import (
    ADDITIONS,
    EMPTY,
    INCOMING,
    MANIFEST,
    PENDING,
    STATE,
    SUPERSEDED,
    AttemptEntry,
    Manifest,
    RunEntry,
    TaskEntry,
    half_landed,
    merged,
    read_manifest,
)
from boatyard.task.config import task_digest
from boatyard.task.draft import Draft
from boatyard.task.errors import OutputError
from boatyard.task.label import Label
from boatyard.task.shared_files import SharedFiles

_LARGE, _SHARE = 500, 0.02


class Dataset:
    """Open one with `open_dataset`, which holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, folder / STATE
        self._incoming, self._pending = folder / INCOMING, folder / PENDING
        self._shared = SharedFiles(self.state / "shared")
        self._added: list[Manifest] = []
        self._finish_landing()
        manifest = read_manifest(folder)
        present = tuple(task for task in manifest.tasks if (folder / task.name).is_dir())
        self._written = manifest.model_copy(update={"tasks": present})
        self.runs = {run.id: run for run in manifest.runs}
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        for task in present:
            self._names[task.run].append(task.name)
        if (folder / ADDITIONS).exists():
            self._publish(self._write_pending(self._written))

    @property
    def manifest(self) -> Manifest:
        return merged([self._written, *self._added]) if self._added else self._written

    def tasks_of(self, run: str) -> list[str]:
        return [*self._names[run]]

    def attempts_of(self, run: str) -> list[AttemptEntry]:
        """Without merging the manifest, which a run of many would do once for each source."""
        parts = (self._written, *self._added)
        return [*{a.candidate: a for part in parts for a in part.attempts if a.run == run}.values()]

    def flush(self) -> None:
        if self._added:
            self._publish(self._write_pending(self.manifest))

    def is_taken(self, name: str) -> bool:
        """Also if a file or a task is where one of its folders would go."""
        above = (self.folder / parent for parent in Path(name).parents[:-1])
        return os.path.lexists(self.folder / name) or any(
            os.path.lexists(path) and (not path.is_dir() or (path / "task.toml").exists())
            for path in above
        )

    def add(self, draft: Draft, label: Label, run: RunEntry, *attempts: AttemptEntry) -> None:
        """All that needs disk space is done first. Two renames then publish task and manifest."""
        origin = draft.provenance
        entry = TaskEntry(
            name=draft.place,
            run=run.id,
            status=label.status,
            digest=label.digest,
            source=origin.source,
            revision=origin.revision,
            licence=origin.licence,
            tags=origin.tags,
        )
        try:
            draft.write(self._incoming, self._shared, label)
            if task_digest(self._incoming) != label.digest:
                raise OutputError(f"{draft.name} changed after it was checked.", "Use --resume.")
            publish = self._prepare(run, (entry,), attempts)
            (self.folder / draft.folder).mkdir(parents=True, exist_ok=True)
            self._incoming.rename(self.folder / draft.place)
        finally:
            self._discard_incoming()
        publish()
        self.runs[run.id] = run
        self._names[run.id].append(entry.name)

    def record(self, run: RunEntry, *attempts: AttemptEntry) -> None:
        self._prepare(run, (), attempts)()
        self.runs[run.id] = run

    def supersede(self, run: str, candidates: Collection[str], tasks: Collection[str]) -> None:
        """Moves the tasks out of the dataset, and forgets the attempts. Nothing is deleted."""
        self.flush()
        for task in (task for task in self.manifest.tasks if task.name in tasks):
            target = self.folder / SUPERSEDED / task.name
            while os.path.lexists(target):
                target = target.with_name(f"{target.name}+")
            target.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / task.name).rename(target)
        self._names[run] = [name for name in self._names[run] if name not in tasks]
        left = {
            "tasks": tuple(task for task in self.manifest.tasks if task.name not in tasks),
            "attempts": tuple(
                a for a in self.manifest.attempts if a.run != run or a.candidate not in candidates
            ),
        }
        self._publish(self._write_pending(self.manifest.model_copy(update=left)))

    def relabel(self, labels: Mapping[str, Label]) -> None:
        self.flush()
        tasks = tuple(
            task.model_copy(update={"status": label.status, "digest": label.digest})
            if (label := labels.get(task.name))
            else task
            for task in self.manifest.tasks
        )
        self._publish(self._write_pending(self.manifest.model_copy(update={"tasks": tasks})))

    def _prepare(
        self, run: RunEntry, tasks: tuple[TaskEntry, ...], attempts: tuple[AttemptEntry, ...]
    ) -> Callable[[], None]:
        """A large manifest is written again only once it has grown by a share of its size."""
        addition = EMPTY.model_copy(update={"runs": (run,), "tasks": tasks, "attempts": attempts})
        size = max(len(self._written.tasks) + len(self._written.attempts), len(self._written.runs))
        if size < _LARGE or len(self._added) >= _SHARE * size:
            manifest = self._write_pending(merged([self._written, *self._added, addition]))
            return lambda: self._publish(manifest)
        with (self.folder / ADDITIONS).open("a", encoding="utf-8") as file:
            file.write(addition.model_dump_json() + "\n")
        return lambda: self._added.append(addition)

    def _write_pending(self, manifest: Manifest) -> Manifest:
        self._pending.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
        return manifest

    def _publish(self, manifest: Manifest) -> None:
        self._pending.replace(self.folder / MANIFEST)
        (self.folder / ADDITIONS).unlink(missing_ok=True)
        self._written, self._added = manifest, []

    def _discard_incoming(self) -> None:
        (self._incoming / "task.toml").unlink(missing_ok=True)
        shutil.rmtree(self._incoming, ignore_errors=True)

    def _finish_landing(self) -> None:
        """Completes a landing that was stopped between its two renames, and undoes any other."""
        if pending := half_landed(self.folder):
            self._publish(pending)
        self._pending.unlink(missing_ok=True)
        self._discard_incoming()


@contextlib.contextmanager
def open_dataset(folder: Path) -> Iterator[Dataset]:
    """A run that ends having recorded nothing leaves nothing behind."""
    state = folder / STATE
    created = [path for path in (state, *state.parents) if not os.path.lexists(path)]
    try:
        read_manifest(folder)
        state.mkdir(parents=True, exist_ok=True)
        lock = (state / "lock").open("w")
    except OSError as error:
        raise OutputError(
            f"{folder} cannot be written to: {error.strerror}.", "Name another folder with --out."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OutputError(
                f"Another run is writing to {folder}.", "Wait for it, or use another folder."
            ) from None
        try:
            dataset = Dataset(folder)
            try:
                yield dataset
            finally:
                with contextlib.suppress(OSError):  # On a full disk, the next run does it.
                    dataset.flush()
        finally:
            if created and not (folder / MANIFEST).exists():
                shutil.rmtree(state, ignore_errors=True)
                for path in created[1:]:
                    with contextlib.suppress(OSError):
                        path.rmdir()
