"""The usual way to screen and check tasks, with Docker. Each doubt is settled in its favour."""

import asyncio
import functools
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from sandbox_trials import DOCKER, offline_copy, run_trial


class Baseline:
    """Times are the machine's for one item: the workers' busy time, shared out between them."""

    def __init__(
        self, image: Path, scratch: Path, workers: int, suite_seconds: float, sound: set[str]
    ) -> None:
        self._scratch, self._workers, self._sound = scratch, workers, sound
        # A mutant that hangs is cut off early, so that it does not inflate the baseline.
        self._deadline = round(3 * suite_seconds + 2)
        built = subprocess.run(["docker", "build", "-q", image], capture_output=True, text=True)
        if built.returncode:
            sys.exit(f"Docker could not build the project: {built.stderr}")
        self._image = built.stdout.split()[-1]

    async def screen(self, patches: Sequence[bytes]) -> tuple[float, list[bool]]:
        """Also returns whether each patch was caught."""
        suite = f"timeout -s KILL {self._deadline} python3 -m pytest -q -rfE --tb=no"
        # Podman's Docker API loses the exit code of a container that removes itself.
        script = f"git apply || exit; {suite}; printf '\\n%s' $?"
        command = ["docker", "run", "--rm", "-i", "--network=none", self._image, "sh", "-c", script]

        async def one(patch: bytes) -> bool:
            done = await asyncio.to_thread(
                subprocess.run, command, input=patch, capture_output=True
            )
            if not done.stdout:
                sys.exit(f"The baseline did not run the suite: {done.stderr.decode()}")
            *lines, status = done.stdout.decode(errors="replace").splitlines()
            if status != "1":
                return status != "0"
            failed = [line.partition(" ")[2] for line in lines if line.startswith(("FAIL", "ERR"))]
            return any(line.startswith(tuple(self._sound)) for line in failed)

        return await self._timed([functools.partial(one, patch) for patch in patches])

    async def check(self, tasks: Sequence[Path]) -> float:
        """Each task is built from its own Dockerfile first, off the clock."""
        copies = [offline_copy(t, self._scratch / "docker" / t.name, DOCKER) for t in tasks]

        async def expect(task: Path, *agents: str) -> None:
            for agent in agents:
                outcome = await run_trial(task, DOCKER, agent)
                if outcome.error or outcome.rewards != {"reward": int(agent == "oracle")}:
                    sys.exit(f"{agent} on {task.name}, in stock Docker: {outcome}")

        for copy in copies:
            await expect(copy, "nop")
        jobs = [functools.partial(expect, copy, "oracle", "nop") for copy in copies]
        return (await self._timed(jobs))[0]

    async def _timed[T](self, jobs: Sequence[Callable[[], Awaitable[T]]]) -> tuple[float, list[T]]:
        turns, busy = asyncio.Semaphore(self._workers), []

        async def timed(job: Callable[[], Awaitable[T]]) -> T:
            async with turns:
                began = time.perf_counter()
                result = await job()
                busy.append(time.perf_counter() - began)
                return result

        results = await asyncio.gather(*map(timed, jobs))
        return sum(busy) / self._workers / len(jobs), results
