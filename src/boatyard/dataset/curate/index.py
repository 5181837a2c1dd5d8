"""Which tasks share features, and how many of them.

MinHash would estimate plain overlap, which among generated tasks is mostly their template's.
Counting how many tasks have each feature discounts the template, and the rare features that are
left find every close pair in linear time.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boatyard.dataset.curate.sketch import MAX_FEATURES, Features

RARE = 32
_MOST_CANDIDATES = 32
_TOP = 0xFFFFFFFF


class Index:
    """Tasks are numbered by their place in `features`. Those in different `groups` never meet."""

    def __init__(self, features: Sequence[Features], groups: Sequence[str] | None = None) -> None:
        self._features = features
        self._salts = [zlib.crc32(group.encode()) for group in groups or [""] * len(features)]
        # A feature is the high half of a posting, and its task the low half.
        self._postings, at = np.empty(sum(map(len, features)), np.uint64), 0
        for number, own in enumerate(features):
            self._postings[at : at + len(own)] = self._keys(number, own) | np.uint64(number)
            at += len(own)
        self._postings.sort()

    def neighbours(self, number: int, among: NDArray[np.bool_]) -> list[int]:
        """Those of `among` that share the most rare features with it, closest first."""
        starts, counts = self._find(number, self._features[number])
        rare = (counts > 1) & (counts <= RARE)
        starts, counts = starts[rare], counts[rare]
        if not len(counts):
            return []
        places = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        holders = (self._postings[places] & np.uint64(_TOP)).astype(np.intp)
        wanted = among[holders] & (holders != number)
        others, which = np.unique(holders[wanted], return_inverse=True)
        weights = np.bincount(which, np.repeat(1 / (counts - 1), counts)[wanted])
        return [*map(int, others[np.argsort(-weights, kind="stable")[:_MOST_CANDIDATES]])]

    def weighted_overlap(self, one: int, other: int) -> float:
        """How much of the lesser is in both. A feature that N others have counts for 1/N."""
        ours, theirs = comparable(self._features[one], self._features[other])
        if not ours or not theirs:
            return 0.0
        both = self._weight(one, ours & theirs)
        alone = min(self._weight(one, ours - theirs), self._weight(other, theirs - ours))
        return both / (both + alone)

    def _weight(self, number: int, features: set[int]) -> float:
        _, counts = self._find(number, sorted(features))
        return float((1 / np.maximum(counts - 1, 1)).sum())

    def _keys(self, number: int, features: Sequence[int]) -> NDArray[np.uint64]:
        return (np.asarray(features, np.uint64) ^ np.uint64(self._salts[number])) << np.uint64(32)

    def _find(
        self, number: int, features: Sequence[int]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        keys = self._keys(number, features)
        starts = self._postings.searchsorted(keys)
        return starts, self._postings.searchsorted(keys | np.uint64(_TOP)) - starts


def comparable(one: Features, other: Features) -> tuple[set[int], set[int]]:
    """If either is a sample, both are cut to the range that it covers."""
    top = min((each[-1] for each in (one, other) if len(each) == MAX_FEATURES), default=None)
    if top is None:
        return set(one), set(other)
    return {each for each in one if each <= top}, {each for each in other if each <= top}


def overlap(one: Features, other: Features) -> float:
    """How much of the larger is in both."""
    ours, theirs = comparable(one, other)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def share_of(part: Features, whole: Features) -> float:
    ours, theirs = comparable(part, whole)
    return len(ours & theirs) / max(len(ours), 1)
