"""However a sandbox ends, nothing of it remains."""

import asyncio
import os
import signal
from pathlib import Path

import pytest

from boatyard.sandbox import Runtime, link
from boatyard.sandbox.keeper import cgroups, trees
from boatyard.sandbox.probe import probe
from boatyard.task.errors import SandboxError
from sandbox.driver import (
    BASE,
    PUBLIC,
    descendants,
    eventually,
    is_running,
    long_sleep,
    make_task,
    name_of,
    own_cache,
    python,
    reward,
    run_trial,
    started,
    write,
)

HOLD = """
import sys, time
from pathlib import Path
from sandbox.driver import PUBLIC, started
with started(Path(sys.argv[1]), network=PUBLIC, memory_mb=256) as box:
    box.out(f"echo data >/file; setsid sleep {sys.argv[2]} &")
    print("ready", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def store(tmp_path):
    with own_cache(tmp_path) as store:
        yield store


def folders(store: Path) -> list[str]:
    return [path.name for path in store.glob("running/*/boatyard-*")]


def descriptors() -> int:
    return len(list(Path("/proc/self/fd").iterdir()))


def groups(name: str) -> list[Path]:
    paths = (Path(hierarchy.path, name) for hierarchy in cgroups.find_hierarchies())
    return list(filter(Path.exists, paths))


def test_stopping(store, tmp_path):
    marker = long_sleep()
    with started(tmp_path, network=PUBLIC) as box:
        box.out(f"setsid sleep {marker} & mkdir -m 0 /shut; chown 99 /shut")
        box.out("perl -e 'mkdir q(d) and chdir q(d) for 1..1500'")
        eventually(lambda: is_running(marker))
        (name,) = folders(store)
    assert not is_running(marker)
    eventually(lambda: folders(store) == groups(name) == [])
    assert name not in Path("/proc/self/mountinfo").read_text()
    eventually(lambda: "slirp4netns" not in map(name_of, descendants(os.getpid())))


def test_a_time_out_kills_the_command_and_no_other(tmp_path):
    server, command = long_sleep(), long_sleep()
    with started(tmp_path) as box:
        box.out(f"sleep {server} &")
        with pytest.raises(RuntimeError, match="timed out"):
            box.run(f"trap '' TERM; sleep {command} | cat", timeout_sec=1)
        eventually(lambda: not is_running(command))
        assert is_running(server)


def test_cancelling_at_any_moment(store, tmp_path):
    async def work(folder: Path) -> None:
        async with Runtime("sandbox").open(folder) as environment:
            await environment.exec("sleep 600")

    async def cancel_each() -> None:
        for step in range(40):
            dockerfile = BASE + f"# This task only.\nRUN echo {step % 8} >/step\n"
            task = asyncio.create_task(work(write(tmp_path / "task", {"Dockerfile": dockerfile})))
            await asyncio.sleep(step * 0.002)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    asyncio.run(probe())
    before = descriptors()
    asyncio.run(cancel_each())
    eventually(lambda: not folders(store))
    eventually(lambda: "init" not in map(name_of, descendants(os.getpid())))
    assert descriptors() == before


def test_killing_the_parent(store, tmp_path):
    marker = long_sleep()
    with python(HOLD, tmp_path, marker) as parent:
        assert parent.stdout.readline() == "ready\n"
        family, (name,) = descendants(parent.pid), folders(store)
        parent.kill()
    eventually(lambda: not any(map(_is_alive, family)))
    assert (is_running(marker), folders(store), groups(name)) == (False, [], [])


def test_the_next_run_clears_what_a_killed_keeper_left(store, tmp_path):
    marker = long_sleep()
    with python(HOLD, tmp_path, marker) as parent:
        assert parent.stdout.readline() == "ready\n"
        family, (name,) = descendants(parent.pid), folders(store)
        os.kill(next(pid for pid in family if name_of(pid) == "boatyard-keeper"), signal.SIGKILL)
        parent.kill()
    eventually(lambda: not any(map(_is_alive, family)))
    assert folders(store) == [name]
    link.shut_down()
    asyncio.run(probe())
    eventually(lambda: not folders(store))
    assert groups(name) == []


def test_a_killed_keeper_is_reported_and_replaced(store, tmp_path):
    with started(tmp_path) as box:
        for pid in descendants(os.getpid()):
            if name_of(pid) == "boatyard-keeper":
                os.kill(pid, signal.SIGKILL)
        with pytest.raises(SandboxError, match="keeper process was killed"):
            box.run("sleep 30")
    with started(tmp_path) as box:
        assert box.out("echo again") == "again"


def test_a_killed_init_is_reported(store, tmp_path):
    async def kill_it() -> None:
        await asyncio.sleep(0.1)
        (init,) = (pid for pid in descendants(keeper) if name_of(pid) == "init")
        os.kill(init, signal.SIGKILL)

    async def both() -> None:
        await asyncio.gather(box.environment.exec("sleep 600"), kill_it())

    with started(tmp_path) as box, pytest.raises(SandboxError, match="it was killed"):
        keeper = link._keepers[store].process.pid
        box.wait(both())


def test_trials_in_a_row(store, tmp_path):
    task = make_task(tmp_path / "task", "sleep 600 & touch /done", "[ -e /done ]")

    async def counts_after(trials: int) -> tuple[int, int]:
        for _ in range(trials):
            assert reward(await run_trial(task)) == 1
        eventually(lambda: not folders(store))
        return descriptors(), trees.disk_usage(str(store))

    async def compare() -> None:
        assert await counts_after(2) == await counts_after(20)

    asyncio.run(compare())


def test_many_at_once(store, tmp_path):
    folder = write(tmp_path / "task", {"Dockerfile": BASE})

    async def one(number: int, everyone: asyncio.Barrier) -> str:
        async with Runtime("sandbox").open(folder) as environment:
            await environment.exec(f"echo {number} >/mine")
            await everyone.wait()
            return (await environment.exec("cat /mine")).stdout

    async def all_of_them() -> list[str]:
        everyone = asyncio.Barrier(100)
        return await asyncio.gather(*(one(number, everyone) for number in range(100)))

    assert asyncio.run(all_of_them()) == [f"{number}\n" for number in range(100)]
    eventually(lambda: not folders(store))


def _is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
