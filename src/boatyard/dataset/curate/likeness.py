"""When two tasks are one task. A false match loses a good task, so doubt keeps both."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from boatyard.dataset.curate.index import RARE, Index, overlap
from boatyard.dataset.curate.origin import Origin
from boatyard.dataset.curate.result import OnProgress, Why
from boatyard.dataset.curate.sketch import Sketch
from boatyard.task.errors import BoatyardError

THRESHOLD = 0.6
_SAME_PLACE, _SAME_CHANGE, _NEAR_FIX = 0.6, 0.5, 0.85


@dataclass(frozen=True, slots=True)
class Match:
    """`original` is the number of the task that is repeated."""

    original: int
    why: Why
    how: str


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise BoatyardError(
            "--threshold must be above 0, and at most 1.", f"The default is {THRESHOLD}."
        )


def identical_copies(sketches: Sequence[Sketch]) -> dict[int, Match]:
    first: dict[str, int] = {}
    return {
        number: Match(original, Why.IDENTICAL, "Its files and settings are those of")
        for number, sketch in enumerate(sketches)
        if (original := first.setdefault(sketch.content, number)) != number
    }


def all_copies(
    sketches: Sequence[Sketch], origins: Sequence[Origin], threshold: float, progress: OnProgress
) -> dict[int, Match]:
    """Each task is held against the earlier ones that are kept, so that likeness never chains."""
    found = identical_copies(sketches)
    distinct = [number for number in range(len(sketches)) if number not in found]
    judge = _Judge([sketches[n] for n in distinct], [origins[n] for n in distinct], threshold)
    near: dict[int, Match] = {}
    for place, number in enumerate(distinct):
        progress("Comparing", place, len(distinct))
        if match := judge.admit(place):
            near[number] = Match(distinct[match.original], match.why, match.how)
    return {number: near.get(match.original, match) for number, match in found.items()} | near


def is_same_fix(one: Sketch, other: Sketch, *, one_tree: bool) -> bool:
    return bool(one.edits) and one.edits == other.edits and _in_one_place(one, other, one_tree)


def _in_one_place(one: Sketch, other: Sketch, one_tree: bool) -> bool:
    """One edit, such as `<` to `<=`, may mend different bugs in different places of a file."""
    if one_tree or not (one.context and other.context):
        return one.lines == other.lines
    return overlap(one.context, other.context) >= _SAME_PLACE


def has_same_figures(one: Sketch, other: Sketch) -> bool:
    """A rewording may add numbers or code. One that replaces any is another problem."""
    fewer, more = sorted((one.figures, other.figures), key=len)
    rest = iter(more)
    return all(figure in rest for figure in fewer)


def of_one_tree(one: Origin, other: Origin) -> bool:
    return bool(one.tree) and one.tree == other.tree


class _Judge:
    def __init__(
        self, sketches: Sequence[Sketch], origins: Sequence[Origin], threshold: float
    ) -> None:
        self._sketches, self._origins, self._threshold = sketches, origins, threshold
        self._edits = Index([sketch.edits for sketch in sketches])
        # Tasks with patches may share a template across projects; the others need one environment.
        groups = ["" if sketch.edits else sketch.environment for sketch in sketches]
        self._wording = Index([sketch.wording for sketch in sketches], groups)
        self._is_kept = np.zeros(len(sketches), np.bool_)
        self._holders: dict[Hashable, list[int]] = {}

    def admit(self, number: int) -> Match | None:
        keys = list(self._keys(number))
        index = self._edits if self._sketches[number].edits else self._wording
        sharing = [other for key in keys for other in self._holders.get(key, ())]
        for other in sorted({*sharing, *index.neighbours(number, self._is_kept)}):
            if match := self._compare(number, other):
                return match
        self._is_kept[number] = True
        for key in keys:
            if len(holders := self._holders.setdefault(key, [])) < RARE:
                holders.append(number)
        return None

    def _keys(self, number: int) -> Iterator[Hashable]:
        """These find a copy even if none of its features is rare."""
        sketch = self._sketches[number]
        if sketch.edits:
            yield from (*sketch.fix_keys, *self._origins[number].changes)
            return
        said = sketch.instruction_key
        for part in filter(None, (sketch.tests, sketch.solution)):
            yield from ((sketch.environment, part), (sketch.environment, part, said))

    def _compare(self, number: int, other: int) -> Match | None:
        ours, theirs = self._sketches[number], self._sketches[other]
        here, there = self._origins[number], self._origins[other]
        if ours.edits and theirs.edits:
            one_tree = of_one_tree(here, there)
            if is_same_fix(ours, theirs, one_tree=one_tree):
                return Match(other, Why.SAME_FIX, "Its solution makes the same edit as that of")
            alike = overlap(ours.edits, theirs.edits)
            if alike >= _SAME_CHANGE and (both := set(here.changes) & set(there.changes)):
                return Match(other, Why.SAME_FIX, f"It is made from {min(both)}, as is")
            if alike < _NEAR_FIX or not _in_one_place(ours, theirs, one_tree):
                return None
            shared = "most of its fix"
        else:
            parts = {"tests": ours.tests == theirs.tests != ""}
            parts["solution"] = ours.solution == theirs.solution != ""
            if ours.environment != theirs.environment or not any(parts.values()):
                return None
            shared = f"its environment, its {next(k for k, same in parts.items() if same)}"
        if not has_same_figures(ours, theirs) or self._is_derived(here, there):
            return None
        if (wording := self._wording.weighted_overlap(number, other)) < self._threshold:
            return None
        return Match(
            other, Why.NEAR_COPY, f"It shares {shared} and {wording:.0%} of its wording with"
        )

    @staticmethod
    def _is_derived(one: Origin, other: Origin) -> bool:
        """A child may read like its parent, but was run to show that it differs."""
        return bool({*one.parents} & {*other.names} or {*other.parents} & {*one.names})
