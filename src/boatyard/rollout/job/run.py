"""The way into a rollout: checks what was asked for, and opens its folder."""

import asyncio
import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import JsonValue
from pydantic_core import to_json

from boatyard.cluster.pool import open_cluster
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.llm.completion import plain
from boatyard.llm.connection import check_model
from boatyard.llm.model import Model
from boatyard.rollout.breaker import TooManyFailuresError
from boatyard.rollout.job.attempts import FoundTask, Job
from boatyard.rollout.job.folder import open_folder
from boatyard.rollout.job.summary import Rollouts
from boatyard.rollout.setup import EPISODES_PER_CPU, MAX_WORKERS, RolloutSettings, Sampling
from boatyard.rollout.trials import check_setup
from boatyard.sandbox.scratch import plain_disk_errors
from boatyard.task.atomic import replace_text
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError, OutputError

MAX_ATTEMPTS = 10_000
_NOT_SAMPLING = ("model", "messages", "tools", "stream", "n")


def run_rollouts(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: Model | None = None,
    k: int = 1,
    sampling: Sampling | None = None,
    settings: RolloutSettings | None = None,
    resume: bool = False,
    skip_settled: bool = False,
    record: bool = True,
    progress: Callable[[int, int], None] | None = None,
    ray: str | None = None,
) -> Rollouts:
    """Makes `k` attempts at each task at or below `path`, and keeps them in `out`.

    `progress` is given the number of episodes done, and their total. `ray` is a cluster's address,
    or `local`. From a running event loop, call this through `asyncio.to_thread`.
    """
    started, target = time.monotonic(), Path(out).expanduser().absolute()
    settings, sampling = settings or RolloutSettings(), dict(sampling or {})
    _check(k, sampling)
    role: Literal["alone", "driver"] = "alone" if ray is None else "driver"
    trials = asyncio.run(check_setup(settings, model, on_policy=False, role=role))
    model = model if trials.wiring.needs_model else None
    notes = []
    if model and not trials.is_recorded:
        notes.append(_unrecorded(settings, sampling))
    elif model:
        check_model(model, sampling)
    tasks = _tasks(path, target)
    identity = _identity(model, sampling, settings)
    hint = "The episodes so far are kept. Free some space, then run again with --resume."
    with plain_disk_errors(target, hint), contextlib.ExitStack() as stack:
        cluster = None
        if ray is not None:
            cluster = stack.enter_context(open_cluster(ray, None, settings.runtime))
            usual = min(EPISODES_PER_CPU * sum(cluster.sizes), MAX_WORKERS)
            settings = dataclasses.replace(settings, workers=settings.workers or usual)
        folder = stack.enter_context(open_folder(target, identity, resume))
        job = Job(folder, tasks, model, k, sampling, settings)
        if skip_settled and (skipped := job.skip_settled()):
            notes.append(
                f"{skipped} tasks were skipped, as their earlier attempts all scored alike."
            )
        stopped = None
        try:
            asyncio.run(job.run(progress or (lambda *_: None), cluster))
        except TooManyFailuresError as error:
            stopped = str(error)
        summary = job.conclude(record, stopped, notes, started)
        replace_text(target / "summary.json", to_json(summary, indent=1).decode() + "\n")
    return summary


def _check(k: int, sampling: Sampling) -> None:
    if not 1 <= k <= MAX_ATTEMPTS:
        raise BoatyardError(f"-k must be from 1 to {MAX_ATTEMPTS}.")
    if named := [key for key in _NOT_SAMPLING if key in sampling]:
        raise BoatyardError(f"`{named[0]}` is not a sampling parameter.", "Leave it out.")


def _unrecorded(settings: RolloutSettings, sampling: Sampling) -> str:
    note = f"{settings.agent.name} calls its model itself here, not through the gateway"
    if sampling or settings.requests_per_minute:
        raise BoatyardError(
            f"{note}, so sampling settings and --requests-per-minute cannot reach it.",
            "Use its own --agent-option, and --starts-per-second.",
        )
    return f"{note}: it is given the key, --max-turns does not bind it, and no tokens are kept."


def _tasks(path: str | os.PathLike[str], out: Path) -> dict[str, FoundTask]:
    root, tasks = root_of(path), {}
    for task in find_tasks(path):
        if out.resolve().is_relative_to(task.resolve()):
            raise OutputError(f"--out is inside the task {task}.", "Name a folder outside it.")
        digest = ""
        with contextlib.suppress(BoatyardError, OSError):  # Running it will say what is wrong.
            digest = task_digest(task)
        name = task.resolve().name if task == root else task.relative_to(root).as_posix()
        tasks[plain(name)] = FoundTask(task.absolute(), digest)
    return tasks


def _identity(
    model: Model | None, sampling: Sampling, settings: RolloutSettings
) -> dict[str, JsonValue]:
    """What decides how well an episode goes. A server may move, and limits may change."""
    agent = dataclasses.asdict(settings.agent)
    given = {
        "agent": settings.player,
        **{key: agent[key] for key in ("options", "max_turns", "timeout_seconds")},
        "model": model and model.name,
        "reasoning_effort": model and model.reasoning_effort,
        "sampling": sampling,
        "judge": settings.judge and [settings.judge.model.name, settings.judge.weight],
    }
    identity: dict[str, JsonValue] = json.loads(json.dumps(given))
    return {key: value for key, value in identity.items() if value}
