"""Images on disk: stacks of layers, each named by everything that went into it."""

import asyncio
import contextlib
import hashlib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper import layers
from boatyard.sandbox.keeper.home import LOCKS
from boatyard.sandbox.keeper.messages import Message
from boatyard.task.errors import BuildError

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_FORMAT = 1
_failures: dict[str, tuple[str, str, str]] = {}


def cache_dir() -> Path:
    """Where images and downloads are kept: $BOATYARD_CACHE, or else the user's cache folder."""
    named = os.environ.get("BOATYARD_CACHE")
    return (
        Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("boatyard")
    )


def store_dir() -> Path:
    return cache_dir() / "sandbox" / available_ids().name


@dataclass(frozen=True)
class Image:
    """A stack of layers, lowest first, and how commands run in it."""

    layers: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=lambda: {"PATH": DEFAULT_PATH})
    workdir: str = "/"
    user: str = ""
    entrypoint: tuple[str, ...] = ()
    healthcheck: tuple[str, ...] = ()
    healthy_within: float = 0
    """Seconds after which Docker would call the container unhealthy."""
    needs_buildah: bool = False
    """Whether it passes on a SHELL or an ONBUILD, which only Buildah honours."""
    notes: tuple[str, ...] = ()
    """What a task's evidence should say about how it was made."""
    label: str = ""
    """What made the top layer, for listings."""
    settings: Message = field(default_factory=dict)
    """The configuration that it came with from Buildah, which an export must keep."""

    def record(self) -> Message:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Message) -> Self:
        values: Message = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in record.items()
            if name in cls.__dataclass_fields__
        }
        return cls(**values)


@dataclass(frozen=True)
class Lease:
    """An image that no process can remove until this is closed."""

    image: Image
    lock: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.lock)


def layer_name(*inputs: object, transient: bool = False) -> str:
    digest = hashlib.sha256(json.dumps([_FORMAT, *inputs]).encode()).hexdigest()
    return f"{layers.TRANSIENT if transient else layers.LASTING}/{digest[:24]}"


def find(name: str) -> Lease | None:
    path = store_dir() / name
    lock = layers.hold(str(path))
    if lock is None:
        return None
    os.utime(lock)  # Eviction goes by this.
    return Lease(Image.from_record(json.loads((path / layers.RECORD).read_bytes())), lock)


async def obtain(name: str, make: Callable[[], Awaitable[Lease]]) -> Lease:
    """Finds a layer, or makes it: once, however many tasks and processes are waiting."""
    if lease := find(name):
        return lease
    known = _failures.get(name)
    async with exclusively(name.replace("/", "-")):
        if (failure := _failures.get(name)) and failure is not known:
            raise BuildError(*failure)  # It failed while we waited, and would again.
        while (store_dir() / name).exists():
            if lease := find(name):
                return lease
            await asyncio.sleep(0.005)  # A pruner is deciding whether it stays.
        try:
            return await make()
        except BuildError as error:
            _failures[name] = (error.cause, error.next_step, error.log)
            raise


@contextlib.asynccontextmanager
async def exclusively(name: str) -> AsyncIterator[None]:
    """A lock across processes. Polled, so that waiting takes no thread and can be cancelled."""
    path = store_dir() / LOCKS / name
    delay = 0.002
    while (lock := _try_lock(path)) is None:
        await asyncio.sleep(delay)
        delay = min(delay * 1.3, 0.25)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        os.close(lock)


def _try_lock(path: Path) -> int | None:
    path.touch(0o600)  # Each holder removes it.
    return layers.hold(str(path), exclusive=True)
