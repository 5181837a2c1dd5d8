"""An output folder, held open, and the machine or cluster that fills it."""

import contextlib
import dataclasses
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from boatyard.author import Caller
from boatyard.author.budget import Purse
from boatyard.author.caller import DirectCaller, open_caller
from boatyard.cluster.pool import Cluster, Pool, open_cluster
from boatyard.dataset.folder import Dataset, open_dataset
from boatyard.dataset.manifest import SUPERSEDED, RunEntry
from boatyard.dataset.workers import worker_count
from boatyard.engine.attempts import cost_of
from boatyard.engine.journal import Journal
from boatyard.engine.order import Order
from boatyard.engine.remote.site import open_remote_site
from boatyard.engine.request import open_run_dir
from boatyard.engine.run import Run
from boatyard.engine.site import Outline, Site, open_site
from boatyard.engine.summary import Progress, Summary
from boatyard.sandbox import Runtime
from boatyard.sandbox.scratch import plain_disk_errors, scratch_folder
from boatyard.task.errors import OutputError


class Yard:
    """All its runs draw on one `purse`."""

    def __init__(self, dataset: Dataset, runtime: Runtime, where: int | Cluster) -> None:
        self.dataset, self._runtime, self._where = dataset, runtime, where
        self.purse = Purse()
        self._pool: Pool | None = None

    @property
    def runs_at_once(self) -> int:
        """On a cluster, so many that a worker which comes free always finds one waiting."""
        return 2 * len(self._where.sizes) if isinstance(self._where, Cluster) else 1

    def journal(self, order: Order) -> contextlib.closing[Journal]:
        return contextlib.closing(Journal(self.dataset.state / "journal.sqlite", order.id))

    def begin(self, order: Order, resume: bool, *, is_alone: bool) -> None:
        with self.journal(order) as journal:
            order.request.begin(self.dataset, journal, order.id, resume, is_alone=is_alone)

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            if isinstance(self._where, Cluster):
                self._pool = await stack.enter_async_context(self._where.pool())
            else:
                self._runtime = await self._runtime.resolve()
            yield

    async def make(
        self,
        order: Order,
        run_dir: str | os.PathLike[str] | None,
        report: Callable[[Progress], None],
    ) -> Summary:
        async with contextlib.AsyncExitStack() as stack:
            journal, caller, private = stack.enter_context(self.journal(order)), None, None
            if order.authoring:
                private = open_run_dir(run_dir, self.dataset, journal, order.id)
                opening = open_caller(order.authoring, private, self._runtime, self.purse)
                caller = await stack.enter_async_context(opening)
                report(Progress("Starting", run_dir=private))
            opened = self._site(order, journal, lambda text: report(Progress(text)), caller)
            site = await stack.enter_async_context(opened)
            entry = RunEntry(
                id=order.id,
                recipe=order.request.name,
                source=site.outline.source,
                seed=order.seed,
                complete=False,
                dropped={},
            )
            run = Run(entry, site, self.dataset, journal, caller)
            await run.go(order.limit, report)
            summary = _summary(entry, run, await site.review(), self.dataset, caller)
        return dataclasses.replace(summary, run_dir=private)

    @contextlib.asynccontextmanager
    async def _site(
        self,
        order: Order,
        journal: Journal,
        stage: Callable[[str], None],
        caller: DirectCaller | None,
    ) -> AsyncIterator[Site]:
        if isinstance(workers := self._where, int):
            with scratch_folder() as scratch:
                here = (self._runtime, scratch, workers)
                async with open_site(order, *here, journal, stage, caller) as local:
                    yield local
        else:
            assert self._pool
            async with open_remote_site(order, self._pool, journal, stage, caller) as remote:
                yield remote


@contextlib.contextmanager
def open_yard(
    folder: Path, runtime: Runtime, workers: int | None, ray: str | None
) -> Iterator[Yard]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(_plain_disk_errors(folder))
        dataset = stack.enter_context(open_dataset(folder))
        if ray is None:
            yield Yard(dataset, runtime, worker_count(workers))
        else:
            yield Yard(dataset, runtime, stack.enter_context(open_cluster(ray, workers, runtime)))


def _summary(
    entry: RunEntry, run: Run, work: Outline, dataset: Dataset, caller: Caller | None
) -> Summary:
    notes = [*work.notes]
    notes += [f"{reason}, for example: {text}" for reason, text in run.problems.items() if text]
    if run.superseded:
        place = dataset.folder / SUPERSEDED
        notes.append(f"the source of {len(run.superseded)} tasks has changed; they are in {place}")
    cost = cost_of(caller)
    if cost.unpriced_calls:
        notes.append(
            f"{cost.unpriced_calls} calls went to a model with no known price, and are not in the "
            "cost; give one with --llm-price"
        )
    return Summary(
        out=dataset.folder,
        recipe=entry.recipe,
        source=work.source,
        retained_tasks=len(run.tasks),
        tasks=tuple(run.tasks),
        candidates=run.tried,
        dropped=dict(run.dropped.most_common()),
        tests=work.counts,
        notes=tuple(notes),
        cost_usd=cost.cost_usd,
        seconds=0,
        cost=cost,
        task_costs={each.path: each.cost for each in dataset.attempts_of(entry.id) if each.path},
        stopped=run.stopped,
    )


@contextlib.contextmanager
def _plain_disk_errors(folder: Path) -> Iterator[None]:
    hint = "The tasks made so far are whole. Free some space, then run again with --resume."
    try:
        with plain_disk_errors(folder, hint):
            yield
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            raise OutputError(
                f"The journal in {folder} cannot be written: {error}", hint
            ) from error
        raise OutputError(
            f"The journal in {folder} is damaged: {error}", "Its tasks are good. Use another --out."
        ) from error
