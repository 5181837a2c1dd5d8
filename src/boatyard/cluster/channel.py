"""Calls in both directions between two processes, over any carrier of ordered messages."""

import asyncio
import concurrent.futures
import contextlib
import inspect
import itertools
import pickle
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Concatenate, Literal

from boatyard.dataset.workers import cancel_all
from boatyard.task.errors import BoatyardError, SandboxError

type Message = tuple[Literal["call", "cancel", "return", "raise"], int, bytes]


class Lost(SandboxError):
    """The other end is gone, and whatever it was doing with it."""


class Channel:
    """Serves the objects in `served` on `loop`. `send` must be safe to call from any thread."""

    def __init__(self, send: Callable[[Message], None], loop: asyncio.AbstractEventLoop) -> None:
        self.served: dict[str, object] = {}
        self.lost: Lost | None = None
        self._send, self._loop, self._numbers = send, loop, itertools.count()
        self._asked: dict[int, concurrent.futures.Future[Any]] = {}
        self._serving: dict[int, tuple[str, asyncio.Task[None]]] = {}

    def receive(self, message: Message) -> None:
        """From any thread. A reply does not pass through the loop, which may be waiting for it."""
        kind, number, body = message
        if kind in ("call", "cancel"):
            self._loop.call_soon_threadsafe(self._serve, message)
        elif future := self._asked.pop(number, None):
            with contextlib.suppress(concurrent.futures.InvalidStateError):  # It was cancelled.
                try:
                    value = pickle.loads(body)
                except Exception as error:
                    kind, value = "raise", error
                future.set_result(value) if kind == "return" else future.set_exception(value)

    def lose(self, why: Lost) -> None:
        """Calls that it serves run on: one to a model is paid for, and its reply is kept."""
        self.lost = why
        while self._asked:
            with contextlib.suppress(concurrent.futures.InvalidStateError):
                self._asked.popitem()[1].set_exception(why)

    async def withdraw(self, name: str) -> None:
        """Returns once every call on that object has ended."""
        self.served.pop(name, None)
        await cancel_all([job for target, job in self._serving.values() if target == name])

    def ask(self, name: str, *call: object) -> concurrent.futures.Future[Any]:
        if self.lost:
            raise self.lost
        number, body = next(self._numbers), pickle.dumps((name, pickle.dumps(call)))
        future = self._asked[number] = concurrent.futures.Future()

        def ended(_: object) -> None:
            if future.cancelled() and self._asked.pop(number, None) is not None:
                self._send(("cancel", number, b""))

        future.add_done_callback(ended)
        self._send(("call", number, body))
        return future

    def _serve(self, message: Message) -> None:
        kind, number, body = message
        if kind == "call":
            name, call = pickle.loads(body)
            job = self._loop.create_task(self._answer(number, name, call))
            self._serving[number] = (name, job)
            job.add_done_callback(lambda _: self._served(number))
        elif number in self._serving:
            self._serving[number][1].cancel()

    def _served(self, number: int) -> None:
        if self._serving.pop(number)[1].cancelled():
            self._send(("raise", number, pickle.dumps(Lost("The work was stopped."))))

    async def _answer(self, number: int, name: str, call: bytes) -> None:
        try:
            if name not in self.served:
                raise Lost("The work was stopped.")
            method, arguments, keywords = pickle.loads(call)
            result = method(self.served[name], *arguments, **keywords)
            body = pickle.dumps(await result if inspect.isawaitable(result) else result)
        except Exception as error:
            self._send(("raise", number, _packed(error)))
        else:
            self._send(("return", number, body))


@dataclass(frozen=True)
class Remote[T]:
    """An object at the other end. A method is named through its class: `call(Shelf.read, ...)`."""

    channel: Channel
    name: str

    async def call[**P, R](
        self, method: Callable[Concatenate[T, P], Awaitable[R]], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        result: R = await asyncio.wrap_future(self.channel.ask(self.name, method, args, kwargs))
        return result

    def wait[**P, R](
        self, method: Callable[Concatenate[T, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Blocks, for a worker's code that cannot await. The driver must never use it."""
        result: R = self.channel.ask(self.name, method, args, kwargs).result()
        return result


def _packed(error: Exception) -> bytes:
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, BoatyardError):
        error.add_note(f"In the other process:\n{trace}")
    try:
        pickle.loads(body := pickle.dumps(error))
    except Exception:  # Many libraries' errors cannot be made again from their arguments.
        return pickle.dumps(RuntimeError(trace))
    return body
