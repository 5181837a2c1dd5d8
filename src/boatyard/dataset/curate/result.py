"""What a command kept, and what it left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

type OnProgress = Callable[[str, int, int], None]
"""Is told the stage, and how many tasks of how many are done."""


class Why(StrEnum):
    """Why a task was left out. Unlike a `Reason`, it need not be a flaw of the task's."""

    UNREADABLE = "unreadable"
    STATUS = "status"
    PROFILE = "profile"
    RECIPE = "recipe"
    LANGUAGE = "language"
    LICENCE = "licence"
    SOURCE = "source"
    TAG = "tag"
    PASS_RATE = "pass_rate"
    LIMIT = "limit"
    IDENTICAL = "identical"
    SAME_FIX = "same_fix"
    NEAR_COPY = "near_copy"
    REPOSITORY = "repository"
    RELATIVE = "relative"


@dataclass(frozen=True, slots=True)
class Dropped:
    """`like` is the task, row or repository that it matched, if any."""

    path: Path
    reason_code: Why
    note: str
    like: str = ""


@dataclass(frozen=True)
class Curated:
    """`kept` maps each task's path below `out` to where it came from.

    `out` is None if nothing was written: none was named, or no task was kept.
    """

    out: Path | None
    kept: Mapping[str, Path]
    dropped: tuple[Dropped, ...]
    notes: tuple[str, ...]

    @property
    def unreadable(self) -> int:
        return sum(each.reason_code == Why.UNREADABLE for each in self.dropped)


def unheard(stage: str, done: int, total: int) -> None:
    """The `OnProgress` of a caller that gave none."""
