"""What a recipe is given, and what it gives back.

A recipe lists candidates in an order that follows from the seed, and turns each into a draft
or a reason to drop it. The engine does the rest: workers, quotas, checks, labels and resume.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, MutableMapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from boatyard.sandbox import Runtime
from boatyard.task.draft import Draft
from boatyard.task.reasons import Reason


@dataclass(frozen=True)
class Settings:
    """The options that decide which tasks a run makes. Each is a flag of `generate`."""

    ref: str | None = None
    base_image: str | None = None
    install_command: str | None = None
    test_command: str | None = None
    dockerfile: Path | None = None
    regression: Literal["covering", "all"] = "covering"
    regression_seconds: float = 2.0


@dataclass(frozen=True)
class Context:
    """`memory` is kept in the run's journal. `stage` tells the user what is happening."""

    source: str
    seed: int
    settings: Settings
    runtime: Runtime
    scratch: Path
    memory: MutableMapping[str, str]
    stage: Callable[[str], None]


@dataclass(frozen=True)
class Quota:
    """Drafts with this key number at most `most`, or make up at most `share` of all drafts."""

    key: str
    reason: Reason
    most: int | None = None
    share: float | None = None


@dataclass(frozen=True)
class Proposal:
    draft: Draft
    quotas: tuple[Quota, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """`attempt` gives the same answer whenever it is called, and is skipped if a quota is full."""

    key: str
    attempt: Callable[[], Awaitable[Proposal | Reason]]
    quotas: tuple[Quota, ...] = ()


@dataclass(frozen=True)
class Work:
    """`counts` and `notes` describe the source, for the closing summary."""

    source: str
    candidates: Iterable[Candidate]
    total: int
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Recipe(Protocol):
    """A class with no arguments, named in the `boatyard.recipes` entry point."""

    source: str
    needs_model: bool

    def open(self, context: Context) -> AbstractAsyncContextManager[Work]: ...
