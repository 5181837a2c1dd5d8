"""Rollouts on a cluster. A worker's gateway passes each call to the driver, which has the key."""

import asyncio
import contextlib
import functools
import math
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

from boatyard.cluster.channel import Lost, Remote
from boatyard.cluster.crew import Crew, open_crew
from boatyard.cluster.end import End
from boatyard.cluster.pool import Cluster
from boatyard.cluster.shelf import Parcel
from boatyard.cluster.visit import lent, packed, visiting
from boatyard.llm.completion import Completion, Json, ModelError, plain
from boatyard.llm.model import Model
from boatyard.rollout.episode import Episode
from boatyard.rollout.failures import Failure
from boatyard.rollout.gateway.upstream import Upstream
from boatyard.rollout.play import Tokens
from boatyard.rollout.setup import RolloutSettings, Sampling
from boatyard.rollout.stage import LocalStage, open_stage
from boatyard.rollout.trials import check_setup
from boatyard.sandbox.scratch import require_space

type _Answer = tuple[tuple[Completion, float] | ModelError, list[Failure]]


class _Desk:
    def __init__(self, upstream: Upstream | None) -> None:
        self._upstream = upstream

    async def complete(self, request: Json, sampling: Json, session: str) -> _Answer:
        """With the failures that were retried on the way."""
        assert self._upstream
        retried: list[Failure] = []
        try:
            return await self._upstream.complete(
                request, sampling, session, retried.append
            ), retried
        except ModelError as error:
            return error, retried


class _Relay:
    def __init__(self, driver: Remote[_Desk]) -> None:
        self._driver = driver

    async def complete(
        self, request: Json, sampling: Json, session: str, on_retry: Callable[[Failure], None]
    ) -> tuple[Completion, float]:
        answer, retried = await self._driver.call(_Desk.complete, request, sampling, session)
        for failure in retried:
            on_retry(failure)
        if isinstance(answer, ModelError):
            raise answer
        return answer


class _Station:
    def __init__(self, stage: LocalStage, end: End[_Desk]) -> None:
        self._stage, self._end = stage, end

    async def play(
        self, name: str, parcel: Parcel, sampling: Sampling, blank: Episode
    ) -> tuple[Episode, Parcel | None]:
        with tempfile.TemporaryDirectory(dir=self._end.scratch, ignore_cleanup_errors=True) as own:
            async with visiting(self._end, name, parcel) as task:
                episode = await self._stage.play(task, sampling, blank, Path(own))
            require_space(self._end.scratch)
            if not (trial := Path(own, blank.trial)).is_dir():
                return episode, None
            return episode, await asyncio.to_thread(self._end.shelf.pack, trial, lasts=False)


class RemoteStage:
    def __init__(self, crew: Crew[_Station]) -> None:
        self._crew = crew

    async def play(self, task: Path, sampling: Sampling, blank: Episode, trials: Path) -> Episode:
        async def play(member: End[_Station]) -> Episode:
            async with packed(member, task) as sent:
                call = member.other.call(_Station.play, task.resolve().name, sent, sampling, blank)
                episode, trial = await call
            if trial:
                shutil.rmtree(trials / blank.trial, ignore_errors=True)
                await member.take(trial, trials / blank.trial)
            return episode

        try:
            return await self._crew.run(play)
        except Lost as lost:  # Perhaps it is this task that ends them.
            failure, said = Failure.SANDBOX_FAILURE, lost.cause
        except (PermissionError, FileNotFoundError) as error:
            failure, said = Failure.INVALID_TASK, str(error)
        return blank.model_copy(update={"failure": failure, "message": plain(said)})


@contextlib.asynccontextmanager
async def open_remote_stage(
    cluster: Cluster,
    settings: RolloutSettings,
    model: Model | None,
    upstream: Upstream | None,
    tokens: Tokens,
) -> AsyncIterator[RemoteStage]:
    opener = functools.partial(_open_station, settings, model, tokens, lent(settings.pass_env))
    each = settings.at_once / sum(cluster.sizes)
    async with (
        cluster.pool() as pool,
        open_crew(
            pool, opener, lambda _: _Desk(upstream), lambda cpus: math.ceil(each * cpus), math.inf
        ) as crew,
    ):
        yield RemoteStage(crew)


@contextlib.asynccontextmanager
async def _open_station(
    settings: RolloutSettings,
    model: Model | None,
    tokens: Tokens,
    variables: Mapping[str, str],
    end: End[_Desk],
) -> AsyncIterator[_Station]:
    os.environ.update(variables)
    maker = await check_setup(settings, model, on_policy=tokens != "any", role="worker")
    async with open_stage(maker, model, _Relay(end.other), tokens, end.cpus) as stage:
        yield _Station(stage, end)
