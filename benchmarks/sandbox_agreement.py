"""Runs anyone's tasks in the sandbox and in Harbor's stock Docker environment, and compares.

    python benchmarks/sandbox_agreement.py harbor-cookbook --base-alias ubuntu:24.04=IMAGE

Both run the oracle and nop with no network. Docker knows no aliases: give IMAGE the other name
there with `docker tag`. Exits 1 if any rewards differ, or if a trial fails.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from sandbox_trials import DOCKER, SANDBOX, offline_copy, run_trial

from boatyard.sandbox.needs import unmet_need_of_task


async def agrees(task: Path, aliases: str | None, scratch: Path) -> bool:
    sandbox = SANDBOX.model_copy(update={"kwargs": {"base_alias": aliases or {}}})
    copies = [
        (offline_copy(task, scratch / name / task.name, where), where)
        for name, where in (("sandbox", sandbox), ("docker", DOCKER))
    ]
    same = True
    for agent in ("oracle", "nop"):
        ours, theirs = [await run_trial(copy, where, agent) for copy, where in copies]
        print(f"{task.name}, {agent}: sandbox {ours.rewards}, Docker {theirs.rewards}", flush=True)
        for error in filter(None, (ours.error, theirs.error)):
            print(f"  {error}")
        same &= ours.rewards == theirs.rewards and not ours.error and not theirs.error
    return same


async def main(folder: Path, aliases: str | None) -> bool:
    results = []
    for task in sorted(path.parent for path in folder.rglob("task.toml")):
        if need := unmet_need_of_task(task):
            print(f"{task.name}: left out, as it needs {need}")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            results.append(await agrees(task, aliases, Path(scratch)))
    print(f"{sum(results)} of {len(results)} tasks agree")
    return bool(results) and all(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="any folder with tasks below it")
    parser.add_argument("--base-alias", help="NAME=OTHER, separated by commas")
    arguments = parser.parse_args()
    sys.exit(not asyncio.run(main(arguments.folder, arguments.base_alias)))
