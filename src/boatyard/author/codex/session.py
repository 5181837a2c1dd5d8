"""Codex in one sandbox, with one thread."""

import asyncio
import contextlib
from pathlib import Path

from harbor.environments.base import BaseEnvironment

from boatyard.author.codex.events import Turn
from boatyard.author.codex.relay import Relay
from boatyard.author.line import Books, wait_to_retry
from boatyard.author.store import Question
from boatyard.author.workbench import put
from boatyard.llm.completion import Completion, ModelError

HOME = "/opt/codex-home"
_RUN = Path(__file__).with_name("run.sh").read_text()
_GO_ON = "The connection broke. Go on from where you were."


class Session:
    def __init__(self, sandbox: BaseEnvironment, books: Books, tab: str, relay: Relay | None):
        self.sandbox, self._books, self._tab, self._relay = sandbox, books, tab, relay
        self.store = books.store
        self._counted = Turn()
        self.thread = ""

    async def say(self, prompt: str, seconds: float | None = None) -> str:
        """Codex's last message, once it has ended its turn. `seconds` bounds each attempt."""
        failures = 0
        while True:
            turn = await self._turn(prompt, seconds)
            if turn.failure is None:
                self._count(turn)
                return turn.text
            if self._relay and self._relay.failure:
                raise self._relay.failure
            if not isinstance(error := turn.error(), ModelError):
                raise error
            failures += 1
            await wait_to_retry(self._books.authoring, failures, error)
            prompt = _GO_ON if self.thread else prompt

    async def _turn(self, prompt: str, seconds: float | None) -> Turn:
        hide = self._books.secrets.hide
        await put(self.sandbox, f"{HOME}/prompt", hide(prompt))
        try:
            async with asyncio.timeout(seconds):
                result = await self.sandbox.exec(_RUN, cwd="/", env={"THREAD": self.thread})
        except TimeoutError:
            await self.stop()
            return Turn("unknown", failure="It did not answer in time.")
        turn = Turn.of(hide(result.stdout or ""))
        self.thread = turn.thread = turn.thread or self.thread
        return turn

    async def stop(self) -> None:
        """Not every environment ends a command when its caller stops waiting."""
        with contextlib.suppress(RuntimeError):
            await self.sandbox.exec(f'kill "$(cat {HOME}/pid)"', cwd="/", timeout_sec=30)

    def _count(self, turn: Turn) -> None:
        """A relay counts each call. A login has no price, and Codex reports only its totals."""
        if self._relay is None:
            store, before = self._books.store, self._counted
            read = max(0, turn.input_tokens - before.input_tokens)
            written = max(0, turn.output_tokens - before.output_tokens)
            call = store.begin(Question.of(self._tab, "login", []), 0)
            store.finish(call, Completion(body_for(""), read, written))
            self._counted = turn


def body_for(text: str) -> dict[str, object]:
    message = {"role": "assistant", "content": text}
    return {"choices": [{"message": message, "finish_reason": "stop"}]}
