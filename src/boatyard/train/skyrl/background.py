"""The rollout runner, on an event loop of its own.

SkyRL's trainers block their loop while they send weights. Episodes that shared it would miss their
deadlines meanwhile, and be scored for that. It also lets any loop or thread ask for episodes.
"""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from boatyard.dataset.workers import cancel_all
from boatyard.llm.model import Model
from boatyard.rollout.episode import Episode
from boatyard.rollout.play import Tokens
from boatyard.rollout.runner import Runner, open_runner
from boatyard.rollout.setup import RolloutSettings, Sampling
from boatyard.task.errors import BoatyardError


class BackgroundRunner:
    """`release` is given the session id of each trial that has ended."""

    def __init__(
        self,
        settings: RolloutSettings,
        model: Model,
        tokens: Tokens,
        release: Callable[[str], Awaitable[None]],
    ) -> None:
        self._release, self._stack = release, contextlib.AsyncExitStack()
        self._batches, self._releases = set[asyncio.Task[Any]](), set[asyncio.Future[None]]()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="rollouts", daemon=True)
        self._thread.start()
        opening = open_runner(settings, model, tokens=tokens, on_trial_end=self._trial_ends)
        opened = self._stack.enter_async_context(opening)
        try:
            self._runner: Runner = asyncio.run_coroutine_threadsafe(opened, self._loop).result()
        except BaseException:
            self.close()
            raise

    async def run(self, tasks: Sequence[tuple[Path, str]], sampling: Sampling) -> list[Episode]:
        """An episode for each task and its name, in order. Cancelling it stops them."""
        if self._loop.is_closed():
            raise BoatyardError("This generator has been closed.", "Make a new one.")
        running = asyncio.run_coroutine_threadsafe(self._batch(tasks, sampling), self._loop)
        return await asyncio.wrap_future(running)

    async def _batch(self, tasks: Sequence[tuple[Path, str]], sampling: Sampling) -> list[Episode]:
        if batch := asyncio.current_task():
            self._batches.add(batch)
            batch.add_done_callback(self._batches.discard)
        paths, names = zip(*tasks, strict=True)
        return await self._runner.run_batch(paths, sampling, names)

    def _trial_ends(self, trial: str) -> None:
        releasing = asyncio.ensure_future(self._release(trial))
        self._releases.add(releasing)
        releasing.add_done_callback(self._releases.discard)

    def close(self, last: Callable[[], Awaitable[None]] | None = None) -> None:
        """Returns once every sandbox has stopped. `last` is then awaited on the runner's loop."""
        if self._loop.is_closed():
            return
        try:
            asyncio.run_coroutine_threadsafe(self._wind_down(last), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _wind_down(self, last: Callable[[], Awaitable[None]] | None) -> None:
        async with self._stack:
            await cancel_all(list(self._batches))
            await asyncio.gather(*self._releases, return_exceptions=True)
            if last:
                await last()
