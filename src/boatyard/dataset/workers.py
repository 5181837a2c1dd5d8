"""Spreading the work on many tasks over a machine's cores."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from boatyard.task.errors import BoatyardError

MAX_WORKERS = 256


def worker_count(asked: int | None) -> int:
    """By default one a core, up to 32."""
    if asked is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, 32)
    if not 1 <= asked <= MAX_WORKERS:
        raise BoatyardError(f"--workers must be from 1 to {MAX_WORKERS}.")
    return asked


async def side_by_side(work: Callable[[], Coroutine[Any, Any, None]], count: int) -> None:
    """Runs `work` so many times at once. If one fails, the rest have ended before it is raised."""
    jobs = [asyncio.create_task(work()) for _ in range(count)]
    try:
        await asyncio.gather(*jobs)
    finally:
        await cancel_all(jobs)


async def cancel_all(jobs: Sequence[asyncio.Task[Any]]) -> None:
    """Returns once each has stopped its sandbox."""
    for job in jobs:
        if not job.cancelling():
            job.cancel()
    await asyncio.gather(*jobs, return_exceptions=True)


def can_fork() -> bool:
    """A fork among threads can deadlock, and a spawn would run the caller's script again."""
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return is_alone and sys.platform == "linux"


def in_forks[A, B](work: Callable[[A], B], jobs: Sequence[A], workers: int) -> list[B]:
    """In order. The list is cut short if a process dies."""
    done: list[B] = []
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _end_when_told)
    try:
        with contextlib.suppress(BrokenExecutor):
            for result in pool.map(work, jobs):
                done.append(result)
    finally:
        pool.shutdown(cancel_futures=True)
    return done


def _end_when_told() -> None:
    """If a worker lived through Ctrl-C, a second one would hang the pool's shutdown."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
