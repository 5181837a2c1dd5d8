"""A worker's side of a run: the same site as on one machine, asked for one candidate at a time."""

import asyncio
import contextlib
import functools
import os
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from boatyard.author.caller import DirectCaller
from boatyard.author.remote import RemoteCaller, Switchboard
from boatyard.cluster.end import End
from boatyard.cluster.shelf import Blob, Parcel, Shelf
from boatyard.engine.order import Order
from boatyard.engine.pipeline import seen_through
from boatyard.engine.remote.luggage import as_typed, moved
from boatyard.engine.remote.memory import Copy, Ledger, News
from boatyard.engine.site import LocalSite, Outline, open_site
from boatyard.recipes.contract import Candidate, Drop, Proposal, Quota
from boatyard.sandbox import Runtime
from boatyard.task.draft import Draft
from boatyard.task.errors import BoatyardError, SandboxError
from boatyard.task.label import Label
from boatyard.task.reasons import Reason

_PAGE, _MAX_UNFINISHED = 500, 4096
# A forge may list a few more changes to one worker than it did to another.
_SLACK = 10_000

type Listing = tuple[str, tuple[Quota, ...], str]


@dataclass(frozen=True)
class Brief:
    """`places` says where in the `luggage` each path of the order is."""

    order: Order
    runtime: Runtime
    luggage: Parcel
    places: dict[str, str]
    variables: dict[str, str]


@dataclass(frozen=True)
class Packed:
    """A draft whose shared files travel apart, each once."""

    draft: Draft
    shared: Mapping[str, Blob]

    @classmethod
    def of(cls, draft: Draft, shelf: Shelf) -> "Packed":
        files = draft.files.items()
        shared = {name: shelf.offer(file) for name, file in files if isinstance(file, Path)}
        return cls(replace(draft, files={**draft.files, **dict.fromkeys(shared, b"")}), shared)

    async def unpack(self, end: End[Any]) -> Draft:
        shared = {name: await end.fetch(blob) for name, blob in self.shared.items()}
        return replace(self.draft, files={**self.draft.files, **shared})


@dataclass(frozen=True)
class Offer:
    """A proposal, with its draft packed and its `finish` left on the worker."""

    proposal: Proposal
    packed: Packed
    has_finish: bool


class Desk(Switchboard):
    """The driver, as one worker sees it."""

    def __init__(
        self,
        brief: asyncio.Future[Brief],
        ledger: Ledger,
        stage: Callable[[str], None],
        caller: DirectCaller | None,
        asker: str,
    ) -> None:
        super().__init__(caller, asker)
        self._brief, self._ledger, self._stage, self._told = brief, ledger, stage, 0

    async def brief(self) -> tuple[Brief, News]:
        return await asyncio.shield(self._brief), self.news()

    def news(self) -> News:
        told, self._told = self._told, len(self._ledger.changed)
        return self._ledger.since(told)

    def swap(self, key: str, seen: str | None, value: str | None) -> str | None:
        return self._ledger.swap(key, seen, value)

    def stage(self, text: str) -> None:
        self._stage(text)


class Station:
    def __init__(
        self, site: LocalSite, memory: Copy, end: End[Desk], shown: Callable[[str], str]
    ) -> None:
        self._site, self._memory, self._end, self._shown = site, memory, end, shown
        self._unlisted = site.candidates()
        self._listed: list[Candidate] = []
        self._by_key: dict[str, Candidate] = {}
        self._unfinished: OrderedDict[str, Proposal] = OrderedDict()

    async def outline(self) -> Outline:
        return self._site.outline

    async def review(self) -> Outline:
        outline = await self._site.review()
        return replace(outline, notes=tuple(map(self._shown, outline.notes)))

    async def outdated(self, keys: Sequence[str]) -> list[str]:
        return await self._site.outdated(keys)

    async def page(self, start: int) -> list[Listing]:
        await self._list(start + _PAGE)
        return [(c.key, c.quotas, c.group) for c in self._listed[start : start + _PAGE]]

    async def attempt(
        self, place: int, key: str, news: News
    ) -> tuple[tuple[Quota, ...], Offer | Drop | Reason | None]:
        self._memory.learn(news)
        claimed, result = await seen_through((await self._find(place, key)).attempt)
        return claimed, self._offer(key, result) if isinstance(result, Proposal) else result

    def _offer(self, key: str, proposal: Proposal) -> Offer:
        if proposal.finish:
            self._unfinished[key] = proposal
            if len(self._unfinished) > _MAX_UNFINISHED:
                self._unfinished.popitem(last=False)
        packed = Packed.of(proposal.draft, self._end.shelf)
        bare = replace(proposal, draft=packed.draft, finish=None)
        return Offer(bare, packed, bool(proposal.finish))

    async def finish(self, place: int, key: str, news: News) -> Packed:
        """If the worker that proposed it is gone, it is first attempted again."""
        if key not in self._unfinished:
            await self.attempt(place, key, news)
        proposal = self._unfinished.pop(key, None)
        if not (proposal and proposal.finish):
            raise SandboxError(f"The lost draft {key} could not be made again.", "Use --resume.")
        return Packed.of(await proposal.finish(), self._end.shelf)

    async def check(self, packed: Packed) -> Label:
        return await self._site.check(await packed.unpack(self._end))

    async def _list(self, count: int) -> None:
        while len(self._listed) < count and (candidate := await anext(self._unlisted, None)):
            self._listed.append(candidate)
            self._by_key[candidate.key] = candidate

    async def _find(self, place: int, key: str) -> Candidate:
        await self._list(place + 1)
        if place < len(self._listed) and self._listed[place].key == key:
            return self._listed[place]
        await self._list(place + _SLACK)
        if key not in self._by_key:
            raise SandboxError(
                f"A worker does not list the candidate {key}, as the first one did.",
                "Give every node the same access to the source, then go on with --resume.",
            )
        return self._by_key[key]


@contextlib.asynccontextmanager
async def open_station(end: End[Desk]) -> AsyncIterator[Station]:
    driver = end.other
    brief, news = await driver.call(Desk.brief)
    os.environ.update(brief.variables)
    root = await end.unpack(brief.luggage, end.scratch.resolve() / "luggage")
    shown = functools.partial(as_typed, places=brief.places, root=root)
    order, runtime = moved(brief.order, brief.places, root), await brief.runtime.resolve()
    memory = Copy(lambda key, seen, value: driver.wait(Desk.swap, key, seen, value))
    memory.learn(news)
    caller = RemoteCaller(driver, order.authoring, runtime) if order.authoring else None

    def stage(text: str) -> None:
        driver.wait(Desk.stage, shown(text))

    try:
        async with open_site(order, runtime, end.scratch, end.cpus, memory, stage, caller) as site:
            yield Station(site, memory, end, shown)
    except BoatyardError as error:
        error.cause, error.next_step = shown(error.cause), shown(error.next_step)
        raise
