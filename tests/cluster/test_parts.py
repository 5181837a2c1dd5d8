"""What a cluster is made of, each part alone. test_ray.py has the whole."""

import asyncio
import os
import random

import pytest

from boatyard import BoatyardError
from boatyard.cluster import shelf
from boatyard.cluster.channel import Channel, Lost, Remote
from boatyard.cluster.connection import connected
from boatyard.cluster.end import End
from boatyard.cluster.pool import worker_sizes
from boatyard.cluster.shelf import Shelf, entries_of
from boatyard.engine.remote.memory import Copy, Ledger
from projects import write


def joined(sent=None):
    loop, sent = asyncio.get_running_loop(), [] if sent is None else sent
    near = Channel(lambda message: far.receive(message), loop)
    far = Channel(lambda message: (sent.append(message), near.receive(message)), loop)
    return near, far


class Odd(Exception):
    def __init__(self, one, other):
        super().__init__(f"{one} and {other}")


class Clerk:
    async def add(self, one, other=1):
        return one + other

    async def fail(self, is_odd):
        raise Odd(1, 2) if is_odd else BoatyardError("No.", "Ask again.")

    async def wait(self):
        self.is_waiting = True
        try:
            await asyncio.Future()
        finally:
            self.is_waiting = False


def test_results_errors_and_cancellation_cross_a_channel():
    async def talk():
        near, far = joined()
        clerk = far.served["clerk"] = Clerk()
        remote = Remote(near, "clerk")
        assert await remote.call(Clerk.add, 2, other=3) == 5
        with pytest.raises(BoatyardError) as raised:
            await remote.call(Clerk.fail, False)
        assert (raised.value.cause, raised.value.next_step) == ("No.", "Ask again.")
        with pytest.raises(RuntimeError, match="Odd: 1 and 2"):
            await remote.call(Clerk.fail, True)

        waiting = asyncio.create_task(remote.call(Clerk.wait))
        await remote.call(Clerk.add, 0), await remote.call(Clerk.add, 0)
        assert clerk.is_waiting
        waiting.cancel()
        await remote.call(Clerk.add, 0), await remote.call(Clerk.add, 0)
        assert not clerk.is_waiting

        waiting = asyncio.create_task(remote.call(Clerk.wait))
        await remote.call(Clerk.add, 0)
        near.lose(Lost("Gone."))
        for call in (waiting, remote.call(Clerk.add, 0)):
            with pytest.raises(Lost):
                await call

    asyncio.run(talk())


def described(root):
    def content(path):
        return path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()

    return {name: (path.lstat().st_mode, content(path)) for name, path in entries_of(root)}


@pytest.mark.parametrize("seed", range(4))
def test_a_folder_arrives_whole_and_a_large_file_travels_once(tmp_path, seed):
    rng, sent, lasts = random.Random(seed), [], seed % 2 == 0
    names = ["a b", "é", "-x", "deep/" * 30 + "file", os.fsdecode(b"\xff"), "tests/test.sh"]
    files = {name: rng.randbytes(rng.choice([0, 9, 70_000])) for name in names}
    folder = write(tmp_path / "task", files | {"environment/big": rng.randbytes(5 << 20)})
    for name in (*names, "environment/big"):
        (folder / name).chmod(rng.choice([0o444, 0o644, 0o755, 0o777]))
    (folder / "empty").mkdir()
    (folder / "outward").symlink_to("/etc/passwd")

    async def send():
        ends = []
        for channel, side in zip(joined(sent), ("near", "far"), strict=True):
            (scratch := tmp_path / side).mkdir()
            ends.append(End.on(channel, "job", Shelf(scratch), scratch, 1))
        for copy in ("one", "two"):
            await ends[0].take(ends[1].shelf.pack(folder, lasts=lasts), tmp_path / copy)

    asyncio.run(send())
    assert described(tmp_path / "one") == described(tmp_path / "two") == described(folder)
    assert sum(len(body) for *_, body in sent) // (5 << 20) == (1 if lasts else 2)
    assert list((tmp_path / "far").iterdir()) == []


def test_a_worker_keeps_only_the_large_files_that_it_used_last(tmp_path, monkeypatch):
    size = 300_000
    monkeypatch.setattr(shelf, "_MAX_KEPT", 2 * size)
    tasks = [write(tmp_path / str(n), {"big": bytes([n]) * size}) for n in range(6)]

    async def send():
        ends = []
        for channel, side in zip(joined(), ("near", "far"), strict=True):
            (scratch := tmp_path / side).mkdir()
            ends.append(End.on(channel, "job", Shelf(scratch), scratch, 1))
        near, far = ends
        held = await near.fetch(far.shelf.offer(tasks[0] / "big"))
        copies = await asyncio.gather(
            *(near.unpack(far.shelf.pack(t), tmp_path / f"c{n}") for n, t in enumerate(tasks * 3))
        )
        assert list(map(described, copies)) == list(map(described, tasks * 3))
        assert held.read_bytes() == bytes(size)

    asyncio.run(send())
    assert len(list((tmp_path / "near").iterdir())) == 3


@pytest.mark.parametrize("seed", range(20))
def test_workers_fit_the_nodes_and_add_up(seed):
    rng = random.Random(seed)
    nodes = [0, *(rng.randrange(1, 70) for _ in range(rng.randrange(1, 6)))]
    for asked in (1, sum(nodes), 3 * sum(nodes)):
        sizes = worker_sizes(nodes, asked)
        assert sum(sizes) == asked
        assert 1 <= min(sizes) <= max(sizes) <= min(4, max(nodes))
    assert worker_sizes([0, 6, 1], 7) == (3, 3, 1)


def test_two_workers_that_find_out_the_same_thing_keep_one_answer():
    journal = {"pin": "a"}
    ledger = Ledger(journal)
    one, other = Copy(ledger.swap), Copy(ledger.swap)
    for copy in (one, other):
        copy.learn(ledger.since(0))
    one["plan"], other["plan"] = "first", "second"
    assert one == other == journal == {"pin": "a", "plan": "first"}
    told = len(ledger.changed)
    one["plan"] = "revised"
    del one["pin"]
    other.learn(ledger.since(told))
    assert one == other == journal == {"plan": "revised"}


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("", "is no address"),
        ("head", "is no address"),
        ("127.0.0.1:port", "is no address"),
        ("http://127.0.0.1:8265", "dashboard"),
    ],
)
def test_a_mistyped_address_is_refused_at_once(address, said):
    with pytest.raises(BoatyardError, match=said), connected(address, None):
        pass
