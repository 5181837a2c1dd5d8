"""Finds the tasks at or below a path."""

import os
from pathlib import Path

from boatyard.task.errors import BoatyardError

MAX_DEPTH = 32
_PARTS = {"instruction.md", "environment", "tests", "solution"}


def root_of(path: str | os.PathLike[str]) -> Path:
    """The folder at which `find_tasks` starts."""
    root = Path(path).expanduser()
    return root.parent if root.name == "task.toml" and root.is_file() else root


def find_tasks(path: str | os.PathLike[str]) -> list[Path]:
    """In order of path. A task that has lost its task.toml is still listed, to be reported.

    Hidden folders are passed over. Links to folders are followed, and each task is listed once.
    """
    root = root_of(path)
    if not root.is_dir():
        raise BoatyardError(f"{root} is not a folder.", "Name a task, or a folder of tasks.")
    found, seen, folders = [], set(), [(root, 0)]
    for folder, depth in folders:
        try:
            status, entries = folder.stat(), list(os.scandir(folder))
        except OSError as error:
            if folder == root:
                raise BoatyardError(
                    f"{root}: {error.strerror}.", "Check its permissions."
                ) from None
            found.append(folder)
            continue
        if (status.st_dev, status.st_ino) in seen:
            continue
        seen.add((status.st_dev, status.st_ino))
        names = {entry.name for entry in entries}
        if "task.toml" in names or ("instruction.md" in names and len(names & _PARTS) > 1):
            found.append(folder)
        elif depth < MAX_DEPTH:
            # Links come last, so that a task is listed under its own name where it has one here.
            for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name)):
                if not entry.name.startswith(".") and os.path.isdir(entry):  # noqa: PTH112
                    folders.append((folder / entry.name, depth + 1))
    if not found:
        raise BoatyardError(
            f"There is no task in {root}.", "Name a folder with a task.toml in it, or below it."
        )
    return sorted(found)
