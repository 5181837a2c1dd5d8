"""A run of many sources into one folder, in which one that fails costs only itself."""

import asyncio
import contextlib
import ctypes
import gc
import logging
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from boatyard.author.store import FILE_NAME, Store
from boatyard.cluster.pool import ClusterError
from boatyard.dataset.workers import side_by_side
from boatyard.engine.order import Order
from boatyard.engine.request import run_dir_of
from boatyard.engine.source import Source
from boatyard.engine.summary import DONE, FAILED, STOPPED, Progress, SourceSummary, Summaries
from boatyard.engine.yard import Yard, open_yard
from boatyard.sandbox import Runtime
from boatyard.sandbox.scratch import is_disk_full
from boatyard.sources.git import without_credentials
from boatyard.task.errors import BoatyardError

MAX_SOURCES = 100_000
_log = logging.getLogger(__name__)


def generate_many(
    sources: Iterable[Source],
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    workers: int | None = None,
    runtime: Runtime | None = None,
    progress: Callable[[Progress], None] | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    ray: str | None = None,
) -> Summaries:
    """`generate` for each source: in turn on one machine, and side by side on a cluster.

    A bad option is refused before any work. What goes wrong later is in that source's row.
    `max_spend_usd` is one limit for all of them together, so each must give the same.
    """
    started, folder = time.monotonic(), Path(out).expanduser().absolute()
    orders = _orders(list(sources), folder, is_remote=ray is not None)
    with open_yard(folder, runtime or Runtime(), workers, ray) as yard:
        for number, order in enumerate(orders, 1):
            with _naming(number, order.request.source):
                yard.begin(order, resume, is_alone=False)
        batch = _Batch(yard, orders, run_dir, progress or (lambda _: None))
        rows = asyncio.run(batch.run())
    return Summaries(
        out=folder,
        retained_tasks=sum(row.retained_tasks for row in rows),
        dropped=dict(sum((Counter(row.dropped) for row in rows), Counter[str]()).most_common()),
        cost_usd=sum(row.cost_usd for row in rows),
        seconds=round(time.monotonic() - started, 1),
        sources=rows,
    )


@dataclass(frozen=True)
class Planned:
    source: str
    recipe: str
    limit: int | None


def plan_many(sources: Iterable[Source]) -> list[Planned]:
    """Checks every option, as `generate_many` does first. It fetches and runs nothing."""
    return [
        Planned(without_credentials(order.request.source), order.request.name, order.limit)
        for order in _orders(list(sources), None, is_remote=False)
    ]


def _orders(sources: list[Source], out: Path | None, *, is_remote: bool) -> list[Order]:
    if not 0 < len(sources) <= MAX_SOURCES:
        raise BoatyardError(f"A run takes from 1 to {MAX_SOURCES:,} sources, not {len(sources):,}.")
    places: dict[str, int] = {}
    orders = []
    for number, source in enumerate(sources, 1):
        with _naming(number, os.fspath(source.source or source.recipe or "")):
            # With no `resume`, so that the default recipe does not depend on the others' runs.
            orders.append(order := Order.of(source, out, False, is_remote=is_remote))
            if places.setdefault(order.id, number) != number:
                cause = f"It repeats source {places[order.id]}."
                raise BoatyardError(cause, "Remove it, or give it another seed.")
    if len({order.authoring.max_spend_usd for order in orders if order.authoring}) > 1:
        cause = "The sources give different values for --max-spend-usd."
        raise BoatyardError(cause, "Give it once: it holds for the whole run.")
    return orders


@contextlib.contextmanager
def _naming(number: int, source: str) -> Iterator[None]:
    try:
        yield
    except BoatyardError as error:
        error.cause = f"Source {number}, {without_credentials(source)}: {error.cause}"
        raise


@dataclass(frozen=True)
class _Batch:
    yard: Yard
    orders: list[Order]
    run_dir: str | os.PathLike[str] | None
    report: Callable[[Progress], None]

    async def run(self) -> tuple[SourceSummary, ...]:
        for order in self.orders:
            self._spent(order)  # What earlier runs paid counts from the start.
        rows, waiting = dict[str, SourceSummary](), iter(self.orders)

        async def work() -> None:
            for order in waiting:
                row = rows[order.id] = await self._row(order)
                self.report(Progress(_ending(row), row.retained_tasks, source=_title(order)))
                _give_memory_back()

        async with self.yard.working():
            await side_by_side(work, self.yard.runs_at_once)
        return tuple(rows[order.id] for order in self.orders)

    async def _row(self, order: Order) -> SourceSummary:
        started, has_begun = time.monotonic(), False

        def report(now: Progress) -> None:
            nonlocal started, has_begun
            if not (has_begun or now.run_dir):  # Until now it may have waited for a worker.
                started, has_begun = time.monotonic(), True
            self.report(replace(now, source=_title(order)))

        notes, stopped, error = tuple[str, ...](), "", BoatyardError("")
        try:
            if not self._is_full(order):
                run_dir = self.run_dir and Path(self.run_dir, order.id)
                summary = await self.yard.make(order, run_dir, report)
                notes, stopped = summary.notes, summary.stopped
        except Exception as failure:
            error = _own_fault(failure)
        runs = self.yard.dataset.runs
        return SourceSummary(
            source=without_credentials(order.request.source),
            recipe=order.request.name,
            retained_tasks=len(self.yard.dataset.tasks_of(order.id)),
            dropped=runs[order.id].dropped if order.id in runs else {},
            cost_usd=self._spent(order),
            seconds=round(time.monotonic() - started, 1),
            notes=notes,
            stopped=stopped,
            error=error.cause,
            next_step=error.next_step,
        )

    def _is_full(self, order: Order) -> bool:
        """A resume neither fetches nor builds a source that has reached its limit."""
        dataset = self.yard.dataset
        is_complete = order.id in dataset.runs and dataset.runs[order.id].complete
        return is_complete and len(dataset.tasks_of(order.id)) >= (order.limit or float("inf"))

    def _spent(self, order: Order) -> float:
        if not order.authoring:
            return 0.0
        with self.yard.journal(order) as journal:
            folder = run_dir_of(self.yard.dataset, journal, order.id)
        if not (folder / FILE_NAME).exists():
            return 0.0
        with contextlib.closing(Store(folder)) as store:
            self.yard.purse.count(store)
            return store.spent().cost_usd


def _give_memory_back() -> None:
    """Else the next source's syntax trees pile up on this one's, and a long run creeps upward."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)


def _own_fault(error: Exception) -> BoatyardError:
    """Raises what would stop every other source as well."""
    if is_disk_full(error) or isinstance(error, ClusterError | sqlite3.Error):
        raise error
    if isinstance(error, BoatyardError):
        return error
    _log.warning("A source broke down.", exc_info=error)
    return BoatyardError(f"It broke down, which may be a bug in Boatyard: {error!r}")


def _title(order: Order) -> str:
    seed = f", seed {order.seed}" * bool(order.seed)
    return f"{without_credentials(order.request.source)} ({order.request.name}{seed})"


def _ending(row: SourceSummary) -> str:
    return FAILED if row.error else STOPPED if row.stopped else DONE
