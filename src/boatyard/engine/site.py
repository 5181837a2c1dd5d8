"""Where a run's candidates are attempted and checked: this process, or a cluster's workers."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from boatyard.author import Caller
from boatyard.engine.checker import Checker
from boatyard.engine.order import Order
from boatyard.quality.examination import FAULTS
from boatyard.quality.examine import Examiner
from boatyard.recipes.contract import Candidate, Context, Work
from boatyard.sandbox import Runtime
from boatyard.task.draft import Draft
from boatyard.task.label import Label
from boatyard.task.reasons import Reason

# An unfinished review is none: a resume would only be given the same replies again.
BREAKDOWNS = FAULTS - {Reason.REVIEW_UNFINISHED} | {Reason.NO_REWARD}


@dataclass(frozen=True)
class Outline:
    """What a `Work` says of itself."""

    source: str
    total: int
    goes_by_key: bool
    counts: Mapping[str, int]
    notes: tuple[str, ...]


class Site(Protocol):
    """`outline` is as the work began. `review` gives its counts and notes as they are now."""

    outline: Outline
    scratch: Path

    def width(self) -> int: ...

    def candidates(self) -> AsyncIterator[Candidate]: ...

    async def outdated(self, keys: Sequence[str]) -> list[str]: ...

    async def check(self, draft: Draft) -> Label: ...

    async def review(self) -> Outline: ...


class LocalSite:
    def __init__(self, work: Work, checker: Checker, scratch: Path, agents: int) -> None:
        self._work, self._checker, self._agents, self.scratch = work, checker, agents, scratch
        # Its notes may be an iterator, which can be read only once.
        self.outline = Outline(work.source, work.total, work.is_outdated is not None, {}, ())

    def width(self) -> int:
        return self._agents

    async def candidates(self) -> AsyncIterator[Candidate]:
        for candidate in self._work.candidates:
            yield candidate

    async def outdated(self, keys: Sequence[str]) -> list[str]:
        is_outdated = self._work.is_outdated
        return [key for key in keys if is_outdated and is_outdated(key)]

    async def check(self, draft: Draft) -> Label:
        return (await self._checker.check(draft)).label

    async def review(self) -> Outline:
        work, begun = self._work, self.outline
        return Outline(work.source, work.total, begun.goes_by_key, {**work.counts}, (*work.notes,))


@contextlib.asynccontextmanager
async def open_site(
    order: Order,
    runtime: Runtime,
    scratch: Path,
    workers: int,
    memory: MutableMapping[str, str],
    stage: Callable[[str], None],
    caller: Caller | None,
) -> AsyncIterator[LocalSite]:
    """`runtime` is resolved."""
    request, standard = order.request, order.standard
    checker = Checker(Examiner(standard, runtime, scratch, workers, caller=caller), scratch)
    context = Context(
        *(request.source, order.seed, request.settings, runtime, scratch, memory),
        stage=stage,
        caller=caller,
        check=checker.check,
        profile=standard.profile,
    )
    async with request.recipe.open(context) as work:
        yield LocalSite(work, checker, scratch, order.agents or order.usual_agents(workers))
