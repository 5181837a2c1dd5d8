"""Holds many sandboxes alive at once, or runs many trials in a row and looks for leftovers.

    python benchmarks/sandbox_scale.py alive 500
    python benchmarks/sandbox_scale.py row 5000

Give it a BOATYARD_CACHE that nothing else is using. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import contextlib
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harbor.environments.base import BaseEnvironment
from sandbox_trials import SANDBOX, create, run_trial, write_task

from boatyard.sandbox.keeper import cgroups, trees
from boatyard.sandbox.store import store_dir

LIMITS = {"memory_mb": 512, "cpus": 1, "storage_mb": 1024}
MB_EACH = 10


def family(pid: int) -> list[int]:
    """The process and all that descend from it."""
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [pid, *(found for child in children for found in family(child))]


def megabytes(path: str, field: str) -> float:
    lines = Path(path).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def memory_of_processes() -> float:
    return sum(megabytes(f"/proc/{pid}/smaps_rollup", "Pss") for pid in family(os.getpid()))


def memory_of_machine() -> float:
    """Includes the kernel's share: page tables, namespaces, mounts, cgroups and caches."""
    return -megabytes("/proc/meminfo", "MemFree")


async def alive(count: int, scratch: Path) -> bool:
    task = write_task(scratch / "task", **LIMITS)
    await run_trial(task, SANDBOX)
    processes, machine = memory_of_processes(), memory_of_machine()
    sandboxes = [create(task, SANDBOX) for _ in range(count)]

    async def start(number: int, sandbox: BaseEnvironment) -> None:
        await sandbox.start(force_build=False)
        await sandbox.exec(f"echo {number} >/mine")

    try:
        began = time.perf_counter()
        await asyncio.gather(*(start(*pair) for pair in enumerate(sandboxes)))
        seconds = time.perf_counter() - began
        answers = await asyncio.gather(*(sandbox.exec("cat /mine") for sandbox in sandboxes))
        processes = (memory_of_processes() - processes) / count
        machine = (memory_of_machine() - machine) / count
    finally:
        await asyncio.gather(*(sandbox.stop(delete=True) for sandbox in sandboxes))
    failures = sum(answer.stdout != f"{number}\n" for number, answer in enumerate(answers))
    print(f"{count} alive after {seconds:.1f} s, {failures} failures")
    print(f"each: {processes:.2f} MB in processes, {machine:.2f} MB of the machine's free memory")
    return not failures and max(processes, machine) < MB_EACH


@dataclass(frozen=True)
class Census:
    """Of this process, the keeper, and whatever else descends from it."""

    processes: int
    mounts: int
    descriptors: int
    cgroups: int
    disk_bytes: int


async def take_census(scratch: Path) -> Census:
    await asyncio.sleep(2)  # A sandbox's files are deleted after its trial returns.
    pids = family(os.getpid())
    parents = [Path(hierarchy.path) for hierarchy in cgroups.find_hierarchies()]
    ours = [f"boatyard-{keeper.name}-*" for keeper in store_dir().glob("running/*")]
    return Census(
        processes=len(pids),
        mounts=sum(Path(f"/proc/{pid}/mountinfo").read_text().count("\n") for pid in pids),
        descriptors=sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids),
        cgroups=sum(len(list(path.glob(pattern))) for path in parents for pattern in ours),
        disk_bytes=trees.disk_usage(str(store_dir())) + trees.disk_usage(str(scratch)),
    )


async def row(count: int, scratch: Path) -> bool:
    untidy = "{ setsid sleep 600 & } && head -c 100K /dev/zero >/litter"
    task = write_task(scratch / "task", untidy, **LIMITS)
    await run_trial(task, SANDBOX)
    before, memory = await take_census(scratch), memory_of_processes()
    outcomes = [await run_trial(task, SANDBOX) for _ in range(count)]
    after, grown = await take_census(scratch), memory_of_processes() - memory
    failures = [outcome for outcome in outcomes if not outcome.passed]
    times, tenth = [outcome.seconds * 1000 for outcome in outcomes], max(1, count // 10)
    first, last = statistics.median(times[:tenth]), statistics.median(times[-tenth:])
    print(f"{count} trials in {sum(times) / 1000:.0f} s, {len(failures)} failures", *failures[:1])
    print(f"median trial: {first:.0f} ms in the first tenth, {last:.0f} ms in the last")
    print(f"before: {before}\nafter:  {after}\nmemory grew by {grown:.1f} MB")
    return not failures and before == after


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["alive", "row"])
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    measure = alive if arguments.kind == "alive" else row
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(arguments.count, Path(folder))))
