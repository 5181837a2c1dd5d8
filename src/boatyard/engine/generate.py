"""The main job: a source goes in, and verified tasks come out."""

import asyncio
import dataclasses
import os
import time
from collections.abc import Callable
from pathlib import Path

from boatyard.author import Authoring
from boatyard.engine.order import Order
from boatyard.engine.request import Request
from boatyard.engine.source import Source
from boatyard.engine.summary import Progress, Summary
from boatyard.engine.yard import open_yard
from boatyard.quality.bench import Profile
from boatyard.recipes.contract import Listed, Previewer, Settings
from boatyard.sandbox import Runtime
from boatyard.task.errors import BoatyardError


def generate(
    source: str | os.PathLike[str] | None,
    out: str | os.PathLike[str],
    *,
    recipe: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    profile: Profile | None = None,
    workers: int | None = None,
    resume: bool = False,
    settings: Settings | None = None,
    runtime: Runtime | None = None,
    progress: Callable[[Progress], None] | None = None,
    authoring: Authoring | None = None,
    max_parallel_workers: int | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    ray: str | None = None,
) -> Summary:
    """Adds verified tasks to `out`: the first `limit` that pass, in seed order, or all.

    With no `recipe`, a skill gets `skill` and anything else `swe_smith`. `workers` counts sandboxes
    that check, and `max_parallel_workers` the candidates in hand at once. `ray` is a cluster's
    address, or `local`.

    Raises BoatyardError for anything that the caller can mend. From a running event loop,
    call it through `asyncio.to_thread`.
    """
    started, folder = time.monotonic(), Path(out).expanduser().absolute()
    asked = Source(source, recipe, limit, seed, profile, settings, authoring, max_parallel_workers)
    order = Order.of(asked, folder, resume, is_remote=ray is not None)

    async def work() -> Summary:
        async with yard.working():
            return await yard.make(order, run_dir, progress or (lambda _: None))

    with open_yard(folder, runtime or Runtime(), workers, ray) as yard:
        yard.begin(order, resume, is_alone=True)
        summary = asyncio.run(work())
    return dataclasses.replace(summary, seconds=round(time.monotonic() - started, 1))


def preview(
    source: str | os.PathLike[str] | None,
    *,
    recipe: str | None = None,
    settings: Settings | None = None,
) -> list[Listed]:
    """What `generate` would work on, and what it would skip. Needs no model, and runs nothing."""
    request = Request.of(source, recipe, settings)
    if not isinstance(request.recipe, Previewer):
        raise BoatyardError(
            f"The {request.name} recipe has no --dry-run.",
            "Try it with --limit 1. For a folder of skills, add --recipe skill.",
        )
    return request.recipe.preview(request.source, request.settings)
