"""What each end of a job holds: the other end, and the files that pass between them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from boatyard.cluster.channel import Channel, Remote
from boatyard.cluster.shelf import Blob, Parcel, Shelf


@dataclass(frozen=True, eq=False)
class End[T]:
    """`shelf` and `scratch` are this end's own. `cpus` are the worker's."""

    other: Remote[T]
    shelf: Shelf
    scratch: Path
    cpus: int

    @classmethod
    def on(cls, channel: Channel, job: str, shelf: Shelf, scratch: Path, cpus: int) -> Self:
        channel.served[f"{job} files"] = shelf
        return cls(Remote(channel, job), shelf, scratch, cpus)

    @property
    def _origin(self) -> Remote[Shelf]:
        return Remote(self.other.channel, f"{self.other.name} files")

    async def fetch(self, blob: Blob) -> Path:
        return await self.shelf.fetch(blob, self._origin)

    async def unpack(self, parcel: Parcel, target: Path) -> Path:
        return await self.shelf.unpack(parcel, self._origin, target)

    async def take(self, parcel: Parcel, target: Path) -> Path:
        """`unpack`, for a parcel that nobody else will want."""
        await self.unpack(parcel, target)
        if isinstance(parcel.archive, Blob):
            await self._origin.call(Shelf.discard, parcel)
        return target

    async def close(self) -> None:
        for name in (self.other.name, self._origin.name):
            await self.other.channel.withdraw(name)
