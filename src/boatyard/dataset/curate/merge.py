"""`boatyard dataset merge` and `flatten`, which keep every task but may have to rename some."""

import os
from collections import Counter
from collections.abc import Iterable

from boatyard.dataset import pass_rates
from boatyard.dataset.curate.entries import Entry, Reading, no_look, read_entries
from boatyard.dataset.curate.output import Output
from boatyard.dataset.curate.result import Curated, Dropped, OnProgress, Why, unheard
from boatyard.dataset.manifest import MANIFEST
from boatyard.task.errors import BoatyardError

_MAX_STEM = 200
_NOTED = 5


def merge_datasets(
    paths: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str] | None = None,
    *,
    progress: OnProgress = unheard,
) -> Curated:
    """Tasks with one digest become one, with the strictest check's label and all pass rates.

    Of different tasks with one name, the first keeps it. With no `out`, nothing is written.
    """
    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not inputs:
        raise BoatyardError("There is nothing to merge.", "Name the folders.")
    output, reading = Output(out, inputs), Reading[None]()
    for path in inputs:
        reading.extend(read_entries(path, no_look, progress))
    copies: dict[str, list[Entry]] = {}
    for entry in reading.entries:
        copies.setdefault(entry.digest, []).append(entry)
    best = [min(group, key=lambda entry: entry.doubt) for group in copies.values()]
    kept, notes = _named([(entry.name, entry) for entry in best])
    twins, dropped = [], reading.unreadable
    for name, entry in kept.items():
        for twin in (each for each in copies[entry.digest] if each is not entry):
            twins.append(twin)
            note = f"It has the digest of {entry.path}, which is kept."
            dropped.append(Dropped(twin.path, Why.IDENTICAL, note, name))
    return output.write({"": kept}, dropped, notes, progress, twins)


def flatten_dataset(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    progress: OnProgress = unheard,
) -> Curated:
    """Puts every task directly in `out`, where `harbor run -p` looks.

    Tasks whose folders have one name get their whole paths as names.
    """
    output = Output(out, [path])
    reading = read_entries(path, no_look, progress)
    last = [entry.name.rpartition("/")[2] for entry in reading.entries]
    counts = Counter(name.casefold() for name in last)
    wanted = [
        (name if counts[name.casefold()] == 1 else entry.name.replace("/", "-"), entry)
        for name, entry in zip(last, reading.entries, strict=True)
    ]
    kept, notes = _named(wanted)
    return output.write({"": kept}, reading.unreadable, notes, progress)


def _named(wanted: list[tuple[str, Entry]]) -> tuple[dict[str, Entry], list[str]]:
    """No two names differ only in case, and no task lies where another needs a folder."""
    taken = {MANIFEST, pass_rates.FILE}
    for name, _ in wanted:
        parts = name.casefold().split("/")
        taken.update("/".join(parts[:depth]) for depth in range(1, len(parts)))
    kept, clashing = {}, []
    for name, entry in wanted:
        if name.casefold() in taken or len(os.fsencode(name.rpartition("/")[2])) > 255:
            clashing.append((name, entry))
        else:
            kept[name] = entry
            taken.add(name.casefold())
    for name, entry in clashing:
        folder, slash, last = name.rpartition("/")
        short = os.fsencode(last)[-_MAX_STEM:].decode(errors="ignore").lstrip(".")
        new = stem = f"{folder}{slash}{short}-{entry.digest.partition(':')[2][:8]}"
        number = 1
        while new.casefold() in taken:
            new = f"{stem}-{(number := number + 1)}"
        kept[new] = entry
        taken.add(new.casefold())
    renamed = [
        f"{entry.path} is now {name}, as another task has its name."
        for name, entry in kept.items()
        if name.rpartition("/")[2] != entry.name.rpartition("/")[2]
    ]
    more = [f"{len(renamed) - _NOTED:,} more were renamed."] * (len(renamed) > _NOTED)
    return kept, [*renamed[:_NOTED], *more]
