"""`boatyard dataset decontaminate`. Here a miss spoils a score, so doubt drops the task."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from boatyard.dataset.curate.aliases import aliases_of
from boatyard.dataset.curate.benchmark import Benchmark, Item
from boatyard.dataset.curate.entries import Entry, read_entries
from boatyard.dataset.curate.index import RARE, Index, share_of
from boatyard.dataset.curate.likeness import (
    THRESHOLD,
    check_threshold,
    has_same_figures,
    is_same_fix,
    of_one_tree,
)
from boatyard.dataset.curate.origin import pull_key
from boatyard.dataset.curate.output import Output
from boatyard.dataset.curate.relatives import grouped, lineage
from boatyard.dataset.curate.repositories import Repos
from boatyard.dataset.curate.result import Curated, Dropped, OnProgress, Why, unheard
from boatyard.dataset.curate.sketch import sketch_task
from boatyard.dataset.walk import root_of
from boatyard.task.errors import BoatyardError

_MOST_OF_A_FIX = 0.8
_LEAST_EDITS = 20
# In pairs of words. Short texts are alike by chance, and long ones whatever their figures.
_SHORT, _LONG = 30, 80

type Place = str | os.PathLike[str]
type Hit = tuple[Why, str, str]
"""Why, the start of a sentence, and what was matched, which ends it."""


def decontaminate(
    path: Place,
    out: Place | None = None,
    *,
    against: Place | Iterable[Place] = (),
    repos: str | Iterable[str] = (),
    whole_repos: bool = False,
    threshold: float = THRESHOLD,
    progress: OnProgress = unheard,
) -> Curated:
    """Drops the tasks that repeat a benchmark's or come from `repos`, and their relatives.

    Each of `against` is a folder of Harbor tasks, a file of rows like SWE-bench's, or a list of
    repositories. `whole_repos` bars the benchmark's repositories too. With no `out`, nothing is
    written.
    """
    check_threshold(threshold)
    places = [against] if isinstance(against, str | os.PathLike) else list(against)
    output, benchmark = Output(out, [path]), Benchmark()
    output.keep_clear_of(map(root_of, places))
    for given in [repos] if isinstance(repos, str) else repos:
        for spelling in given.split(","):
            benchmark.add_repo(spelling)
    for place in places:
        benchmark.add(place, progress)
    if not benchmark.items and not benchmark.repos:
        raise BoatyardError("There is nothing to compare with.", "Give --against or --repo.")

    reading = read_entries(path, sketch_task, progress)
    entries = reading.entries
    each = zip(entries, reading.looks, aliases_of(entries), strict=True)
    tasks = [Item(entry.name, sketch, entry.origin, names) for entry, sketch, names in each]
    theirs = [repo for item in benchmark.items for repo in item.repos]
    barred = Repos([*benchmark.repos, *(theirs if whole_repos else ())])
    screen, hits = _Screen(benchmark.items, tasks, threshold), dict[int, Hit]()
    for number, task in enumerate(tasks):
        progress("Comparing", number, len(tasks))
        if hit := screen.hit(number):
            hits[number] = hit
        elif repo := barred.match(task.repos):
            hits[number] = (Why.REPOSITORY, f"Its source, {task.origin.source}, matches", str(repo))
    hits |= _relatives(tasks, benchmark.items, hits)

    dropped = [
        Dropped(entries[number].path, why, f"{how} {like}.", like)
        for number, (why, how, like) in hits.items()
    ]
    kept: dict[str, Entry] = {e.name: e for number, e in enumerate(entries) if number not in hits}
    left = [task for task in tasks if task.name in kept]
    notes = _notes(left, barred, Repos(theirs), is_by_repo=bool(benchmark.repos or whole_repos))
    return output.write({"": kept}, [*reading.unreadable, *dropped], notes, progress)


class _Screen:
    """The benchmark's items and the tasks are counted together, to learn both sides' templates."""

    def __init__(self, items: Sequence[Item], tasks: Sequence[Item], threshold: float) -> None:
        self._every, self._first_task, self._threshold = [*items, *tasks], len(items), threshold
        counted = self._every if items else []
        self._edits = Index([each.sketch.edits for each in counted])
        self._wording = Index([each.sketch.wording for each in counted])
        self._is_item = np.arange(len(self._every)) < len(items)
        self._holders: dict[Hashable, list[int]] = {}
        for number, item in enumerate(items):
            for key in _keys(item):
                if len(holders := self._holders.setdefault(key, [])) < RARE:
                    holders.append(number)

    def hit(self, task: int) -> Hit | None:
        if not self._first_task:
            return None
        number = self._first_task + task
        sharing = [n for key in _keys(self._every[number]) for n in self._holders.get(key, ())]
        for index in (self._edits, self._wording):
            sharing += index.neighbours(number, self._is_item)
        return next(filter(None, (self._compare(number, n) for n in dict.fromkeys(sharing))), None)

    def _compare(self, number: int, other: int) -> Hit | None:
        task, item = self._every[number], self._every[other]
        ours, theirs, one_tree = task.sketch, item.sketch, of_one_tree(task.origin, item.origin)
        if ours.content == theirs.content:
            return Why.IDENTICAL, "Its files and settings are those of", item.name
        if both := _changes(task) & _changes(item):
            return Why.SAME_FIX, f"It is made from {min(both)}, as is", item.name
        if is_same_fix(ours, theirs, one_tree=one_tree):
            return Why.SAME_FIX, "Its solution makes the same edit as that of", item.name
        share = share_of(theirs.edits, ours.edits)
        in_place = share_of(theirs.context, ours.context) >= _MOST_OF_A_FIX
        is_telling = in_place or (len(theirs.edits) >= _LEAST_EDITS and not one_tree)
        if share >= _MOST_OF_A_FIX and is_telling and not (one_tree and ours.edits == theirs.edits):
            return Why.SAME_FIX, f"Its solution has {share:.0%} of the fix of", item.name
        if one_tree and ours.edits and theirs.edits:
            return None  # Two bugs that were planted in one project may be reported alike.
        length = min(len(ours.wording), len(theirs.wording))
        is_same_setting = bool(ours.tests) and ours.tests == theirs.tests
        if length < _SHORT and not is_same_setting and ours.wording != theirs.wording:
            return None
        wording = self._wording.weighted_overlap(number, other)
        # Tasks from one generator differ in their figures, however long its template is.
        is_same_maker = one_tree or ours.environment == theirs.environment != ""
        figures_agree = (length >= _LONG and not is_same_maker) or has_same_figures(ours, theirs)
        if wording >= self._threshold and figures_agree:
            return Why.NEAR_COPY, f"Its instruction has {wording:.0%} of the words of", item.name
        return None


def _changes(item: Item) -> set[str]:
    """A pull request is known by each name of its repository."""
    changes = set(item.origin.changes)
    numbers = [change.rpartition("#")[2] for change in changes if "#" in change]
    return changes | {pull_key(repo, number) for repo in item.repos for number in numbers}


def _keys(item: Item) -> Iterator[Hashable]:
    """These find a match even if none of its features is rare."""
    sketch = item.sketch
    yield from filter(None, (sketch.content, *sorted(_changes(item))))
    yield from sketch.fix_keys
    if sketch.wording:
        yield sketch.instruction_key
    if sketch.tests and not sketch.edits:
        yield sketch.environment, sketch.tests


def _relatives(
    tasks: Sequence[Item], items: Sequence[Item], hits: dict[int, Hit]
) -> dict[int, Hit]:
    """The parents, children and siblings of the benchmark's tasks, and of those that were hit."""
    every, found = [*tasks, *items], dict[int, Hit]()
    for group in grouped(lineage([each.origin for each in every])):
        if spoilt := [number for number in group if number in hits or number >= len(tasks)]:
            hit = (Why.RELATIVE, "It is of the same line as", every[spoilt[-1]].name)
            found |= {number: hit for number in group if number < len(tasks) and number not in hits}
    return found


def _notes(kept: Sequence[Item], barred: Repos, theirs: Repos, *, is_by_repo: bool) -> list[str]:
    notes = []
    if namesakes := [repo for task in kept if (repo := barred.namesake(task.repos))]:
        notes.append(
            f"{len(namesakes):,} kept from a repository named like {namesakes[0]}, but with "
            f"another owner. If it is a fork, --repo {namesakes[0].name} drops them."
        )
    if sharing := [repo for task in kept if (repo := theirs.match(task.repos))]:
        notes.append(
            f"{len(sharing):,} kept from the benchmark's repositories, such as {sharing[0]}, whose "
            "code may hold its answers. --whole-repos drops them."
        )
    if is_by_repo and (unknown := sum(not task.origin.source for task in kept)):
        notes.append(f"{unknown:,} kept that name no repository, so no list could match them.")
    return notes
