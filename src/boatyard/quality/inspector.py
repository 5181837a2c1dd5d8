"""Who examines and repairs tasks for `quality run`: this process, or a cluster's workers."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from boatyard.quality.bench import Standard
from boatyard.quality.examine import Examiner
from boatyard.sandbox import Runtime
from boatyard.task.label import Label

if TYPE_CHECKING:
    from boatyard.author import Caller
    from boatyard.quality.repair.loop import Revision

_WAITING_PER_WORKER, _MOST_WAITING = 4, 16


class Inspector(Protocol):
    async def examine(self, task: Path) -> Label: ...

    def repaired(self, task: Path, label: Label) -> AbstractAsyncContextManager[Revision | str]:
        """A verified revision, which lasts for the block, or why there is none."""


class LocalInspector:
    def __init__(
        self,
        standard: Standard,
        runtime: Runtime,
        scratch: Path,
        workers: int,
        pass_env: Collection[str],
        caller: Caller | None,
    ) -> None:
        self._examiner = Examiner(standard, runtime, scratch, workers, pass_env, caller=caller)
        self._scratch, self._caller = scratch, caller

    async def examine(self, task: Path) -> Label:
        return await self._examiner.examine(task)

    def repaired(self, task: Path, label: Label) -> AbstractAsyncContextManager[Revision | str]:
        from boatyard.quality.repair.loop import repaired

        assert self._caller
        return repaired(task, label, self._examiner, self._caller, self._scratch)


def tasks_at_once(workers: int, has_model: bool) -> int:
    """With a model, most of them are waiting for it."""
    return max(workers, min(_WAITING_PER_WORKER * workers, _MOST_WAITING)) if has_model else workers
