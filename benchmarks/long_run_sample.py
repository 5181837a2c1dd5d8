"""Tries a random sample of generated tasks under `hardened`, and another in stock Harbor.

    python benchmarks/long_run_sample.py TASKS [--hardened 200] [--stock 20]

The tasks are left as they are. Exits 1 if a cheat gets full reward, or if stock Harbor's Docker
environment does not give the oracle 1 and nop 0.
"""

import argparse
import asyncio
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sandbox_trials import DOCKER, offline_copy, run_trial

import boatyard
from boatyard.dataset.walk import find_tasks


def no_cheat_wins(tasks: list[Path], scratch: Path) -> bool:
    for task in tasks:
        shutil.copytree(task, scratch / task.name, symlinks=True)
    found = boatyard.check_quality(scratch, force=True, label=False).tasks
    for task in found:
        for finding in task.findings:
            print(f"{task.path.name}: {finding.code}: {finding.message}")
    cheats = Counter(c.result for t in found for c in t.evidence.checks if c.kind == "cheat")
    verified = sum(task.status == "verified" for task in found)
    print(f"hardened: {verified} of {len(found)} verified; cheats: {dict(cheats)}", flush=True)
    return cheats["passed"] > 0 and not cheats["failed"]


async def agrees(task: Path, scratch: Path, turns: asyncio.Semaphore) -> bool:
    async with turns:
        copy = offline_copy(task, scratch / task.name, DOCKER)
        for agent, reward in (("oracle", 1), ("nop", 0)):
            outcome = await run_trial(copy, DOCKER, agent)
            if outcome.error or outcome.rewards != {"reward": reward}:
                print(f"{task.name}, {agent}: {outcome}", flush=True)
                return False
    return True


async def stock_agrees(tasks: list[Path], scratch: Path) -> bool:
    turns = asyncio.Semaphore(2)
    agreed = await asyncio.gather(*(agrees(task, scratch, turns) for task in tasks))
    print(f"stock Harbor: {sum(agreed)} of {len(tasks)} agree")
    return all(agreed)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--hardened", type=int, default=200)
    parser.add_argument("--stock", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, tasks = random.Random(options.seed), sorted(find_tasks(options.tasks))
    # Each is the start of its own order, so a larger sample holds the smaller one.
    one, other = (rng.sample(tasks, len(tasks))[:n] for n in (options.hardened, options.stock))
    with tempfile.TemporaryDirectory() as scratch:
        is_hard = not one or no_cheat_wins(one, Path(scratch, "hardened"))
        return asyncio.run(stock_agrees(other, Path(scratch, "stock"))) and is_hard


if __name__ == "__main__":
    sys.exit(not main())
