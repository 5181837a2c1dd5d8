"""Groups tasks that must not be on different sides of a split."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from boatyard.dataset.curate.origin import Origin


def lineage(origins: Sequence[Origin]) -> Iterator[list[Hashable]]:
    """For each task, the keys that it shares with its parents, children and siblings.

    A task's own name counts only if some task calls it a parent, as strangers may share a name.
    """
    parents = {parent for origin in origins for parent in origin.parents}
    for origin in origins:
        yield [*origin.parents, *parents.intersection(origin.names)]


def grouped(keys: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The tasks, by number, that shared keys join, directly or through other tasks."""
    leaders: list[int] = []
    first: dict[Hashable, int] = {}

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    for number, own in enumerate(keys):
        leaders.append(number)
        for key in own:
            low, high = sorted((leader(number), leader(first.setdefault(key, number))))
            leaders[high] = low
    groups: dict[int, list[int]] = {}
    for number in range(len(leaders)):
        groups.setdefault(leader(number), []).append(number)
    return list(groups.values())
