"""Times trials and commands in the sandbox and in Harbor's stock Docker environment.

    boatyard generate pypi:toolz --limit 5 --out tasks
    python benchmarks/sandbox_speed.py tasks

The two take turns, so a slow spell of the machine falls on both. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from harbor.environments.base import BaseEnvironment
from harbor.models.trial.config import EnvironmentConfig
from sandbox_trials import DOCKER, SANDBOX, create, offline_copy, run_trial, write_task

from boatyard.sandbox.dockerfile import TRANSIENT_MARK

type Timer = Callable[[], Awaitable[float]]


async def time_trial(task: Path, environment: EnvironmentConfig) -> float:
    outcome = await run_trial(task, environment)
    if not outcome.passed:
        sys.exit(f"{task.name} did not pass: {outcome}")
    return outcome.seconds


async def time_command(environment: BaseEnvironment) -> float:
    began = time.perf_counter()
    result = await environment.exec("echo hello")
    seconds = time.perf_counter() - began
    if result.stdout != "hello\n":
        sys.exit(f"A command failed: {result}")
    return seconds


def trial_timers(task: Path, scratch: Path) -> list[Timer]:
    timers: list[Timer] = []
    for name, where in (("sandbox", SANDBOX), ("docker", DOCKER)):
        copy = offline_copy(task, scratch / name / task.name, where)
        if (dockerfile := copy / "environment/Dockerfile").exists():
            # No earlier run may have left the task's own layer in a cache.
            unique = f"{TRANSIENT_MARK}\nENV BENCHMARK={scratch.name}"
            dockerfile.write_text(dockerfile.read_text().replace(TRANSIENT_MARK, unique))
        timers.append(functools.partial(time_trial, copy, where))
    return timers


async def compare(name: str, target: int, turns: list[list[Timer]]) -> bool:
    """The first turn warms both up, and is not counted."""
    times = [[await timer() for timer in turn] for turn in turns][1:]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    ratios = [docker / sandbox for sandbox, docker in times]
    print(
        f"{name}: sandbox {ours * 1000:.1f} ms, Docker {theirs * 1000:.0f} ms: "
        f"1/{theirs / ours:.1f} (target 1/{target}; medians of {len(times)}; "
        f"single turns 1/{min(ratios):.1f} to 1/{max(ratios):.1f})",
        flush=True,
    )
    return theirs / ours >= target


async def compare_commands(task: Path, scratch: Path, turns: int) -> bool:
    environments = [
        create(offline_copy(task, scratch / name, where), where)
        for name, where in (("sandbox", SANDBOX), ("docker", DOCKER))
    ]
    try:
        for environment in environments:
            await environment.start(force_build=False)
        timers: list[Timer] = [functools.partial(time_command, each) for each in environments]
        return await compare("command", 20, [timers] * turns)
    finally:
        for environment in environments:
            await environment.stop(delete=False)


async def main(dataset: Path, scratch: Path) -> bool:
    tasks = sorted(path.parent for path in dataset.glob("*/task.toml"))
    if len(tasks) < 2:
        sys.exit(f"{dataset} must hold at least two tasks of one repository.")
    trivial = write_task(scratch / "trivial")
    generated = [trial_timers(task, scratch) for task in tasks]
    met = [
        await compare_commands(trivial, scratch / "commands", 51),
        await compare("trivial trial", 25, [trial_timers(trivial, scratch)] * 12),
        await compare("generated task, building its own layer", 6, generated),
        await compare("generated task, built", 6, [generated[0], *generated]),
    ]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="tasks that `boatyard generate` made")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(parser.parse_args().dataset, Path(folder))))
