"""Copies of tasks that are published in their place, and the labels that those may carry."""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from boatyard.dataset.pass_rates import Tally, tallies_in, write_tallies
from boatyard.task.config import NOT_OF_THE_TASK, task_digest
from boatyard.task.label import Label
from boatyard.task.labelling import write_label


def copy_task(task: Path, copy: Path, without: Collection[str] = ()) -> None:
    """The files are hard links where they can be, so replace one and never edit it."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        below = Path(folder).relative_to(task)
        paths = {name: (below / name).as_posix() for name in names}
        return [name for name, path in paths.items() if path in without or path in NOT_OF_THE_TASK]

    shutil.copytree(task, copy, symlinks=True, ignore=left_out, copy_function=link_or_copy)
    for folder, _, _ in copy.walk():  # A read-only dataset's copy must still be written to.
        folder.chmod(folder.stat().st_mode | 0o700)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def carry_label(label: Label, copy: Path, notes: Iterable[str]) -> None:
    """Gives the copy the original's verdict, whatever it was. `notes` say why that holds.

    `label` is from `read_label`, so a stale or edited one is already `unverified`.
    """
    if label == Label():
        return
    evidence = label.evidence
    if label.digest:
        told = tuple(dict.fromkeys([*evidence.notes, *notes]))
        evidence = evidence.model_copy(update={"notes": told})
    write_label(copy, label.model_copy(update={"digest": task_digest(copy), "evidence": evidence}))


def carry_pass_rates(copies: Iterable[tuple[Path, Path]]) -> None:
    """So that `read_pass_rates` gives for each copy what it gives for its task."""
    folders: dict[Path, list[Tally]] = defaultdict(list)
    for task, copy in copies:
        if (known := tallies_in(task.resolve().parent)) and (own := known.get(task_digest(task))):
            digest = {"digest": task_digest(copy)}
            folders[copy.parent] += [tally.model_copy(update=digest) for tally in own]
    for folder, tallies in folders.items():
        write_tallies(folder, dict.fromkeys(tallies))  # Tasks with one digest have the same.
