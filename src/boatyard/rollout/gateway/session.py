"""One trial's calls to the model."""

import asyncio
import time

from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.rollout.failures import Failure, Fault
from boatyard.rollout.gateway.threads import Threads
from boatyard.rollout.gateway.tokens import Tokens
from boatyard.rollout.gateway.upstream import Source, failure_of
from boatyard.task.usage import Usage

_MOST_REFUSALS = 3


class ClosedError(Exception):
    """The agent may make no more calls."""


class Session:
    """What the gateway saw is the record of an episode, whatever the agent says of itself."""

    def __init__(self, upstream: Source, name: str, sampling: Json, max_turns: int) -> None:
        self._upstream, self._name = upstream, name
        self._sampling, self._max_turns = sampling, max_turns
        self._turns_left = 0
        self._pending: dict[asyncio.Future[tuple[Completion, float]], float] = {}
        self.threads, self.tokens, self.usage = Threads(), Tokens(), Usage()
        self.url = ""
        self.retried: list[Failure] = []
        self.fault: Fault | None = None
        self.refusal: Fault | None = None
        """The server's answer to the latest request, if the agent could send a better one."""
        self._refusals = 0
        self.was_cut_off = self.ran_out_of_turns = False
        self.delayed_seconds = self.unanswered_seconds = 0.0
        """Time spent on the rate limit and on retries; and on calls that never came back."""

    def begin_step(self) -> None:
        self._turns_left = self._max_turns
        if self.usage.calls:
            self.threads.next_step()

    def end_step(self) -> None:
        """Whatever the agent left running can no longer reach the model."""
        self._turns_left = 0
        now = time.monotonic()
        self.unanswered_seconds += now - min(self._pending.values(), default=now)
        while self._pending:
            self._pending.popitem()[0].cancel()

    async def complete(self, request: Json) -> Completion:
        if self.fault:
            raise ClosedError(self.fault.message)
        if self._turns_left <= len(self._pending):
            raise ClosedError("This episode has had all its turns.")
        call = asyncio.ensure_future(
            self._upstream.complete(request, self._sampling, self._name, self.retried.append)
        )
        self._pending[call] = time.monotonic()
        try:
            completion, waited = await call
        except ModelError as error:
            self._note(error)
            if self.fault:
                raise ClosedError(error.cause) from None
            raise
        except asyncio.CancelledError:
            self.unanswered_seconds += time.monotonic() - self._pending.get(call, time.monotonic())
            raise
        finally:
            self._pending.pop(call, None)
        self.delayed_seconds += waited
        self._record(request, completion)
        return completion

    def _note(self, error: ModelError) -> None:
        fault = Fault(failure_of(error), error.cause)
        if error.kind not in ("context_overflow", "bad_request"):
            self.fault = fault
            return
        if not self.usage.calls:  # The policy has not yet written a word.
            fault = Fault(Failure.INVALID_TASK, f"The first request was refused. {error.cause}")
        self.refusal, self._refusals = fault, self._refusals + 1
        if self._refusals >= _MOST_REFUSALS:
            self.fault = fault

    def _record(self, request: Json, completion: Completion) -> None:
        self.tokens.add(self.threads.add(request, completion), completion)
        self.usage += completion.usage
        self._turns_left -= 1
        self.refusal, self._refusals = None, 0
        self.was_cut_off |= completion.is_cut_off
        self.ran_out_of_turns = self._turns_left <= 0
