"""A worker's process: a Ray actor that carries messages, and the jobs that it holds open."""

import asyncio
import contextlib
import os
import queue
import socket
import threading
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from boatyard.cluster.channel import Channel, Message
from boatyard.cluster.end import End
from boatyard.cluster.shelf import Shelf
from boatyard.dataset.workers import cancel_all
from boatyard.sandbox import Runtime
from boatyard.sandbox.package_index import PackageIndex, configured_index
from boatyard.sandbox.scratch import scratch_folder
from boatyard.sandbox.store import cache_dir
from boatyard.task.errors import BoatyardError

type Opener[T] = Callable[[End[Any]], contextlib.AbstractAsyncContextManager[T]]
"""Runs on a worker, so it must be a module's function, or a `partial` of one."""

PACKAGES = ("boatyard", "harbor")
_IDLE_SECONDS = 5


class Mailbox:
    """The actor. Work runs on a thread of its own, so that messages pass however busy it is."""

    def __init__(self, cpus: int) -> None:
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        loop, self._outbox = asyncio.new_event_loop(), queue.SimpleQueue[Message]()
        self._channel = Channel(self._outbox.put, loop)
        self._channel.served[""] = Node(self._channel, cpus)
        self._thread = threading.Thread(target=loop.run_forever, daemon=True)
        self._thread.start()

    def post(self, messages: list[Message]) -> None:
        for message in messages:
            self._channel.receive(message)

    def collect(self) -> list[Message]:
        if not self._thread.is_alive():  # Or the driver would wait for ever.
            raise RuntimeError("Its work called sys.exit.")
        try:
            first = self._outbox.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            return []
        return [first, *(self._outbox.get() for _ in range(self._outbox.qsize()))]


class Node:
    def __init__(self, channel: Channel, cpus: int) -> None:
        self._channel, self._cpus = channel, cpus
        self._jobs: dict[str, asyncio.Task[None]] = {}

    async def admit(self, versions: dict[str, str], runtime: Runtime, index: PackageIndex) -> str:
        """Names this node. Raises if it cannot do the driver's work, or would do it differently."""
        # Or a private package's name would be looked up on the public index.
        if not configured_index().pip_environment():
            os.environ.update(index.pip_environment())
        for name, wanted in versions.items():
            if (found := version(name)) != wanted:
                raise BoatyardError(
                    f"It has {name} {found}, and the driver has {wanted}.",
                    "Install the same versions on every node.",
                )
        await runtime.resolve()
        return f"{socket.gethostname()}:{cache_dir()}"

    async def open(self, job: str, opener: Opener[object]) -> None:
        is_open = asyncio.get_running_loop().create_future()
        holding = self._jobs[job] = asyncio.create_task(self._hold(job, opener, is_open))
        await asyncio.wait([is_open, holding], return_when=asyncio.FIRST_COMPLETED)
        if holding.done():
            holding.result()

    async def close(self, job: str) -> None:
        if holding := self._jobs.pop(job, None):
            await cancel_all([holding])

    async def _hold(self, job: str, opener: Opener[object], is_open: asyncio.Future[None]) -> None:
        with scratch_folder() as files, scratch_folder() as scratch:
            end = End[Any].on(self._channel, job, Shelf(files), scratch, self._cpus)
            async with contextlib.AsyncExitStack() as stack:
                stack.push_async_callback(end.close)
                self._channel.served[job] = await stack.enter_async_context(opener(end))
                stack.push_async_callback(self._channel.withdraw, job)
                is_open.set_result(None)
                await asyncio.Future()
