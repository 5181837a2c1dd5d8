"""Files and folders that travel between the driver and a worker. A large file travels once."""

import asyncio
import contextlib
import os
import shutil
import stat
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from boatyard.cluster.channel import Remote
from boatyard.task.errors import BoatyardError
from boatyard.task.shared_files import file_digest

_CHUNK = 4 << 20
_LARGE = 256 << 10
_MAX_KEPT = 2 << 30


@dataclass(frozen=True)
class Blob:
    digest: str
    size: int


@dataclass(frozen=True)
class Parcel:
    """A folder. The files in `large` are empty in its `archive`."""

    archive: bytes | Blob
    large: Mapping[str, Blob]


class Shelf:
    """What one end can give to the other, and what it has been given."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}
        self._offered: dict[tuple[int, ...], Blob] = {}
        self._turns: dict[str, asyncio.Lock] = {}
        self._copies: dict[Blob, Path] = {}
        self._users: Counter[Blob] = Counter()

    def offer(self, path: Path) -> Blob:
        """The file must stay where it is."""
        status = path.stat()
        key = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size)
        if key not in self._offered:
            self._offered[key] = Blob(file_digest(path), status.st_size)
        self._paths[self._offered[key].digest] = path
        return self._offered[key]

    async def read(self, blob: Blob, offset: int) -> bytes:
        with self._paths[blob.digest].open("rb") as file:
            file.seek(offset)
            return file.read(_CHUNK)

    async def discard(self, parcel: Parcel) -> None:
        if isinstance(archive := parcel.archive, Blob):
            path = self._paths.pop(archive.digest, None)
            if path and path.parent == self._folder:
                path.unlink()

    async def fetch(self, blob: Blob, origin: Remote["Shelf"]) -> Path:
        """The copy stays, unless `unpack` asked for it."""
        self._users[blob] += 1
        async with self._turns.setdefault(blob.digest, asyncio.Lock()):
            if blob.digest not in self._paths:
                with (path := self._folder / blob.digest).open("wb") as file:
                    for offset in range(0, blob.size, _CHUNK):
                        file.write(await origin.call(Shelf.read, blob, offset))
                if await asyncio.to_thread(file_digest, path) != blob.digest:
                    raise BoatyardError("A file changed while it was sent.", "Run again.")
                self._paths[blob.digest] = self._copies[blob] = path
            elif blob in self._copies:
                self._copies[blob] = self._copies.pop(blob)
        return self._paths[blob.digest]

    def pack(
        self, root: Path, names: Mapping[str, Path] | None = None, *, lasts: bool = True
    ) -> Parcel:
        """All below `root`, or just `names`. Unless it `lasts`, the folder may then be deleted."""
        large: dict[str, Blob] = {}
        descriptor, packed = tempfile.mkstemp(dir=self._folder)
        with os.fdopen(descriptor, "wb") as file, tarfile.open(fileobj=file, mode="w") as archive:
            # Or two archives could be the same, and discarding one would take the other too.
            archive.addfile(_member(".", root, comment=packed))
            for name, path in entries_of(root) if names is None else names.items():
                member = _member(name, path)
                if lasts and member.size > _LARGE:
                    large[name], member.size = self.offer(path), 0
                if member.size:
                    with path.open("rb") as content:
                        archive.addfile(member, content)
                elif not member.isfifo():
                    archive.addfile(member)
        if (path := Path(packed)).stat().st_size > _CHUNK:
            return Parcel(self.offer(path), large)
        data = path.read_bytes()
        path.unlink()
        return Parcel(data, large)

    async def unpack(self, parcel: Parcel, origin: Remote["Shelf"], target: Path) -> Path:
        with contextlib.ExitStack() as stack:
            stack.callback(self._make_room)
            large = {}
            for name, blob in parcel.large.items():
                stack.callback(self._users.subtract, [blob])
                large[name] = await self.fetch(blob, origin)
            file = stack.enter_context(tempfile.NamedTemporaryFile(dir=self._folder))
            if isinstance(parcel.archive, bytes):
                file.write(parcel.archive)
            else:
                for offset in range(0, parcel.archive.size, _CHUNK):
                    file.write(await origin.call(Shelf.read, parcel.archive, offset))
            file.flush()
            await asyncio.to_thread(_extract, Path(file.name), large, target)
        return target

    def _make_room(self) -> None:
        """Drops the copies longest unused, or a worker would come to hold the whole dataset."""
        spare = [blob for blob in self._copies if not self._users[blob]]
        excess = sum(blob.size for blob in spare) - _MAX_KEPT
        for blob in spare:
            if excess <= 0:
                break
            (path := self._copies.pop(blob)).unlink()
            del self._turns[blob.digest], self._users[blob]
            if self._paths[blob.digest] == path:  # Else this end has since offered its like.
                del self._paths[blob.digest]
            excess -= blob.size


def entries_of(root: Path) -> Iterable[tuple[str, Path]]:
    """Links are not followed."""
    for parent, folders, files in root.walk():
        for path in (parent / name for name in (*folders, *files)):
            yield path.relative_to(root).as_posix(), path


def _member(name: str, path: Path, **headers: str) -> tarfile.TarInfo:
    status, member = path.stat(follow_symlinks=name == "."), tarfile.TarInfo(name)
    member.mode, member.mtime = status.st_mode & 0o777, int(status.st_mtime)
    member.pax_headers = headers
    if stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.fspath(path.readlink())
    elif stat.S_ISDIR(status.st_mode):
        member.type, member.mode = tarfile.DIRTYPE, member.mode | 0o700
    elif stat.S_ISREG(status.st_mode):
        member.size = status.st_size
    else:
        member.type = tarfile.FIFOTYPE
    return member


def _extract(packed: Path, large: Mapping[str, Path], target: Path) -> None:
    def inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
        ours = {"uid": os.getuid(), "gid": os.getgid()}
        return tarfile.tar_filter(member, folder).replace(mode=member.mode, **ours)  # type: ignore[arg-type]

    with tarfile.open(packed) as archive:
        archive.extractall(target, filter=inside)
    for name, content in large.items():
        mode = (path := target / name).stat().st_mode
        path.unlink()
        shutil.copyfile(content, path)
        path.chmod(mode)
