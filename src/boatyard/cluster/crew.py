"""The workers that have one job open, and the retrying of work that one of them loses."""

import asyncio
import contextlib
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Concatenate

from boatyard.cluster.channel import Lost
from boatyard.cluster.end import End
from boatyard.cluster.node import Node, Opener
from boatyard.cluster.pool import Pool, Worker
from boatyard.cluster.shelf import Shelf
from boatyard.dataset.workers import cancel_all
from boatyard.sandbox.scratch import is_disk_full, scratch_folder
from boatyard.task.errors import BuildError, SandboxError

MAX_TRIES = 4
_PAUSE_SECONDS = 2
_log = logging.getLogger(__name__)


class Crew[T]:
    """`opener` makes a T on each worker, which may call back on what `desk` makes for it here.

    One worker opens the job alone, so that what it finds out is settled. Idle ones then join, up
    to `most_cpus`. `slots` says how many pieces of work one with so many CPUs takes at once.
    """

    def __init__(
        self,
        pool: Pool,
        scratch: Path,
        opener: Opener[T],
        desk: Callable[[End[T]], object],
        slots: Callable[[int], int],
        most_cpus: float,
    ) -> None:
        self._pool, self.scratch, self._opener, self._desk = pool, scratch, opener, desk
        self._slots, self._most_cpus, self.shelf = slots, most_cpus, Shelf(scratch)
        self._loads: dict[End[T], int] = {}
        self._borrowed: dict[Worker, asyncio.Task[None]] = {}
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._left, self._failures = asyncio.Event(), 0
        self._hosts: dict[End[T], str] = {}
        self._trouble: BaseException | None = None

    @property
    def members(self) -> list[End[T]]:
        return [member for member in self._loads if not member.other.channel.lost]

    @property
    def width(self) -> int:
        return sum(self._slots(member.cpus) for member in self.members) or 1

    async def ask[**P, R](
        self, method: Callable[Concatenate[T, P], Awaitable[R]], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """A quick question, which does not wait for a free slot."""
        anyone = next(iter(self.members), None)
        return await self.run(lambda member: member.other.call(method, *args, **kwargs), on=anyone)

    async def run[R](
        self,
        work: Callable[[End[T]], Awaitable[R]],
        *,
        on: End[T] | None = None,
        is_suspect: Callable[[R], bool] = lambda _: False,
    ) -> R:
        """On the least busy worker, or else `on` while that lives.

        A node that is going down may first report a broken sandbox. So that, and a result that
        `is_suspect`, are tried once more, on another node if there is one. Lost is raised only if
        this work itself was lost on its last try.
        """
        avoided: list[End[T]] = []
        while True:
            member = await self._place(None if avoided else on, avoided)
            is_first = not any(each in self.members for each in avoided)
            avoided.append(member)
            try:
                result = await work(member)
                if not (is_first and len(avoided) < MAX_TRIES and is_suspect(result)):
                    return result
            except Exception as error:
                may_pass = isinstance(error, Lost) or (is_first and _is_the_nodes(error))
                if not may_pass or len(avoided) >= MAX_TRIES:
                    raise
            finally:
                if member in self._loads:
                    self._loads[member] -= 1
                self._wake(1)
            if not member.other.channel.lost:
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _place(self, on: End[T] | None, avoided: list[End[T]]) -> End[T]:
        while on not in (members := self.members):
            if self._trouble and not members:
                raise self._trouble
            # A second opinion does not queue. Lost work does, or it would swamp the survivors.
            doubted = [member for member in avoided if member in members]
            hosts = {self._hosts[member] for member in doubted}
            others = [member for member in members if member not in doubted]
            choice = (
                [each for each in others if self._hosts[each] not in hosts] or others or members
            )
            least = min(choice, key=lambda m: self._loads[m] / self._slots(m.cpus), default=None)
            if least and (doubted or self._loads[least] < self._slots(least.cpus)):
                on = least
                break
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        assert on
        self._loads[on] += 1
        return on

    def _wake(self, count: int) -> None:
        while count and self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                count -= 1

    async def recruit(self) -> None:
        try:
            while True:
                self._left.clear()
                is_settling = self._borrowed and not self._loads
                is_full = sum(worker.cpus for worker in self._borrowed) >= self._most_cpus
                if is_settling or is_full or (self._loads and self._failures >= MAX_TRIES):
                    await self._left.wait()
                elif self._trouble and not self._loads:
                    return
                else:
                    worker = await self._pool.borrow(lambda: not self._borrowed)
                    self._borrowed[worker] = asyncio.create_task(self._employ(worker))
        except Exception as error:
            self._trouble = error
        finally:
            self._wake(len(self._waiting))

    async def dismiss(self) -> None:
        await cancel_all([*self._borrowed.values()])
        for worker in self._borrowed:  # Those that were cancelled before they began.
            self._pool.give_back(worker, asyncio.sleep(0))
        await asyncio.gather(*(end.close() for end in self._hosts))

    async def _employ(self, worker: Worker) -> None:
        job = os.urandom(8).hex()
        member = End[T].on(worker.channel, job, self.shelf, self.scratch, worker.cpus)
        worker.channel.served[job] = self._desk(member)
        self._hosts[member] = worker.host
        try:
            await worker.node.call(Node.open, job, self._opener)
            self._loads[member], self._failures, self._trouble = 0, 0, None
            self._left.set()
            self._wake(len(self._waiting))
            await worker.gone.wait()
        except Exception as error:
            self._note(error)
        finally:
            self._loads.pop(member, None)
            del self._borrowed[worker]
            self._pool.give_back(worker, worker.node.call(Node.close, job))
            self._pool.notify()
            self._left.set()

    def _note(self, error: Exception) -> None:
        """A source that cannot be opened fails at once. One that others have open goes on."""
        self._failures += 1
        if self._loads:
            if not isinstance(error, Lost):
                self._failures = MAX_TRIES
                _log.warning("A worker could not join. %s", str(error).partition("\n")[0])
        elif self._failures >= MAX_TRIES or not _is_the_nodes(error):
            self._trouble = SandboxError(*error.args) if isinstance(error, Lost) else error


@contextlib.asynccontextmanager
async def open_crew[T](
    pool: Pool,
    opener: Opener[T],
    desk: Callable[[End[T]], object],
    slots: Callable[[int], int],
    most_cpus: float,
) -> AsyncIterator[Crew[T]]:
    with scratch_folder() as scratch:
        crew = Crew(pool, scratch, opener, desk, slots, most_cpus)
        recruiting = asyncio.create_task(crew.recruit())
        try:
            yield crew
        finally:
            await cancel_all([recruiting])
            await crew.dismiss()


def _is_the_nodes(error: Exception) -> bool:
    is_broken = isinstance(error, SandboxError) and not isinstance(error, BuildError)
    return is_broken or is_disk_full(error)
