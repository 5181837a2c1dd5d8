"""Runs a fork bomb, a memory hog, a disk filler and endless output beside honest trials.

    python benchmarks/sandbox_hogs.py

Only the sandbox's limits bound these hogs, so it refuses to run where processes have none.
Exits 1 unless every hog's trial ends without a reward, and every honest trial passes.
"""

import asyncio
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from sandbox_scale import megabytes, take_census
from sandbox_trials import SANDBOX, create, run_trial, write_task

from boatyard.sandbox import cache_dir
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.probe import probe
from boatyard.sandbox.shortfalls import limits_not_held

SECONDS = 10
LIMITS = {"memory_mb": 256, "storage_mb": 256, "cpus": 1}
HOGS = {
    "fork bomb": "perl -e 'fork while 1'",
    "memory hog": "perl -e 'push @kept, q(x) x 1e6 while 1'",
    "disk filler": "while ((++n)); do head -c 8M /dev/zero >/fill$n; done",
    # The oracle sends its output to a file.
    "endless output to a log": "yes",
}


async def trial_of(name: str, scratch: Path) -> bool:
    outcome = await run_trial(write_task(scratch / name, HOGS[name], SECONDS, **LIMITS), SANDBOX)
    error = outcome.error.partition("\n")[0]
    print(f"{name}: over in {outcome.seconds:.1f} s, rewards {outcome.rewards}. {error}")
    return not (outcome.rewards or {}).get("reward")


async def endless_command(scratch: Path) -> bool:
    sandbox = create(write_task(scratch / "command", **LIMITS), SANDBOX)
    await sandbox.start(force_build=False)
    try:
        result = await sandbox.exec(f"timeout {SECONDS} yes")
    finally:
        await sandbox.stop(delete=True)
    output = result.stdout or ""
    print(f"endless output to Harbor: {len(output) >> 20} MB kept, ending {output[-22:]!r}")
    return "output cut" in output[-22:]


async def least_free(done: asyncio.Future[list[bool]]) -> None:
    samples = []
    while not done.done():
        disk = shutil.disk_usage(cache_dir()).free / 2**20
        samples.append((megabytes("/proc/meminfo", "MemAvailable"), disk))
        await asyncio.sleep(0.02)
    memory, disk = (series[0] - min(series) for series in zip(*samples, strict=True))
    print(f"at worst, the machine lost {memory:.0f} MB of memory and {disk:.0f} MB of disk")


async def main(scratch: Path) -> bool:
    if "pids" in limits_not_held(Spec([]), await probe()):
        sys.exit("Nothing would hold a fork bomb here. See `boatyard doctor`.")
    honest = write_task(scratch / "honest/task")
    alone = [await run_trial(honest, SANDBOX) for _ in range(21)][1:]
    before, began = await take_census(scratch / "honest"), time.perf_counter()
    hogs = asyncio.gather(endless_command(scratch), *(trial_of(name, scratch) for name in HOGS))
    watching = asyncio.create_task(least_free(hogs))
    beside = []
    while not hogs.done():
        beside.append(await run_trial(honest, SANDBOX))
    await watching
    passed = sum(outcome.passed for outcome in beside)
    usual, slowed = (statistics.median(o.seconds for o in run) * 1000 for run in (alone, beside))
    print(
        f"honest trials in those {time.perf_counter() - began:.0f} s: {passed} of {len(beside)} "
        f"passed, median {slowed:.0f} ms against {usual:.0f} ms alone"
    )
    after = await take_census(scratch / "honest")
    print("nothing was left behind" if before == after else f"before: {before}\nafter:  {after}")
    return all(hogs.result()) and passed == len(beside) and before == after


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(Path(folder))))
