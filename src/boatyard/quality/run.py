"""Checks every task in a folder, labels each, and repairs those that need it."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

from boatyard.author import Authoring
from boatyard.cluster.pool import open_cluster
from boatyard.dataset.relabel import refresh_manifests
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.dataset.workers import side_by_side, worker_count
from boatyard.llm.completion import ModelError
from boatyard.quality.bench import Profile, Standard
from boatyard.quality.docket import STRENGTH, Docket
from boatyard.quality.inspector import Inspector, LocalInspector, tasks_at_once
from boatyard.quality.replies_folder import forget, replies_folder
from boatyard.quality.results import Quality, TaskQuality, shared_weakness
from boatyard.sandbox import Runtime
from boatyard.sandbox.scratch import plain_disk_errors, scratch_folder
from boatyard.task.errors import BoatyardError
from boatyard.task.usage import Usage

__all__ = ["Quality", "TaskQuality", "check_quality", "standard_for"]

MAX_REPEATS = 100
MAX_ROLLOUTS = 16


def check_quality(
    path: str | os.PathLike[str],
    *,
    profile: Profile = "hardened",
    label: bool = True,
    force: bool = False,
    repeats: int = 3,
    full_reward: float = 1.0,
    pass_env: Collection[str] = (),
    workers: int | None = None,
    runtime: Runtime | None = None,
    progress: Callable[[int, int], None] | None = None,
    repair: bool = False,
    rollouts: int = 2,
    authoring: Authoring | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    ray: str | None = None,
) -> Quality:
    """Runs each task at or below `path`, unless its label still holds and `force` is false.

    `reviewed` and `repair` use `authoring`'s model, whose replies are kept in `run_dir`.
    `progress` is given the number of tasks done, and their total. `ray` is a cluster's address, or
    `local`. From a running event loop, call this through `asyncio.to_thread`.
    """
    started, chosen = time.monotonic(), runtime or Runtime()
    width = worker_count(workers if ray is None else None)
    standard = standard_for(profile, repeats, full_reward, rollouts)
    authoring = _resolved(authoring or Authoring(), is_needed=repair or profile == "reviewed")
    if authoring and ray is not None:
        from boatyard.author.remote import for_cluster

        for_cluster(authoring)
    tasks, report = find_tasks(path), progress or (lambda *_: None)
    done: dict[Path, TaskQuality] = {}
    waiting = iter(tasks)

    async def work_on_all(docket: Docket, replies: Path | None) -> Usage | None:
        async with contextlib.AsyncExitStack() as stack:
            caller = None
            if authoring and replies:
                from boatyard.author import open_caller

                caller = await stack.enter_async_context(open_caller(authoring, replies, chosen))
            inspector: Inspector
            if cluster:
                from boatyard.quality.remote import open_inspector

                opening = open_inspector(cluster, standard, pass_env, caller, len(tasks))
                inspector = await stack.enter_async_context(opening)
            else:
                inspector = LocalInspector(
                    standard, chosen, docket.scratch, width, pass_env, caller
                )

            async def work() -> None:
                for task in waiting:
                    done[task] = await docket.decide(task, inspector)
                    report(len(done), len(tasks))

            sizes = cluster.sizes if cluster else [width]
            await side_by_side(work, sum(tasks_at_once(size, bool(caller)) for size in sizes))
            return caller.spent if caller else None

    report(0, len(tasks))
    hint = "The labels so far are kept. Free some space, then run again."
    with plain_disk_errors(Path(path), hint), contextlib.ExitStack() as stack:
        docket = Docket(standard, stack.enter_context(scratch_folder()), label, force, repair)
        cluster = None if ray is None else stack.enter_context(open_cluster(ray, workers, chosen))
        own = (
            stack.enter_context(replies_folder(root_of(path)))
            if authoring and not run_dir
            else None
        )
        try:
            spend = asyncio.run(
                work_on_all(docket, Path(run_dir).expanduser().absolute() if run_dir else own)
            )
        finally:
            stale = refresh_manifests(docket.labelled)
        if isinstance(docket.stop, ModelError):
            raise docket.stop
        if own and label and not (docket.stop or docket.unwritten):
            forget(own)
    results = tuple(done[task] for task in tasks)
    notes = (*shared_weakness(results), *stale, *_left_undone(docket))
    return Quality(results, notes, round(time.monotonic() - started, 1), spend)


def standard_for(
    profile: Profile, repeats: int = 3, full_reward: float = 1.0, rollouts: int = 2
) -> Standard:
    if profile not in STRENGTH:
        known = "Use `controls`, `hardened` or `reviewed`."
        raise BoatyardError(f"There is no profile {profile!r}.", known)
    if not 1 <= repeats <= MAX_REPEATS:
        raise BoatyardError(f"--repeats must be from 1 to {MAX_REPEATS}.")
    if not 0 < full_reward < math.inf:
        raise BoatyardError("--full-reward must be a number above 0.")
    if not 0 <= rollouts <= MAX_ROLLOUTS:
        raise BoatyardError(f"--rollouts must be from 0 to {MAX_ROLLOUTS}.")
    return Standard(profile, repeats, full_reward, rollouts)


def _resolved(authoring: Authoring, *, is_needed: bool) -> Authoring | None:
    if authoring.model and not is_needed:
        raise BoatyardError(
            "These checks ask no model.", "Add `--profile reviewed` or `--repair`, or drop --model."
        )
    return authoring.resolve() if is_needed else None


def _left_undone(docket: Docket) -> list[str]:
    notes, unwritten = [], docket.unwritten
    if unwritten:
        notes.append(f"{len(unwritten)} labels were not written, such as {unwritten[0]}")
    if docket.stop:
        notes.append(f"{docket.stop.cause} Raise --max-spend-usd, and run again to go on.")
    return notes
