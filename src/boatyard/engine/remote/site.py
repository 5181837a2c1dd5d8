"""The driver's side of a run: each attempt and check is a call to one of the crew."""

import asyncio
import contextlib
import functools
import math
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from boatyard.author.caller import DirectCaller
from boatyard.cluster.channel import Lost
from boatyard.cluster.crew import Crew, open_crew
from boatyard.cluster.end import End
from boatyard.cluster.pool import Pool
from boatyard.engine.journal import Journal
from boatyard.engine.order import Order
from boatyard.engine.remote.luggage import luggage_of, places_of, variables_of
from boatyard.engine.remote.memory import Ledger
from boatyard.engine.remote.station import Brief, Desk, Offer, Packed, Station, open_station
from boatyard.engine.site import BREAKDOWNS, Outline
from boatyard.recipes.contract import Candidate, Claim
from boatyard.task.draft import Draft
from boatyard.task.label import Label

type _Member = End[Station]
_MAX_REMEMBERED = 4096


class RemoteSite:
    def __init__(
        self, crew: Crew[Station], desks: dict[_Member, Desk], outline: Outline, agents: int | None
    ) -> None:
        self._crew, self._desks, self._agents = crew, desks, agents
        self.outline, self.scratch = outline, crew.scratch
        # A worker that has checked a draft while making it need not check it again.
        self._makers: OrderedDict[str, _Member] = OrderedDict()

    def width(self) -> int:
        return self._agents or self._crew.width

    async def candidates(self) -> AsyncIterator[Candidate]:
        place = 0
        while page := await self._crew.ask(Station.page, place):
            for key, quotas, group in page:
                yield Candidate(key, functools.partial(self._attempt, place, key), quotas, group)
                place += 1

    async def outdated(self, keys: Sequence[str]) -> list[str]:
        return await self._crew.ask(Station.outdated, keys)

    async def check(self, draft: Draft) -> Label:
        packed = Packed.of(draft, self._crew.shelf)
        return await self._crew.run(
            lambda member: member.other.call(Station.check, packed),
            on=self._makers.pop(draft.place, None),
            is_suspect=lambda label: not BREAKDOWNS.isdisjoint(label.reason_codes),
        )

    async def review(self) -> Outline:
        outlines = []
        for member in self._crew.members:
            with contextlib.suppress(Lost):
                outlines.append(await member.other.call(Station.review))
        notes = dict.fromkeys(note for outline in outlines for note in outline.notes)
        return replace(next(iter(outlines), self.outline), notes=tuple(notes))

    async def _attempt(self, place: int, key: str) -> Claim:
        async def attempt(member: _Member) -> Claim:
            claimed, result = await member.other.call(
                Station.attempt, place, key, self._desks[member].news()
            )
            if not isinstance(result, Offer):
                return Claim(claimed, result)
            proposal = replace(result.proposal, draft=await result.packed.unpack(member))
            if result.has_finish:
                finish = functools.partial(self._finish, place, key, member)
                proposal = replace(proposal, finish=finish)
            elif proposal.labels:
                self._remember(proposal.draft, member)
            return Claim(claimed, proposal)

        return await self._crew.run(attempt)

    async def _finish(self, place: int, key: str, maker: _Member) -> Draft:
        async def finish(member: _Member) -> Draft:
            packed = await member.other.call(Station.finish, place, key, self._desks[member].news())
            self._remember(packed.draft, member)
            return await packed.unpack(member)

        return await self._crew.run(finish, on=maker)

    def _remember(self, draft: Draft, maker: _Member) -> None:
        self._makers[draft.place] = maker
        if len(self._makers) > _MAX_REMEMBERED:
            self._makers.popitem(last=False)


@contextlib.asynccontextmanager
async def open_remote_site(
    order: Order,
    pool: Pool,
    journal: Journal,
    stage: Callable[[str], None],
    caller: DirectCaller | None,
) -> AsyncIterator[RemoteSite]:
    ledger, desks = Ledger(journal), dict[_Member, Desk]()

    def desk_for(member: _Member) -> Desk:
        # Only the first worker's steps are the run's. The others catch up unseen.
        said = (lambda _: None) if crew.members else stage
        desks[member] = Desk(brief, ledger, said, caller, member.other.name)
        return desks[member]

    def pack() -> Brief:
        luggage = crew.shelf.pack(Path("/"), luggage_of(order))
        return Brief(order, pool.cluster.runtime, luggage, places_of(order), variables_of(order))

    def slots(cpus: int) -> int:
        return order.agents or max(cpus, order.usual_agents(cpus))

    async with open_crew(pool, open_station, desk_for, slots, order.limit or math.inf) as crew:
        await (brief := asyncio.create_task(asyncio.to_thread(pack)))
        yield RemoteSite(crew, desks, await crew.ask(Station.outline), order.agents)
