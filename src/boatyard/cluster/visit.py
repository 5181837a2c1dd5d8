"""A task's stay on a worker, for one piece of work."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import Any

from boatyard.cluster.end import End
from boatyard.cluster.shelf import Parcel


@contextlib.asynccontextmanager
async def packed(end: End[Any], task: Path) -> AsyncIterator[Parcel]:
    parcel = await asyncio.to_thread(end.shelf.pack, task.resolve())
    try:
        yield parcel
    finally:
        await end.shelf.discard(parcel)


@contextlib.asynccontextmanager
async def visiting(end: End[Any], name: str, parcel: Parcel) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(dir=end.scratch, ignore_cleanup_errors=True) as folder:
        yield await end.unpack(parcel, Path(folder, name))


def lent(pass_env: Collection[str]) -> dict[str, str]:
    """The variables of `--pass-env`, for a worker to set."""
    return {name: os.environ[name] for name in pass_env if name in os.environ}
