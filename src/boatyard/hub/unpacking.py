"""Opens a file's layers of compression and archives, down to the plain files in it."""

import bz2
import contextlib
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

MAX_LAYERS = 8
# What a file may expand to: this many times its size, or the floor.
MAX_RATIO, _FLOOR = 200, 256 << 20
_MEMBER_COST = 4096  # So that a million empty members also reach the limit.
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
# Projects keep damaged and encrypted archives to test with.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, RuntimeError, OSError),
)


class TooMuchError(Exception):
    """Its text completes "it cannot be checked, as ..."."""


def plain_files(path: Path) -> Iterator[tuple[tuple[str, ...], IO[bytes]]]:
    """Each with its name in every archive on the way down. Read one before asking for the next."""
    with path.open("rb") as file:
        yield from _Opener(max(_FLOOR, MAX_RATIO * path.stat().st_size)).open((), file, 0)


class _Opener:
    def __init__(self, budget: int) -> None:
        self._limit = self._budget = budget

    def open(
        self, names: tuple[str, ...], file: IO[bytes], layers: int
    ) -> Iterator[tuple[tuple[str, ...], IO[bytes]]]:
        if layers > MAX_LAYERS:
            raise TooMuchError(f"it has over {MAX_LAYERS} layers of archives")
        is_plain = True
        for name, member in _members(file):
            is_plain = False
            with tempfile.SpooledTemporaryFile(16 << 20) as copy:
                self._spend(_MEMBER_COST)
                for chunk in _chunks(member):
                    self._spend(len(chunk))
                    copy.write(chunk)
                yield from self.open((*names, *name), copy, layers + 1)
        if is_plain:
            file.seek(0)
            yield names, file

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise TooMuchError(f"it expands to over {self._limit >> 20:,} MB")


def _members(file: IO[bytes]) -> Iterator[tuple[tuple[str, ...], IO[bytes]]]:
    """As far as they can be read. Told by content, since a wheel or a layer has another name."""
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    with contextlib.suppress(*_DAMAGE):
        if head[257:262] == b"ustar":
            with tarfile.open(fileobj=file, mode="r:") as tar:
                for info in tar:
                    if info.isreg() and (member := tar.extractfile(info)):
                        yield (info.name,), member
        elif head.startswith(b"PK\3\4"):
            with zipfile.ZipFile(file) as zipped:
                for item in zipped.infolist():
                    with contextlib.suppress(*_DAMAGE):
                        yield (item.filename,), zipped.open(item)
        elif magic := next(filter(head.startswith, _COMPRESSED), None):
            _COMPRESSED[magic](file).read(1)  # Text may begin with the same bytes.
            file.seek(0)
            yield (), _COMPRESSED[magic](file)


def _chunks(member: IO[bytes]) -> Iterator[bytes]:
    with contextlib.suppress(*_DAMAGE):
        # Unlike `read`, it loses nothing that came before the damage.
        while chunk := member.read1(1 << 20):  # type: ignore[attr-defined]
            yield chunk
