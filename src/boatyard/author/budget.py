"""Holds `--max-spend-usd`: a call starts only once the most that it could cost is set aside."""

import asyncio
import bisect
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.author.errors import BudgetSpent
from boatyard.author.settings import Authoring
from boatyard.author.store import Question, Store
from boatyard.llm.completion import Json
from boatyard.llm.connection import litellm
from boatyard.llm.model import Model
from boatyard.task.errors import BoatyardError

LONGEST_REPLY = 64_000
SHORTEST_REPLY = 2_000
_FRAMING_TOKENS = 64


@dataclass(frozen=True)
class Price:
    """`of` gives the dollars for so many tokens in and out. `longest` is the model's own limit."""

    of: Callable[[int, int], float]
    longest: int | None = None

    @classmethod
    def flat(cls, input_usd: float, output_usd: float) -> "Price":
        return cls(lambda read, written: (read * input_usd + written * output_usd) / 1e6)

    @classmethod
    def listed(cls, name: str) -> "Price | None":
        library = litellm()
        try:
            known = library.get_model_info(name)
        except Exception:  # It raises a bare Exception for a model that it does not know.
            return None

        def of(read: int, written: int) -> float:
            return float(sum(library.cost_per_token(name, read, written)))

        return cls(of, known.get("max_output_tokens")) if known["output_cost_per_token"] else None


def price_of(authoring: Authoring, model: Model, *, is_listed: bool) -> Price | None:
    """A model is not `is_listed` at a server of the user's own, whatever its name there."""
    price = Price.listed(model.name) if is_listed else None
    if price is None and authoring.price_usd:
        return Price.flat(*authoring.price_usd)
    if price is None and authoring.max_spend_usd is not None:
        raise BoatyardError(
            f"--max-spend-usd cannot hold, as {model.name} has no known price.",
            "Give it as --llm-price IN,OUT, in dollars a million tokens; 0,0 if it is free.",
        )
    return price


@dataclass(frozen=True)
class Hold:
    """`call` is its row in the store. It `is_pinched` if the budget lowered `max_tokens`."""

    call: int
    max_tokens: int | None = None
    is_pinched: bool = False


class Purse:
    """What the runs under one limit share. `committed` has the dollars of each run's folder."""

    def __init__(self) -> None:
        self.committed: dict[Path, float] = {}
        self.in_flight = 0
        self.queue, self.settled = asyncio.Lock(), asyncio.Event()

    def count(self, store: Store) -> float:
        """Brings that run's share up to date, and returns the total."""
        self.committed[store.folder] = store.committed_usd()
        return sum(self.committed.values())


class Budget:
    def __init__(self, store: Store, limit_usd: float | None, purse: Purse) -> None:
        self._store, self._limit, self._purse = store, limit_usd, purse

    @contextlib.asynccontextmanager
    async def hold(
        self, question: Question, messages: Sequence[Json], price: Price | None, longest: int
    ) -> AsyncIterator[Hold]:
        if self._limit is None or price is None:
            yield Hold(self._store.begin(question, 0))
            return
        # No tokeniser makes more than one token of a byte.
        read = len(json.dumps(messages, ensure_ascii=False).encode(errors="replace"))
        read += _FRAMING_TOKENS
        wanted = min(price.longest or longest, longest)
        purse = self._purse
        async with purse.queue:
            written = await self._room(self._limit, price, read, wanted)
            call = self._store.begin(question, price.of(read, written))
            purse.count(self._store)
            purse.in_flight += 1
        try:
            yield Hold(call, written, written < wanted)
        finally:
            purse.in_flight -= 1
            purse.settled.set()
            purse.count(self._store)

    async def _room(self, limit: float, price: Price, read: int, wanted: int) -> int:
        """Calls in flight mostly cost less than they hold, so it first waits for them."""
        while price.of(read, wanted) > (left := limit - self._purse.count(self._store)):
            if not self._purse.in_flight:
                fits = bisect.bisect(range(wanted), left, key=lambda n: price.of(read, n)) - 1
                if fits >= min(SHORTEST_REPLY, wanted):
                    return fits
                raise self.spent()
            self._purse.settled.clear()
            await self._purse.settled.wait()
        return wanted

    def spent(self) -> BudgetSpent:
        left = max(0, (self._limit or 0) - self._purse.count(self._store))
        return BudgetSpent(
            f"The budget is spent: the ${left:.2f} left of --max-spend-usd {self._limit:g} "
            "may not cover the next call.",
            "Raise it and run again, with --resume where the command has it. "
            "No reply is paid for twice.",
        )
