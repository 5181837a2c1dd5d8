"""`boatyard dataset split`."""

import hashlib
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Literal

from boatyard.dataset.curate.aliases import aliases_of
from boatyard.dataset.curate.entries import HELD_OUT, Entry, read_entries
from boatyard.dataset.curate.likeness import THRESHOLD, all_copies
from boatyard.dataset.curate.output import Output
from boatyard.dataset.curate.relatives import grouped, lineage
from boatyard.dataset.curate.result import Curated, OnProgress, unheard
from boatyard.dataset.curate.sketch import Sketch, sketch_task
from boatyard.task.errors import BoatyardError

type Group = list[Entry]


def split_tasks(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    by: Literal["repository", "parent"] = "repository",
    test: float = 0.2,
    validation: float = 0.0,
    seed: int = 0,
    progress: OnProgress = unheard,
) -> Curated:
    """Writes the datasets `out`/train and `out`/test, and `out`/validation if it has a share.

    Copies stay together, as do parents and children, and tasks of one skill, seed or family.
    By `repository`, so do all of a project's. With no `out`, nothing is written.
    """
    if by not in ("repository", "parent"):
        raise BoatyardError(f"Tasks cannot be split by {by!r}.", "Use repository or parent.")
    if not (test > 0 and validation >= 0 and test + validation < 1):
        raise BoatyardError(
            "--test must be above 0, and with --validation must add up to less than 1.",
            "For example: --test 0.1 --validation 0.1",
        )
    output = Output(out, [path])
    reading = read_entries(path, sketch_task, progress)
    entries = reading.entries
    if not entries:
        return output.write({}, reading.unreadable, [], progress)
    groups = _groups(entries, reading.looks, by, progress)
    groups.sort(key=lambda group: hashlib.sha256(os.fsencode(f"{seed} {group[0].name}")).digest())
    shares = {"test": test, "validation": validation} if validation else {"test": test}
    dealt = _dealt(groups, shares)
    if not all(dealt.values()):
        raise BoatyardError(
            f"By {by}, the tasks in {path} form too few groups of relatives to fill "
            f"{len(dealt)} parts: {len(groups):,}, counting any that are tagged {HELD_OUT}.",
            "Add other projects' tasks, or use --by parent."
            if by == "repository"
            else "Add tasks.",
        )
    notes = [
        f"{part} has {len(dealt[part]) / len(entries):.0%} of the tasks, not {share:.0%}, as "
        f"relatives stay together, and tasks tagged {HELD_OUT} go to test."
        for part, share in shares.items()
        if abs(len(dealt[part]) - share * len(entries)) > max(1, share * len(entries) / 4)
    ]
    if by == "repository" and (loose := sum(not e.origin.source for e in entries)):
        notes.append(f"{loose:,} of the tasks name no repository, and were split by parent.")
    parts = {part: {entry.name: entry for entry in own} for part, own in dealt.items()}
    return output.write(parts, reading.unreadable, notes, progress)


def _groups(
    entries: Sequence[Entry], sketches: Sequence[Sketch], by: str, progress: OnProgress
) -> list[Group]:
    origins = [entry.origin for entry in entries]
    copies = all_copies(sketches, origins, THRESHOLD, progress)
    keys: list[list[Hashable]] = list(lineage(origins))
    for number, own in enumerate(keys):
        own.append(copies[number].original if number in copies else number)
        own += [*origins[number].ties, *origins[number].changes]
    if by == "repository":
        # By name alone: a fork must stay with its original, and a stranger does no harm there.
        for own, aliases in zip(keys, aliases_of(entries), strict=True):
            own += [("repository", alias.name) for alias in aliases]
    return [[entries[number] for number in group] for group in grouped(keys)]


def _dealt(groups: Sequence[Group], shares: Mapping[str, float]) -> dict[str, Group]:
    """A part takes the groups that fit, in order, and then one more if that brings it closer."""
    total, parts = sum(map(len, groups)), {part: list[Entry]() for part in ("train", *shares)}
    free = []
    for group in groups:
        if any(HELD_OUT in entry.tags for entry in group):
            parts["test"] += group
        else:
            free.append(group)
    for place, (part, share) in enumerate(shares.items()):
        own, wanted, left = parts[part], round(share * total), list[Group]()
        spare = len(free) - (len(shares) - place)  # Each later part, and train, needs a group.
        for group in free:
            if spare > 0 and len(own) + len(group) <= wanted:
                own += group
                spare -= 1
            else:
                left.append(group)
        if spare > 0:
            least = min(range(len(left)), key=lambda number: len(left[number]))
            if not own or len(left[least]) < 2 * (wanted - len(own)):
                own += left.pop(least)
        free = left
    parts["train"] = [entry for group in free for entry in group]
    return parts
