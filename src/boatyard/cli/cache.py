"""`boatyard cache`."""

import dataclasses
import json
from enum import StrEnum
from typing import Annotated

import typer

from boatyard.cli.options import Json


class Action(StrEnum):
    LIST = "list"
    PRUNE = "prune"


def cache(
    action: Annotated[Action, typer.Argument(metavar="[list|prune]")] = Action.LIST,
    idle_days: Annotated[
        float, typer.Option(min=0, help="Prune what has not been used for this many days.")
    ] = 7,
    everything: Annotated[
        bool, typer.Option("--all", help="Prune all that is not in use.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the sandbox's images, or prune them."""
    import asyncio

    from boatyard.sandbox import list_cache, prune_cache

    if action == Action.PRUNE:
        pruned = asyncio.run(prune_cache(0 if everything else idle_days))
        summary = f"Layers removed: {pruned.layers}. Freed: {_size(pruned.freed_bytes)}."
        print(json.dumps(dataclasses.asdict(pruned)) if as_json else summary)
        return
    contents = asyncio.run(list_cache())
    if as_json:
        print(json.dumps(dataclasses.asdict(contents)))
        return
    if contents.images:
        print(f"{'IMAGE':<12} {'SIZE':>10} {'ITS OWN':>10} {'IDLE DAYS':>10}  MADE BY")
    for image in contents.images:
        sizes = f"{_size(image.total_bytes):>10} {_size(image.own_bytes):>10}"
        print(f"{image.name} {sizes} {image.idle_days:>10.1f}  {image.label}")
    print(
        f"{contents.path}: {_size(contents.layer_bytes)} of layers, "
        f"and {_size(contents.buildah_bytes)} in Buildah's storage."
    )


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MB"
