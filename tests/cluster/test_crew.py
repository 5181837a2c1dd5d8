"""The pool and its crews, with real nodes in this process in place of Ray's actors."""

import asyncio
import contextlib
import math
import sys
from collections import Counter

import pytest

from boatyard import BoatyardError, Source
from boatyard.cluster import crew as crews
from boatyard.cluster import node, pool
from boatyard.cluster.channel import Channel, Lost, Remote
from boatyard.cluster.crew import MAX_TRIES, open_crew
from boatyard.cluster.pool import Cluster, ClusterError, Worker
from boatyard.engine.order import Order
from boatyard.engine.remote.site import open_remote_site
from boatyard.sandbox import Runtime
from boatyard.task.errors import SandboxError
from projects import write


class Anywhere(Runtime):
    async def resolve(self, task_dir=None):
        return self


class Nowhere(Runtime):
    async def resolve(self, task_dir=None):
        raise PermissionError("No entry.")


@pytest.fixture(autouse=True)
def workers(monkeypatch, tmp_path):
    """By channel. Those after the first `most` never start."""

    class Workers(dict):
        most = math.inf

        def kill(self, channel):
            channel.lose(Lost("A worker died."))
            self[channel].gone.set()

    @contextlib.asynccontextmanager
    async def started(cpus):
        if len(found) >= found.most:
            await asyncio.Future()
        loop = asyncio.get_running_loop()
        near = Channel(lambda message: far.receive(message), loop)
        far = Channel(near.receive, loop)
        far.served[""] = node.Node(far, cpus)
        found[near] = Worker(cpus, near)
        yield found[near]

    found = Workers()
    monkeypatch.setattr(pool, "_started", started)
    monkeypatch.setattr(crews, "_PAUSE_SECONDS", 0)
    monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path / "cache"))
    return found


def open_nothing(end):
    return contextlib.nullcontext()


def crew_of(hands, opener=open_nothing):
    return open_crew(hands, opener, lambda _: None, lambda cpus: cpus, math.inf)


def played(script, sizes, runtime=None):
    async def play():
        async with asyncio.timeout(20), Cluster(sizes, runtime or Anywhere()).pool() as hands:
            return await script(hands)

    return asyncio.run(play())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


async def whose(member):
    return member.other.channel


def test_lost_work_is_done_once_and_waits_for_a_free_slot(workers):
    workers.most, busy, seen, go = 4, Counter(), [], asyncio.Event()

    async def work(member):
        channel = member.other.channel
        busy[channel] += 1
        seen.append(busy[channel])
        await go.wait()
        await asyncio.sleep(0)
        busy[channel] -= 1
        if channel.lost:
            raise channel.lost
        return channel

    async def script(hands):
        async with crew_of(hands) as crew:
            await until(lambda: len(crew.members) == 4)
            jobs = asyncio.gather(*(crew.run(work) for _ in range(20)))
            await until(lambda: busy.total() == 8)
            for channel in list(workers)[1:]:
                workers.kill(channel)
            go.set()
            return await jobs

    assert played(script, (2, 2, 2, 2)) == [next(iter(workers))] * 20
    assert max(seen) == 2


def test_work_that_kills_the_only_worker_costs_only_itself(workers):
    async def kill(member):
        workers.kill(member.other.channel)
        raise member.other.channel.lost

    async def script(hands):
        async with crew_of(hands) as crew:
            with pytest.raises(Lost):
                await crew.run(kill)
            assert not (await crew.run(whose)).lost

    played(script, (1,))
    assert len(workers) == MAX_TRIES + 1


def open_fatally(end):
    raise Lost("A worker died.")


def test_a_job_that_cannot_be_opened_is_not_laid_to_a_piece_of_work():
    async def script(hands):
        async with crew_of(hands, open_fatally) as crew:
            with pytest.raises(SandboxError, match="died") as raised:
                await crew.run(whose)
        assert not isinstance(raised.value, Lost)
        async with crew_of(hands) as crew:
            assert await crew.run(whose)

    played(script, (1,))


def test_a_broken_sandbox_is_tried_once_more_on_another_node(workers, monkeypatch):
    hosts, tried = iter("aaab"), []
    monkeypatch.setattr(node.socket, "gethostname", lambda: next(hosts))

    async def fail(member):
        tried.append(workers[member.other.channel].host[0])
        raise SandboxError("Broken.")

    async def script(hands):
        async with crew_of(hands) as crew:
            await until(lambda: len(crew.members) == 4)
            with pytest.raises(SandboxError, match="Broken"):
                await crew.run(fail)

    played(script, (1, 1, 1, 1))
    assert sorted(tried) == ["a", "b"]


def test_each_job_gets_a_worker_before_any_gets_two_and_all_come_back():
    async def script(hands):
        for _ in range(2):
            async with crew_of(hands) as one, crew_of(hands) as other:
                assert await one.run(whose) is not await other.run(whose)
        async with crew_of(hands) as crew:
            await until(lambda: len(crew.members) == 2)

    played(script, (1, 1))


def test_any_error_of_a_node_is_said_at_once():
    with pytest.raises(ClusterError, match=r"No node can do the work.*No entry"):
        played(lambda hands: hands.borrow(lambda: True), (1, 1), Nowhere())


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_worker_whose_work_exits_does_not_seem_alive():
    mailbox = node.Mailbox(1)
    Channel(lambda message: mailbox.post([message]), None).ask("", sys.exit, (), {})
    mailbox._thread.join()
    with pytest.raises(RuntimeError, match=r"sys\.exit"):
        mailbox.collect()


def test_a_workers_error_names_the_path_that_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "home", {"seeds.jsonl": "{"}))
    monkeypatch.setattr(Remote, "wait", lambda *_: None)  # Here both ends share one loop.
    order = Order.of(Source("./seeds.jsonl"), None, False, is_remote=True)

    async def script(hands):
        async with open_remote_site(order, hands, {}, print, None):
            pass

    with pytest.raises(BoatyardError, match=r"\./seeds\.jsonl") as raised:
        played(script, (1,))
    assert "luggage" not in str(raised.value)
