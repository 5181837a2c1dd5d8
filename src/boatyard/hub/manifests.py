"""The part of a folder's manifest that goes with some of its tasks."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from boatyard.dataset.manifest import EMPTY, MANIFEST, Manifest, merged, read_manifest
from boatyard.sources.secrets import redact
from boatyard.task.errors import OutputError


def manifests_of(
    root: Path, tasks: Mapping[str, Path], top: Path = Path("/")
) -> tuple[dict[str, Manifest], list[str]]:
    """By the folder below `root` that each belongs in, and a note for each that cannot be read.

    One above `root`, up to `top`, gives only what it says of these tasks.
    """
    root, top = root.resolve(), top.resolve()

    @functools.cache
    def nearest(folder: Path) -> Path | None:
        if (folder / MANIFEST).is_file():
            return folder
        return nearest(folder.parent) if top in folder.parents else None

    names: dict[tuple[Path, str], dict[str, str]] = defaultdict(dict)
    for name, task in tasks.items():
        if folder := nearest((place := task.resolve()).parent):
            listed = place.relative_to(folder).as_posix()
            if folder.is_relative_to(root) and place == root / name:
                names[folder, name.removesuffix(listed).rstrip("/")][listed] = listed
            else:
                names[folder, ""][listed] = name
    found: dict[str, Manifest] = {}
    notes = []
    for (folder, key), own in names.items():
        try:
            part = narrowed(read_manifest(folder), own, has_all=folder == root / key)
        except OutputError as error:
            notes.append(f"{error.cause} It was left out.")
            continue
        if part.tasks:
            found[key] = merged([found.get(key, EMPTY), _without_replies(part)])
    return found, notes


def narrowed(manifest: Manifest, names: Mapping[str, str], *, has_all: bool) -> Manifest:
    """`names` has each task's new name. If it `has_all`, runs and attempts with no task stay."""
    tasks = [
        task.model_copy(update={"name": names[task.name]})
        for task in manifest.tasks
        if task.name in names
    ]
    runs = {task.run for task in tasks}
    attempts = (
        attempt.model_copy(update={"path": names.get(attempt.path, attempt.path)})
        for attempt in manifest.attempts
        if has_all or attempt.path in names
    )
    parts = {
        "tasks": tuple(tasks),
        "runs": tuple(run for run in manifest.runs if has_all or run.id in runs),
        "attempts": tuple(attempts),
    }
    return manifest.model_copy(update=parts)


def _without_replies(manifest: Manifest) -> Manifest:
    """The note of an attempt that called a model may quote it."""
    attempts = (
        a.model_copy(update={"note": "" if a.cost.calls else redact(a.note)}) if a.note else a
        for a in manifest.attempts
    )
    return manifest.model_copy(update={"attempts": tuple(attempts)})
