"""Where one try at a task is played: this process, or a cluster's worker."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Protocol

from boatyard.llm.completion import plain
from boatyard.llm.model import Model
from boatyard.rollout.episode import Episode
from boatyard.rollout.failures import Failure
from boatyard.rollout.gateway.server import Gateway, open_gateway
from boatyard.rollout.gateway.upstream import Source
from boatyard.rollout.play import Play, Tokens
from boatyard.rollout.setup import Sampling
from boatyard.rollout.trials import InvalidTaskError, Trials
from boatyard.task.usage import Usage

_ON_THIS_MACHINE = ("sandbox", "docker", "podman")


class Stage(Protocol):
    async def play(self, task: Path, sampling: Sampling, blank: Episode, trials: Path) -> Episode:
        """Fills in `blank`, and leaves Harbor's folder for the trial in `trials`."""


class LocalStage:
    def __init__(self, maker: Trials, gateway: Gateway | None, tokens: Tokens, cpus: int) -> None:
        self._maker, self._gateway, self._tokens = maker, gateway, tokens
        # Tests have deadlines, so a crowd of them on a few cores would score good work as 0.
        is_local = maker.runtime.name in _ON_THIS_MACHINE
        self._graders = asyncio.Semaphore(4 * cpus if is_local else maker.settings.at_once)

    async def play(self, task: Path, sampling: Sampling, blank: Episode, trials: Path) -> Episode:
        settings = self._maker.settings
        with contextlib.ExitStack() as stack:
            session = None
            if self._gateway:
                turns = settings.agent.max_turns
                session = stack.enter_context(
                    self._gateway.session(blank.trial, dict(sampling), turns)
                )
            try:
                url = session.url if session else None
                trial = await self._maker.create(task, trials / blank.trial, url)
                play = Play(trial, session, self._graders)
                return await play.run(blank, settings.policy, self._tokens, settings.full_reward)
            except InvalidTaskError as error:
                failure, said = Failure.INVALID_TASK, str(error)
            except Exception as error:  # One bad trajectory must not lose a batch.
                failure, said = Failure.UNKNOWN_ERROR, f"{type(error).__name__}: {error}"
            usage = session.usage if session else Usage()
        return blank.model_copy(update={"failure": failure, "message": plain(said), "usage": usage})


@contextlib.asynccontextmanager
async def open_stage(
    maker: Trials, model: Model | None, upstream: Source | None, tokens: Tokens, cpus: int
) -> AsyncIterator[LocalStage]:
    async with contextlib.AsyncExitStack() as stack:
        gateway = None
        if model and upstream and maker.is_recorded:
            gateway = await stack.enter_async_context(open_gateway(upstream, model.name))
        yield LocalStage(maker, gateway, tokens, cpus)
