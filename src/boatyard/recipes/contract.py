"""What a recipe is given, and what it gives back.

A recipe lists candidates in an order that follows from the seed, and turns each into a draft
or a reason to drop it. The engine does the rest: workers, quotas, checks, labels and resume.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, MutableMapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from boatyard.task.reasons import Reason

if TYPE_CHECKING:
    from boatyard.author import Caller
    from boatyard.quality.examination import Examination
    from boatyard.sandbox import Runtime
    from boatyard.task.draft import Draft
    from boatyard.task.label import Label
    from boatyard.toolchains.contract import Overrides

MAX_TASKS_PER_SKILL = 8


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
    max_tasks_per_skill: int = MAX_TASKS_PER_SKILL
    max_task_size_mib: float = 128
    licenses: tuple[str, ...] = ()
    downloads: bool = True
    bugs: tuple[str, ...] = ()
    subdir: str | None = None
    language: str | None = None
    services: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    pull_requests: tuple[int, ...] = ()
    exclude_authors: tuple[str, ...] = ()
    require_issue: bool = False
    min_severity: str | None = None
    forge: str | None = None
    advisories: tuple[str, ...] = ()
    reward: Literal["binary", "graded"] = "binary"
    max_files: int | None = None
    max_lines: int | None = None
    options: Mapping[str, object] = field(default_factory=dict, hash=False)

    @property
    def overrides(self) -> Overrides:
        from boatyard.toolchains.contract import Overrides

        return Overrides(
            self.base_image, self.install_command, self.test_command, self.dockerfile, self.services
        )


@dataclass(frozen=True)
class Context:
    """`memory` is kept in the run's journal. `stage` tells the user what is happening.

    `caller` is None without a model. The calls on `caller.tab(candidate.key)` are that candidate's
    cost. `check` runs the checks of `profile` on a draft, so that a recipe can mend it first.
    """

    source: str
    seed: int
    settings: Settings
    runtime: Runtime
    scratch: Path
    memory: MutableMapping[str, str]
    stage: Callable[[str], None]
    caller: Caller | None = None
    check: Callable[[Draft], Awaitable[Examination]] | None = None
    profile: str = "controls"


@dataclass(frozen=True)
class Quota:
    """Drafts with this key number at most `most`, or make up at most `share` of all drafts."""

    key: str
    reason: Reason
    most: int | None = None
    share: float | None = None


@dataclass(frozen=True)
class Proposal:
    """`axes` say what was asked of it, for the manifest.

    `finish` is work that is worth paying for only once the quotas have admitted the draft. What it
    returns takes the draft's place. `labels` are those that `Context.check` gave its drafts, whose
    reviews are part of its cost.
    """

    draft: Draft
    quotas: tuple[Quota, ...] = ()
    axes: Mapping[str, str] = field(default_factory=dict)
    finish: Callable[[], Awaitable[Draft]] | None = None
    labels: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Drop:
    """A reason with more to say, which the manifest lists. `is_skip` if nothing was drafted."""

    reason: Reason
    note: str = ""
    axes: Mapping[str, str] = field(default_factory=dict)
    is_skip: bool = False
    labels: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Claim:
    """An attempt that has found out early which quotas its draft would need.

    If one of them is full at its turn, that is its reason, and the `rest` may never be run. They
    are counted only if its proposal has them too.
    """

    quotas: tuple[Quota, ...]
    rest: Attempt | Result


type Result = Proposal | Drop | Reason | None
type Attempt = Callable[[], Awaitable[Result | Claim]]


@dataclass(frozen=True)
class Candidate:
    """`attempt` gives the same answer whenever it is called, and is skipped if a quota is full.

    It gives None for a place in the order that turns out to hold no candidate. Those of one
    `group` are attempted one at a time, in order, so each finds in `memory` what the last left.
    """

    key: str
    attempt: Attempt
    quotas: tuple[Quota, ...] = ()
    group: str = ""


@dataclass(frozen=True)
class Work:
    """`counts` and `notes` describe the source, for the closing summary, which reads them last.

    A source whose parts may change between resumes gives `is_outdated`. Verdicts are then matched
    by key, not by position, and those whose keys it names are withdrawn, with their tasks.
    Its candidates may be decided in any order, so they should have no quotas.
    """

    source: str
    candidates: Iterable[Candidate]
    total: int
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: Iterable[str] = ()
    is_outdated: Callable[[str], bool] | None = None


@dataclass(frozen=True)
class Listed:
    """A part of a source, as `--dry-run` shows it. One with a `reason_code` would be skipped."""

    path: str
    name: str = ""
    licence: str = ""
    digest: str = ""
    reason_code: str = ""
    note: str = ""


class Recipe(Protocol):
    """A class with no arguments, named in the `boatyard.recipes` entry point.

    It may also have `default_source`, so that SOURCE can be left out, and `default_profile`.
    `boatyard recipes NAME` shows the first paragraph of its docstring, and these if it has them:
    `options`, its subclass of `Options`; `flags`, those of `generate`'s settings that it reads; and
    `example`, a command.
    """

    source: str
    needs_model: bool

    def open(self, context: Context) -> AbstractAsyncContextManager[Work]: ...


@runtime_checkable
class Previewer(Protocol):
    """A recipe that can say what it would work on, with no model and no sandbox."""

    def preview(self, source: str, settings: Settings) -> list[Listed]: ...
