"""Runs a task with another solution in place of its own, to learn what its tests tell apart."""

import asyncio
import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harbor.models.trial.config import AgentConfig

from boatyard.quality.trial import Outcome, run_trial
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.unsound import Unsound
from boatyard.task.draft import Draft
from boatyard.task.reasons import Reason
from boatyard.task.shared_files import SharedFiles

SHORTCUT = "solution/shortcut.sh"
_MAX_SECONDS = 600


@contextlib.contextmanager
def written(context: Context, draft: Draft) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        draft.write(task := Path(folder, "task"), SharedFiles(Path(folder, "shared")))
        yield task


async def run_solution(context: Context, task: Path, of: Path) -> Outcome:
    """One trial of `task`, with the solution of the task `of`. Each must have a single step."""
    agent = AgentConfig(name="oracle", max_timeout_sec=_MAX_SECONDS)
    with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
        await asyncio.to_thread(_combine, task, of, copy := Path(folder, "task"))
        return (await run_trial(copy, agent, context.runtime, Path(folder)))[0]


async def try_shortcut(context: Context, draft: Draft) -> Draft:
    """Shows that the checks tell haste from care, and takes the hasty solution out of the draft.

    It must earn something, as a script that does nothing would also fall short.
    """
    files = dict(draft.files)
    if (shortcut := files.pop(SHORTCUT, None)) is None:
        raise Unsound(f"{SHORTCUT} is missing.")
    hasty = dataclasses.replace(draft, files={**files, "solution/solve.sh": shortcut})
    with written(context, hasty) as task:
        outcome = await run_solution(context, task, task)
    if outcome.fault:
        said = f"The trial of {SHORTCUT} gave no reward.\n{outcome.log or outcome.message}"
        raise Unsound(said, reason=outcome.fault)
    if (reward := outcome.rewards["reward"]) >= 1:
        said = f"{SHORTCUT} passes every check. Make the material and the tests catch it."
        raise Unsound(said, reason=Reason.WEAK_TESTS)
    if not reward:
        raise Unsound(f"{SHORTCUT} passes no check, and must pass at least one.\n{outcome.log}")
    return noting(dataclasses.replace(draft, files=files), shortcut_reward=round(reward, 3))


def _combine(task: Path, of: Path, copy: Path) -> None:
    def left_out(folder: str, _: list[str]) -> list[str]:
        return ["solution", ".git"] if Path(folder) == task else []

    shutil.copytree(task, copy, symlinks=True, ignore=left_out)
    copy.chmod(0o755)
    shutil.copytree(of / "solution", copy / "solution", symlinks=True)
