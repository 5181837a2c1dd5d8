"""Finds tests whose ids hold the date or the time, as `parametrize("x", [now()])` makes them.

Two runs in one second, or on one day, agree on such an id. A task that graded it would pass its
checks, and be unsolvable ever after.
"""

import functools
import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from boatyard.graders.patch.runner import file_of

_COLLECTING_MINUTES = 5


def clock_ids(tests: Iterable[str], read: Callable[[str], bytes], collected: datetime) -> set[str]:
    """`collected` is in UTC. A year or a time that the test's file spells out does not count."""
    years = (collected.year + offset for offset in (-1, 0, 1))
    minutes = (collected - timedelta(minutes=ago) for ago in range(_COLLECTING_MINUTES))
    stamps = [*map(str, years), *(f"{at:%H:%M}" for at in minutes)]
    stamps.append(str(int(collected.timestamp()))[:5])
    pattern = re.compile(rf"(?<![\d:])({'|'.join(stamps)})")

    @functools.cache
    def spells(file: str, stamp: str) -> bool:
        return stamp.encode() in read(file)

    return {
        test
        for test in tests
        for stamp in pattern.findall(test.partition("[")[2])
        if not spells(file_of(test), stamp)
    }
