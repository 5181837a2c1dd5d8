"""How many sandboxes work at once."""

import os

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
