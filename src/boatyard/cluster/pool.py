"""The cluster's workers: starts them, replaces those that die, and lends each to one job."""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from boatyard.cluster.channel import Channel, Lost, Message, Remote
from boatyard.cluster.connection import connected
from boatyard.cluster.node import PACKAGES, Mailbox, Node
from boatyard.dataset.workers import cancel_all
from boatyard.sandbox import Runtime
from boatyard.sandbox.package_index import configured_index
from boatyard.task.errors import BoatyardError

MAX_CPUS = 4096
# One Python process keeps about this many sandboxes busy.
_CPUS_EACH = 4
_SAY_SECONDS, _PATIENCE_SECONDS, _CLOSING_SECONDS = 60, 1800, 30
_log = logging.getLogger(__name__)


class ClusterError(BoatyardError):
    """No worker is left, or none can start. No job can go on."""


@dataclass(frozen=True)
class Cluster:
    """`sizes` are its workers' CPUs."""

    sizes: tuple[int, ...]
    runtime: Runtime

    @contextlib.asynccontextmanager
    async def pool(self) -> AsyncIterator["Pool"]:
        async with contextlib.aclosing(Pool(self)) as pool:
            yield pool


@contextlib.contextmanager
def open_cluster(address: str, cpus: int | None, runtime: Runtime) -> Iterator[Cluster]:
    """By default it asks for every CPU. Asking for more makes an autoscaler add nodes."""
    if cpus is not None and not 1 <= cpus <= MAX_CPUS:
        raise BoatyardError(f"With --ray, --workers must be from 1 to {MAX_CPUS}.")
    with connected(address, cpus) as nodes:
        if not (cpus or sum(nodes)):
            raise BoatyardError(
                "The cluster has no CPUs.", "Add a node, or ask its autoscaler with --workers N."
            )
        yield Cluster(worker_sizes(nodes, cpus or min(sum(nodes), MAX_CPUS)), runtime)


def worker_sizes(nodes: Sequence[int], cpus: int) -> tuple[int, ...]:
    """Each fits a node, largest first, and together they have `cpus`."""
    sizes: list[int] = []
    for node in filter(None, nodes):
        count = math.ceil(node / _CPUS_EACH)
        sizes += ((node + place) // count for place in range(count))
    sizes.sort(reverse=True)
    usual, chosen = sizes[0] if sizes else 1, []
    while cpus:
        chosen.append(min(sizes.pop(0) if sizes else usual, cpus))
        cpus -= chosen[-1]
    return tuple(sorted(chosen, reverse=True))


@dataclass(eq=False)
class Worker:
    cpus: int
    channel: Channel
    host: str = ""
    gone: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def node(self) -> Remote[Node]:
        return Remote(self.channel, "")


class Pool:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self._idle, self._alive = cluster, list[Worker](), set[Worker]()
        self._unfit: list[BoatyardError] = []
        self._urgent, self._changed = 0, asyncio.Event()
        self._returning: set[asyncio.Task[None]] = set()
        self._places = [asyncio.create_task(self._keep(size)) for size in cluster.sizes]

    async def borrow(self, is_urgent: Callable[[], bool]) -> Worker:
        """A job that has no worker is urgent, and comes before any that wants one more."""
        waited = 0
        while not self._idle or (self._urgent and not is_urgent()):
            if len(self._unfit) == len(self._places):
                first = self._unfit[0]
                raise ClusterError(f"No node can do the work. {first.cause}", first.next_step)
            self._urgent += (counts := is_urgent())
            try:
                async with asyncio.timeout(_SAY_SECONDS):
                    await self._changed.wait()
            except TimeoutError:
                waited = 0 if self._alive else self._complain(waited + _SAY_SECONDS)
            finally:
                self._urgent -= counts
        worker = self._idle.pop(0)
        self.notify()
        return worker

    def give_back(self, worker: Worker, closing: Coroutine[Any, Any, None]) -> None:
        """The job does not wait while the worker clears up."""

        async def clear_up() -> None:
            with contextlib.suppress(Lost):
                await closing
            if worker in self._alive:
                self._idle.append(worker)
                self.notify()

        self._returning.add(job := asyncio.create_task(clear_up()))
        job.add_done_callback(self._returning.discard)

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def aclose(self) -> None:
        try:
            if self._returning:
                await asyncio.wait(self._returning, timeout=_CLOSING_SECONDS)
        finally:
            await cancel_all([*self._places, *self._returning])

    def _complain(self, waited: int) -> int:
        if waited >= _PATIENCE_SECONDS:
            raise ClusterError(
                f"The cluster has had no free CPUs for {waited // 60} minutes.",
                "See `ray status`. What was done is kept: run again, with --resume if it has one.",
            )
        if waited == _SAY_SECONDS:
            _log.warning("Waiting for the cluster to have free CPUs; see `ray status`.")
        return waited

    async def _keep(self, cpus: int) -> None:
        """One place in the pool. Ray holds a new actor back until a node has room for it."""
        versions, stillborn = {name: version(name) for name in PACKAGES}, 0
        runtime, index = self.cluster.runtime, configured_index()
        while True:
            async with _started(cpus) as worker:
                try:
                    worker.host = await worker.node.call(Node.admit, versions, runtime, index)
                except Lost as lost:
                    if (stillborn := stillborn + 1) < 3:
                        continue
                    step = "Install boatyard[ray] on every node, in the Python that Ray runs."
                    await self._set_aside(BoatyardError(lost.cause, step))
                except BoatyardError as error:
                    await self._set_aside(error)
                except Exception as error:
                    said = f"{type(error).__name__}: {error}"
                    await self._set_aside(BoatyardError(said, "Run `boatyard doctor` there."))
                stillborn = 0
                self._alive.add(worker)
                self._idle.append(worker)
                self.notify()
                await worker.gone.wait()
                self._alive.remove(worker)
                self._idle = [each for each in self._idle if each is not worker]
                _log.warning("A worker was lost; its work goes to the others.")

    async def _set_aside(self, error: BoatyardError) -> None:
        """It keeps its CPUs, or its replacement would be put in the same place."""
        if str(error) not in map(str, self._unfit) and len(self._places) > 1:
            _log.warning("A node is left out. %s", error.cause)
        self._unfit.append(error)
        self.notify()
        await asyncio.Future()


@contextlib.asynccontextmanager
async def _started(cpus: int) -> AsyncIterator[Worker]:
    import ray

    outbox: asyncio.Queue[Message] = asyncio.Queue()
    worker = Worker(cpus, Channel(outbox.put_nowait, asyncio.get_running_loop()))
    actor: Any = ray.remote(Mailbox).options(num_cpus=cpus, max_concurrency=2).remote(cpus)

    async def post() -> None:
        while True:  # One batch at a time, which keeps them in order.
            batch = [await outbox.get(), *(outbox.get_nowait() for _ in range(outbox.qsize()))]
            await actor.post.remote(batch)

    async def collect() -> None:
        while True:
            for message in await actor.collect.remote():
                worker.channel.receive(message)

    def end(job: asyncio.Task[None]) -> None:
        said = "" if job.cancelled() else " ".join(str(job.exception()).split())[-400:]
        step = "See the node's logs. What was done is kept: run again, with --resume if it has one."
        worker.channel.lose(worker.channel.lost or Lost(f"A worker died. {said}", step))
        worker.gone.set()

    jobs = [asyncio.create_task(post()), asyncio.create_task(collect())]
    for job in jobs:
        job.add_done_callback(end)
    try:
        yield worker
    finally:
        await cancel_all(jobs)
        with contextlib.suppress(Exception):  # The head may be gone as well.
            ray.kill(actor)
