"""The static checks, on every task at or below a path."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from boatyard.dataset.walk import find_tasks
from boatyard.dataset.workers import can_fork, in_forks, worker_count
from boatyard.quality.static.checks import Inspection, inspect_task, unfinished
from boatyard.quality.static.notes import notes_for
from boatyard.task.finding import Finding, reason_codes

_BATCH = 16


@dataclass(frozen=True)
class ValidatedTask:
    """`reason_codes` are those of its errors. `findings` has its warnings too."""

    path: Path
    reason_codes: tuple[str, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Validation:
    tasks: tuple[ValidatedTask, ...]
    notes: tuple[str, ...]
    seconds: float


def validate(path: str | os.PathLike[str], *, workers: int | None = None) -> Validation:
    """Reads the tasks, and runs nothing of theirs. `workers` defaults to one process a core."""
    began, most = time.monotonic(), worker_count(workers)
    paths = find_tasks(path)
    workers = min(most, len(paths) // _BATCH)
    inspections = _in_processes(paths, workers) if workers > 1 and can_fork() else _inspect(paths)
    tasks = tuple(
        ValidatedTask(task, reason_codes(each.findings), each.findings)
        for task, each in zip(paths, inspections, strict=True)
    )
    traits = Counter(trait for each in inspections for trait in each.traits)
    return Validation(tasks, notes_for(traits, len(tasks)), time.monotonic() - began)


def _inspect(paths: Sequence[Path]) -> list[Inspection]:
    return [inspect_task(path) for path in paths]


def _in_processes(paths: Sequence[Path], workers: int) -> list[Inspection]:
    done: list[Inspection] = []
    while len(done) < len(paths):
        done += _until_one_dies(paths[len(done) :], workers)
        # A task that kills its process, as by exhausting memory, is found by trying each alone.
        for path in paths[len(done) : len(done) + _BATCH]:
            done += _until_one_dies([path], 1) or [Inspection((unfinished("its process died"),))]
    return done


def _until_one_dies(paths: Sequence[Path], workers: int) -> list[Inspection]:
    batches = in_forks(_inspect, list(batched(paths, _BATCH)), workers)
    return [inspection for batch in batches for inspection in batch]
