"""Works on many candidates at once, yet decides each in seed order.

So the outcome depends neither on the number of workers nor on where a run was stopped.
"""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from boatyard.author.errors import BudgetSpent, NoAnswer
from boatyard.engine.quotas import Quotas
from boatyard.recipes.contract import Attempt, Candidate, Claim, Drop, Proposal, Quota, Result
from boatyard.task.draft import Draft
from boatyard.task.label import Label
from boatyard.task.reasons import Reason

_LOOKAHEAD_PER_WORKER = 200
# A worker that joins a cluster is not left idle until some long attempt ends.
_WIDEN_SECONDS = 1
# A claim that waits for its turn holds up all behind it, which would leave more than these idle.
_MAX_PATIENT_WORKERS = 8


@dataclass(frozen=True)
class Checked:
    draft: Draft
    label: Label
    quotas: tuple[str, ...]
    axes: Mapping[str, str] = field(default_factory=dict)
    labels: tuple[Label, ...] = ()


type Undrafted = Drop | Reason | BudgetSpent | None


@dataclass
class _Slot:
    """`job` is first the attempt and then, once the slot is admitted, the check."""

    candidate: Candidate
    job: asyncio.Future[Any]


async def seen_through(attempt: Attempt) -> tuple[tuple[Quota, ...], Result]:
    """Runs all of an attempt, and also gives the quotas that it claimed on the way."""
    claimed, result = tuple[Quota, ...](), await attempt()
    while isinstance(result, Claim):
        claimed += result.quotas
        result = await result.rest() if callable(result.rest) else result.rest
    return claimed, result


class Pipeline:
    """`room` says how many more tasks are wanted; no more drafts than that are being checked.
    `width` says how many candidates may be in hand, which grows as a cluster's workers join.

    A `thrifty` one attempts no more than that either, as each attempt is paid for. All that pass
    are then wanted, so where there are no quotas it may be `eager`, and give each result as it
    comes. Once the budget is spent it starts no attempt, and sees those begun to their end.
    """

    def __init__(
        self,
        candidates: AsyncIterator[Candidate],
        quotas: Quotas,
        check: Callable[[Draft], Awaitable[Label]],
        room: Callable[[], float],
        width: Callable[[], int],
        *,
        thrifty: bool = False,
        eager: bool = False,
    ) -> None:
        self._candidates, self._quotas, self._check = candidates, quotas, check
        self._room, self._width, self._thrifty, self._eager = room, width, thrifty, eager
        self._turns, self._workers = asyncio.Semaphore(0), 0
        self._groups = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._attempting: deque[_Slot] = deque()
        self._admitted: deque[_Slot] = deque()
        self._running: set[asyncio.Future[Any]] = set()
        self._checking = self._proposed = self._open_attempts = 0
        self._exhausted = False

    async def results(self) -> AsyncGenerator[tuple[Candidate, Checked | Undrafted]]:
        try:
            while self._room() > 0:
                self._admit()
                if slot := self._take(self._admitted):
                    self._checking -= isinstance(slot.job.result(), Checked)
                    yield slot.candidate, slot.job.result()
                    continue
                self._running = {job for job in self._running if not job.done()}
                await self._start_attempts()
                if self._running:
                    await asyncio.wait(
                        self._running, timeout=_WIDEN_SECONDS, return_when=asyncio.FIRST_COMPLETED
                    )
                elif self._exhausted and not self._attempting and not self._admitted:
                    return
        finally:
            jobs = [slot.job for slot in (*self._attempting, *self._admitted)]
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)

    async def _start_attempts(self) -> None:
        while self._workers < self._width():
            self._workers += 1
            self._turns.release()
        while (
            not self._exhausted
            and self._open_attempts < self._workers
            and self._checking + self._proposed + self._thrifty * self._open_attempts < self._room()
            and len(self._attempting) + len(self._admitted) < _LOOKAHEAD_PER_WORKER * self._workers
        ):
            candidate = await anext(self._candidates, None)
            if candidate is None:
                self._exhausted = True
                return
            self._attempting.append(self._open(candidate, candidate.attempt))

    def _open(self, candidate: Candidate, attempt: Attempt) -> _Slot:
        self._open_attempts += 1
        return _Slot(candidate, self._start(self._attempt(candidate, attempt)))

    async def _attempt(self, candidate: Candidate, attempt: Attempt) -> Claim | BudgetSpent:
        in_order = self._groups[candidate.group] if candidate.group else contextlib.nullcontext()
        try:
            async with in_order, self._turns:
                # A quota that is full now will be full at this candidate's turn as well.
                counted = (quota for quota in candidate.quotas if quota.share is None)
                if refusal := self._quotas.refusal(counted):
                    return Claim((), refusal)
                if self._workers > _MAX_PATIENT_WORKERS:
                    claim = Claim(*await seen_through(attempt))
                else:
                    result = await attempt()
                    claim = result if isinstance(result, Claim) else Claim((), result)
        except BudgetSpent as spent:
            self._exhausted = True
            return spent
        except NoAnswer as lack:
            return Claim((), Drop(Reason.NO_USABLE_REPLY, lack.cause))
        finally:
            self._open_attempts -= 1
        self._proposed += isinstance(claim.rest, Proposal)
        return claim

    def _take(self, slots: deque[_Slot]) -> _Slot | None:
        for index, slot in enumerate(islice(slots, None if self._eager else 1)):
            if slot.job.done():
                del slots[index]
                return slot
        return None

    def _admit(self) -> None:
        while self._checking < self._room() and (slot := self._take(self._attempting)):
            claim: Claim | BudgetSpent = slot.job.result()
            early, result = (claim.quotas, claim.rest) if isinstance(claim, Claim) else ((), claim)
            self._proposed -= isinstance(result, Proposal)
            later = result.quotas if isinstance(result, Proposal) else ()
            result = self._quotas.refusal((*slot.candidate.quotas, *early, *later)) or result
            if callable(result):
                self._attempting.appendleft(self._open(slot.candidate, result))
                continue
            if isinstance(result, Proposal):
                claimed = (*slot.candidate.quotas, *later)
                keys = tuple(quota.key for quota in claimed)
                self._quotas.admit(keys)
                self._checking += 1
                slot.job = self._start(self._checked(result, keys))
            else:
                slot.job = asyncio.Future()
                slot.job.set_result(result)
            self._admitted.append(slot)

    async def _checked(self, proposal: Proposal, keys: tuple[str, ...]) -> Checked | BudgetSpent:
        async with self._turns:
            try:
                draft = await proposal.finish() if proposal.finish else proposal.draft
                label = await self._check(draft)
                return Checked(draft, label, keys, proposal.axes, (*proposal.labels, label))
            except BudgetSpent as spent:
                self._exhausted = True
                self._checking -= 1
                return spent

    def _start(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        job = asyncio.ensure_future(work)
        self._running.add(job)
        return job
