"""The one rollout core: it gives an episode for every attempt, whatever goes wrong in it."""

import asyncio
import contextlib
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boatyard.cluster.pool import Cluster
from boatyard.dataset.workers import cancel_all, worker_count
from boatyard.llm.completion import plain
from boatyard.llm.connection import connect
from boatyard.llm.model import Model
from boatyard.llm.pacing import Pace, back_off
from boatyard.rollout import rubric
from boatyard.rollout.breaker import Breaker
from boatyard.rollout.episode import Episode
from boatyard.rollout.failures import Failure
from boatyard.rollout.gateway.upstream import Upstream
from boatyard.rollout.play import Tokens
from boatyard.rollout.remote import open_remote_stage
from boatyard.rollout.setup import RolloutSettings, Sampling
from boatyard.rollout.stage import Stage, open_stage
from boatyard.rollout.trials import check_setup
from boatyard.sandbox.scratch import require_space, scratch_folder
from boatyard.task.usage import Usage


@dataclass(frozen=True)
class _Parts:
    stage: Stage
    upstream: Upstream | None
    judge: Upstream | None
    folder: Path
    keeps_trials: bool
    on_trial_end: Callable[[str], None]


class Runner:
    """Safe to call from many tasks of one event loop. See `open_runner`."""

    def __init__(self, settings: RolloutSettings, parts: _Parts) -> None:
        self._settings, self._parts = settings, parts
        self._places = asyncio.Semaphore(settings.at_once)
        self._pace = Pace(settings.starts_per_second)
        self._breaker = Breaker(settings.policy.max_failure_rate, settings.at_once)

    async def run_batch(
        self, tasks: Sequence[Path], sampling: Sampling | None = None, names: Sequence[str] = ()
    ) -> list[Episode]:
        """An episode for each, in order. If the run must stop, no sandbox is left running."""
        named = zip(tasks, names or [""] * len(tasks), strict=True)
        jobs = [asyncio.create_task(self.run(task, sampling, name)) for task, name in named]
        try:
            return list(await asyncio.gather(*jobs))
        finally:
            await cancel_all(jobs)

    async def run(self, task: Path, sampling: Sampling | None = None, name: str = "") -> Episode:
        """Raises only if the whole run must stop: too many failures, a model that cannot be
        reached at all, or a full disk. `name` stands for the task in the episode.
        """
        async with self._places:
            place, started = self._breaker.start(), time.monotonic()
            episode = await self._with_retries(task, sampling or {}, name or task.name)
        episode = episode.model_copy(update={"seconds": round(time.monotonic() - started, 3)})
        if too_many := self._breaker.end(place, episode):
            raise too_many
        return episode

    async def _with_retries(self, task: Path, sampling: Sampling, name: str) -> Episode:
        policy, parts, retried, usage = self._settings.policy, self._parts, list[Failure](), Usage()
        for tries in range(1, policy.retries + 2):
            await self._pace.wait()
            episode = await self._once(task, sampling, name)
            if parts.judge and (judge := self._settings.judge):
                episode = await rubric.judged(episode, task, parts.judge, judge.weight)
            retried, usage = [*retried, *episode.retried], usage + episode.usage
            require_space(parts.folder)
            for server in (parts.upstream, parts.judge):
                if server and server.misconfigured:
                    raise server.misconfigured
            failure = episode.failure if episode.reward is None else None
            again = failure and policy.action(failure) == "retry" and tries <= policy.retries
            if again or not parts.keeps_trials:
                await asyncio.to_thread(shutil.rmtree, parts.folder / episode.trial, True)
            if not (failure and again):
                break
            retried.append(failure)
            await asyncio.sleep(back_off(tries, policy.retry_seconds))
        return episode.model_copy(update={"retried": tuple(retried), "usage": usage})

    async def _once(self, task: Path, sampling: Sampling, name: str) -> Episode:
        stem = re.sub(r"[^\w-]", "_", task.name, flags=re.ASCII)[:32].strip("_-") or "task"
        blank = Episode(task=plain(name), trial=f"{stem}__{os.urandom(5).hex()}")
        try:
            return await self._parts.stage.play(task, sampling, blank, self._parts.folder)
        finally:
            self._parts.on_trial_end(blank.trial)


@contextlib.asynccontextmanager
async def open_runner(
    settings: RolloutSettings,
    model: Model | None,
    *,
    tokens: Tokens = "any",
    trials: Path | None = None,
    on_trial_end: Callable[[str], None] = lambda _: None,
    cluster: Cluster | None = None,
) -> AsyncIterator[Runner]:
    """Harbor's trial folders are kept in `trials`, or not at all. `on_trial_end` is given the
    session id of every trial, also of one that is retried or cancelled.

    Unless `tokens` is `any`, sampling is on-policy: the agent's own settings are dropped, and
    what a call's `sampling` leaves out is unbiased.
    """
    on_policy = tokens != "any"
    role: Literal["driver", "alone"] = "driver" if cluster else "alone"
    maker = await check_setup(settings, model, on_policy=on_policy, role=role)
    policy = settings.policy
    async with contextlib.AsyncExitStack() as stack:
        upstream = judge = None
        if model and maker.is_recorded:
            connection = await stack.enter_async_context(connect(model))
            upstream = Upstream(
                connection, policy, settings.requests_per_minute, on_policy=on_policy
            )
        if settings.judge:
            connection = await stack.enter_async_context(connect(settings.judge.model))
            judge = Upstream(connection, policy, None, on_policy=False, records=False)
        folder = trials or stack.enter_context(scratch_folder())
        folder.mkdir(parents=True, exist_ok=True)
        stage: Stage
        if cluster:
            remote = open_remote_stage(cluster, settings, model, upstream, tokens)
            stage = await stack.enter_async_context(remote)
        else:
            local = open_stage(maker, model, upstream, tokens, worker_count(None))
            stage = await stack.enter_async_context(local)
        parts = _Parts(stage, upstream, judge, folder, trials is not None, on_trial_end)
        yield Runner(settings, parts)
