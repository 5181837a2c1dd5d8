"""`boatyard dataset dedupe`."""

import os

from boatyard.dataset.curate.entries import Entry, read_entries
from boatyard.dataset.curate.likeness import (
    THRESHOLD,
    all_copies,
    check_threshold,
    identical_copies,
)
from boatyard.dataset.curate.output import Output
from boatyard.dataset.curate.result import Curated, Dropped, OnProgress, unheard
from boatyard.dataset.curate.sketch import sketch_task


def dedupe_tasks(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    exact: bool = False,
    threshold: float = THRESHOLD,
    progress: OnProgress = unheard,
) -> Curated:
    """Keeps one of each set of copies: that with the best label, and then the first by name.

    Of those with the same files and settings, which are all that `exact` drops, it is that with
    the strictest check. `threshold` is how much of its wording a near copy shares. With no `out`,
    nothing is written.
    """
    check_threshold(threshold)
    output = Output(out, [path])
    reading = read_entries(path, sketch_task, progress)
    read, believed = [*zip(reading.entries, reading.looks, strict=True)], dict[str, Entry]()
    for entry, sketch in sorted(read, key=lambda each: each[0].doubt):
        believed.setdefault(sketch.content, entry)
    ranked = sorted(read, key=lambda x: (x[0] is not believed[x[1].content], x[0].merit))
    entries, sketches = [entry for entry, _ in ranked], [sketch for _, sketch in ranked]
    if exact:
        copies = identical_copies(sketches)
    else:
        copies = all_copies(sketches, [entry.origin for entry in entries], threshold, progress)
    dropped = [
        Dropped(entries[number].path, match.why, f"{match.how} {like}.", like)
        for number, match in copies.items()
        if (like := entries[match.original].name)
    ]
    kept = {entry.name: entry for number, entry in enumerate(entries) if number not in copies}
    return output.write({"": kept}, [*reading.unreadable, *dropped], [], progress)
