"""Spares the oracle's tests where the very same ones have passed on the very same tree.

Each planted bug's solution gives back the untouched project, and bugs in one file are mostly
graded by the same tests. The solution still runs, and its work is still collected and applied.
"""

import asyncio
import functools
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from pathlib import Path

from harbor.models.task.config import VerifierEnvironmentMode
from harbor.models.task.task import Task

from boatyard import toolchains
from boatyard.quality.trial import Outcome
from boatyard.task.config import LINK, file_digests
from boatyard.task.reasons import Reason
from boatyard.toolchains.grader import GRADERS, packed_text

# These reach the tests only through what the grader puts in a run's name.
_OWN = ("instruction.md", "environment/task.patch", "tests/hidden.patch", "tests/spec.json")
# A step after the patch could build or install the bug where the tree does not show it.
_PATCHED_LAST = re.compile(
    r"\nCOPY (?:begin\.sh )?task\.patch /opt/boatyard/\nRUN (?:--mount=\S+ )*"
    r"sh /opt/boatyard/(begin|plant)\.sh\n\Z"
)
_PATCHERS = {"begin": "image/begin.sh", "plant": "python/image/plant.sh"}
_OTHER_IMAGES = ("environment/docker-compose.yaml", "tests/docker-compose.yaml", "tests/Dockerfile")
_MAX_PROJECTS, _MAX_RUNS = 64, 256


class Runs:
    """Those that passed, among tasks with one image and one grader."""

    def __init__(self) -> None:
        self._passed: dict[str, Outcome] = {}

    async def recall_or_run(
        self, trial: Callable[[Mapping[str, str]], Awaitable[list[Outcome]]]
    ) -> list[Outcome]:
        """`trial` takes the verifier's variables."""
        # A run that passes meanwhile is not why this grader wrote no reward.
        offered = dict(self._passed)
        [outcome] = await trial({"GRADER_SEEN": " ".join(["none", *offered])})
        if outcome.fault == Reason.NO_REWARD and (known := offered.get(outcome.run)):
            return [replace(known, notes=outcome.notes, is_recalled=True)]
        if outcome.run and outcome.rewards == {"reward": 1} and len(self._passed) < _MAX_RUNS:
            self._passed[outcome.run] = outcome
        return [outcome]


class Recall:
    def __init__(self) -> None:
        self._runs_in = functools.lru_cache(_MAX_PROJECTS)(lambda surroundings: Runs())

    async def runs_like(self, task: Task) -> Runs | None:
        surroundings = await asyncio.to_thread(_surroundings, task)
        return self._runs_in(surroundings) if surroundings else None


def _surroundings(task: Task) -> str | None:
    """A digest of all else that a run depends on.

    None unless both the bug and the solution can reach the tests through the tree alone.
    """
    config, dockerfile = task.config, task.paths.environment_dir / "Dockerfile"
    is_apart = config.verifier.environment_mode == VerifierEnvironmentMode.SEPARATE
    if not is_apart or config.steps or config.artifacts or not dockerfile.is_file():
        return None
    steps = dockerfile.read_text(errors="replace")
    last = _PATCHED_LAST.search(steps)
    if not last or "task.patch" in steps[: last.start()]:
        return None
    files = file_digests(task.task_dir)
    if (
        not _stock_files(last[1]).items() <= files.items()
        or any(name in files for name in _OTHER_IMAGES)
        or any(digest.startswith(LINK) for digest in files.values())
    ):
        return None
    shared = {n: d for n, d in files.items() if n not in _OWN and not n.startswith("solution/")}
    settings = config.model_dump_json(exclude={"task", "metadata"})
    return hashlib.sha256(json.dumps([settings, shared], sort_keys=True).encode()).hexdigest()


@functools.cache
def _stock_files(patcher: str) -> dict[str, str]:
    """The digests of this release's own grader, and of its script that applies task.patch."""
    script = Path(toolchains.__file__).parent / _PATCHERS[patcher]
    files = {
        f"environment/{script.name}": script.read_bytes(),
        "tests/test.sh": (GRADERS / "packed/test.sh").read_bytes(),
        "tests/grader.py": packed_text("pytest_patch"),
    }
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
