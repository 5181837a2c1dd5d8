"""Where the page goes: never into a task, and never over anything but an earlier report."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from boatyard.task.errors import OutputError

# How every report begins.
_MARK = b'<!doctype html>\n<html lang="en" data-boatyard-report>'
_ELSEWHERE = "Name another file with --out."


def choose_target(root: Path, tasks: Sequence[Path], out: str | os.PathLike[str] | None) -> Path:
    if out is not None:
        target = Path(out).expanduser()
    elif root in tasks[:1]:
        task = root.resolve()
        target = task.parent / f"{task.name}-report.html"
    else:
        target = root / "report.html"
    with _plain_errors(target):
        _refuse_a_task(target, tasks)
        _refuse_other_files(target)
    return target


def write_target(target: Path, parts: Iterable[str]) -> None:
    """A reader sees the earlier report or the new one, never a part."""
    pending = target.parent / f".report-{secrets.token_hex(6)}.pending"
    with _plain_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with pending.open("x", encoding="utf-8", newline="") as file:
                file.writelines(parts)
            _refuse_other_files(target)
            pending.replace(target)
        finally:
            pending.unlink(missing_ok=True)


def _refuse_a_task(target: Path, tasks: Sequence[Path]) -> None:
    # A task that has lost its task.toml is known only from the list.
    listed = {os.path.realpath(task) for task in tasks}
    # `task/new/../..` ends outside the task, but would make a folder in it on the way.
    made = [folder for folder in target.parents if not folder.exists()]
    for written in (target, *made):
        parent = Path(os.path.realpath(written.parent))
        for folder in (parent, *parent.parents):
            if os.fspath(folder) in listed or (folder / "task.toml").is_file():
                raise OutputError(
                    f"{target} is inside the task {folder}, whose label a new file makes stale.",
                    "Name a file outside it with --out.",
                )


def _refuse_other_files(target: Path) -> None:
    if target.is_dir():
        raise OutputError(f"{target} is a folder.", f"Name a file, such as {target}/report.html.")
    if target.is_file() and not target.is_symlink():
        with target.open("rb") as file:
            if file.read(len(_MARK)) == _MARK:
                return
    if os.path.lexists(target):
        raise OutputError(f"{target} exists, and is not a report of Boatyard's.", _ELSEWHERE)


@contextlib.contextmanager
def _plain_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{target} cannot be written: {error.strerror}.", _ELSEWHERE) from None
