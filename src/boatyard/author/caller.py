"""Model calls for a run: typed, retried, kept for a resume, and counted per task."""

import asyncio
import contextlib
import json
import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from boatyard.author import typed
from boatyard.author.budget import Budget, Purse, price_of
from boatyard.author.codex.launcher import Codex
from boatyard.author.errors import NoAnswer
from boatyard.author.line import Books, Line, is_refusal
from boatyard.author.prompting import PROMPTS, render
from boatyard.author.secrets import Secrets
from boatyard.author.settings import DEFAULT_MODEL, Authoring
from boatyard.author.store import Question, Store
from boatyard.author.workbench import check_image
from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.llm.connection import connect
from boatyard.sandbox import Runtime
from boatyard.task.errors import BoatyardError
from boatyard.task.usage import Usage

_log = logging.getLogger(__name__)
_ASKINGS = 3
_REST_SECONDS = 300


class Caller(ABC):
    """`authoring` is resolved: it has a model, and its agent is not `auto`."""

    codex: Codex | None = None

    def __init__(self, authoring: Authoring, runtime: Runtime, secrets: Secrets) -> None:
        self.authoring, self.runtime, self.secrets = authoring, runtime, secrets
        self.model = authoring.model or DEFAULT_MODEL

    def tab(self, key: str) -> "Tab":
        """`key` names one piece of work, the same in every run, and differs if its input does."""
        return Tab(self, key)

    @property
    def spent(self) -> Usage:
        """Everything in the run folder, earlier runs included."""
        return self.spent_on(None)

    @abstractmethod
    def spent_on(self, key: str | None) -> Usage: ...

    @abstractmethod
    def failing(self, key: str) -> ModelError | None:
        """Why that tab's call is being tried again, if it is."""

    @abstractmethod
    async def reply(self, key: str, messages: Sequence[Json]) -> Completion: ...


class DirectCaller(Caller):
    """The one that has the keys, the replies and the budget."""

    def __init__(self, books: Books, lines: Sequence[Line | Codex], runtime: Runtime) -> None:
        super().__init__(books.authoring, runtime, books.secrets)
        self.books, self._lines = books, lines
        self.codex = lines[0] if isinstance(lines[0], Codex) else None
        self._failed_at = -math.inf
        self._asking: dict[asyncio.Event, Question] = {}

    def spent_on(self, key: str | None) -> Usage:
        return self.books.store.spent(key)

    def failing(self, key: str) -> ModelError | None:
        return self.books.failing.get(key)

    async def reply(self, key: str, messages: Sequence[Json], asker: str = "") -> Completion:
        """What another `asker` is asking is waited for, and so is paid for once."""
        messages = json.loads(self.secrets.hide(json.dumps(messages)))
        question = Question.of(key, f"{self.model.name} {self.model.reasoning_effort}", messages)
        for answered, other in list(self._asking.items()):
            if other.asker != asker and (other.tab, other.thread) == (
                question.tab,
                question.thread,
            ):
                await answered.wait()
        question = self._asking[answered := asyncio.Event()] = replace(question, asker=asker)
        try:
            return await self._answer(question, messages)
        finally:
            del self._asking[answered]
            answered.set()

    async def _answer(self, question: Question, messages: Sequence[Json]) -> Completion:
        # A model that has just used up its attempts should not hold up every later call as well.
        is_resting = time.monotonic() - self._failed_at < _REST_SECONDS
        lines = self._lines[::-1] if is_resting else self._lines
        troubles: list[BoatyardError] = []
        for line in lines:
            if troubles:
                _log.warning("%s Asking %s instead.", troubles[-1].cause, line.model.name)
            try:
                reply = self.books.store.take(question) or await line.call(question, messages)
            except ModelError as error:
                if error.kind == "context_overflow":
                    troubles.append(NoAnswer("too_long", error.cause))
                    continue
                if line is self._lines[0]:
                    self._failed_at = time.monotonic()
                troubles.append(error)
                continue
            except NoAnswer as error:
                troubles.append(error)
                continue
            if not is_refusal(reply):
                return reply
            said = " ".join(str(reply.message.get("refusal") or reply.text).split())[:300]
            troubles.append(NoAnswer("refused", f"The model refused. {said}".strip()))
        raise troubles[0]


@dataclass(frozen=True)
class Tab:
    """The calls for one task or candidate.

    Each may raise NoAnswer, which concerns this work alone, or ModelError or BudgetSpent, which
    should stop the run.
    """

    caller: Caller
    key: str

    @property
    def spent(self) -> Usage:
        return self.caller.spent_on(self.key)

    async def chat(self, messages: Sequence[Json]) -> Completion:
        """The reply may be cut off."""
        return await self.caller.reply(self.key, messages)

    async def ask[T: BaseModel](
        self, prompt: str, record: type[T], *, check: Callable[[T], str | None] | None = None
    ) -> T:
        """`check` may name a problem that the schema cannot; the model is then asked again."""
        asked = render(PROMPTS / "typed.md.j2", prompt=prompt, schema=typed.schema_of(record))
        messages: list[Json] = [{"role": "user", "content": asked}]
        for _ in range(_ASKINGS):
            reply = await self.chat(messages)
            problem: str | None = "It was cut off at the length limit. Be briefer."
            if not reply.is_cut_off:
                try:
                    answer = typed.parse(reply.text, record)
                except ValueError as error:
                    problem = str(error)
                else:
                    if not (problem := check(answer) if check else None):
                        return answer
            messages += [
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {"role": "user", "content": render(PROMPTS / "again.md.j2", problem=problem)},
            ]
        cause = f"The model gave no usable {record.__name__} in {_ASKINGS} replies. {problem}"
        raise NoAnswer("cut_off" if reply.is_cut_off else "malformed", cause)


@contextlib.asynccontextmanager
async def open_caller(
    authoring: Authoring, run_dir: Path, runtime: Runtime | None = None, purse: Purse | None = None
) -> AsyncIterator[DirectCaller]:
    """Replies are kept in `run_dir`. Agents, and Codex when it answers, work in `runtime`.

    Callers with one `purse` share one budget.
    """
    authoring, runtime = authoring.resolve(), runtime or Runtime()
    models = [authoring.model or DEFAULT_MODEL, *filter(None, [authoring.fallback])]
    check_image(authoring.generator_image)
    secrets = Secrets(model.key() for model in models)
    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(contextlib.closing(Store(run_dir)))
        budget = Budget(store, authoring.max_spend_usd, purse or Purse())
        books = Books(authoring, store, budget, secrets)
        lines: list[Line | Codex] = []
        if authoring.agent == "codex":
            lines.append(Codex(models.pop(0), books, await runtime.resolve()))
        for model in models:
            connection = await stack.enter_async_context(connect(model, authoring.call_timeout_sec))
            is_listed = not connection.is_direct or model.name.startswith("openai/")
            price = price_of(authoring, model, is_listed=is_listed)
            lines.append(Line(model, connection, price, books))
        yield DirectCaller(books, lines, runtime)
