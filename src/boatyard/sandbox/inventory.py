"""Lists and prunes the cache."""

import os
import time
from dataclasses import dataclass

from boatyard.sandbox import link
from boatyard.sandbox.buildah.session import STORAGE
from boatyard.sandbox.keeper import layers
from boatyard.sandbox.store import cache_dir, store_dir

_DAY = 24 * 3600


@dataclass(frozen=True)
class CachedImage:
    name: str
    label: str
    """The base's name, or the last step of the Dockerfile."""
    total_bytes: int
    own_bytes: int
    """What no other image shares, and so what removing this one would free."""
    idle_days: float


@dataclass(frozen=True)
class CacheContents:
    path: str
    images: tuple[CachedImage, ...]
    layer_bytes: int
    buildah_bytes: int
    """Buildah's own copy of what it pulled and built."""


@dataclass(frozen=True)
class Pruned:
    layers: int
    freed_bytes: int


async def list_cache() -> CacheContents:
    """The images, most recently used first. One that another stands on is part of that one."""
    buildah = await link.ask_keeper({"do": "measure", "path": STORAGE})
    records = layers.records(str(store_dir()))
    below = {name for record in records.values() for name in record["layers"][:-1]}
    stacks = {name: {*records[name]["layers"]} & {*records} for name in records.keys() - below}
    images = []
    for top, stack in stacks.items():
        own = stack.difference(*(other for name, other in stacks.items() if name != top))
        images.append(
            CachedImage(
                name=top.partition("/")[2][:12],
                label=records[top]["label"],
                total_bytes=sum(records[name]["bytes"] for name in stack),
                own_bytes=sum(records[name]["bytes"] for name in own),
                idle_days=round(max(0, time.time() - records[top]["used"]) / _DAY, 3),
            )
        )
    return CacheContents(
        path=str(cache_dir()),
        images=tuple(sorted(images, key=lambda image: (image.idle_days, image.name))),
        layer_bytes=sum(record["bytes"] for record in records.values()),
        buildah_bytes=buildah["bytes"],
    )


async def prune_cache(idle_days: float) -> Pruned:
    """Removes what nothing has used for that long. What is in use now always stays."""
    sizes = (await link.ask_keeper({"do": "prune", "idle_seconds": idle_days * _DAY}))["sizes"]
    freed = sum(sizes)
    if (lock := layers.hold(str(store_dir() / STORAGE), exclusive=True)) is not None:
        try:
            if time.time() - os.fstat(lock).st_mtime >= idle_days * _DAY:
                freed += (await link.ask_keeper({"do": "measure", "path": STORAGE}))["bytes"]
                await link.ask_keeper({"do": "remove", "path": STORAGE})
        finally:
            os.close(lock)
    return Pruned(len(sizes), freed)
