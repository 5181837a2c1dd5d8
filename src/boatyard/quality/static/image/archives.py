"""The digests of the files in an archive, read once however many tasks link to it."""

import functools
import hashlib
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from boatyard.quality.static.files import MAX_ENTRIES, MAX_READ_BYTES
from boatyard.sandbox.digests import digest

MAX_UNPACKED_BYTES = 256 << 20
TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True)
class _Archive:
    digest: str
    is_tar: bool
    path: Path = field(compare=False)


def is_archive(name: str) -> bool:
    return name.endswith((*TARS, ".zip", ".whl", ".jar"))


def content_digest(data: bytes) -> bytes:
    """The same for copies that differ in their line ends, or in the space around them."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n").strip()).digest()


def members(path: Path) -> Mapping[bytes, list[str]]:
    """Their names, by digest: as many as can be read within the limits."""
    return _members(_Archive(digest(path.resolve()), path.name.endswith(TARS), path))


@functools.lru_cache(maxsize=8)
def _members(archive: _Archive) -> dict[bytes, list[str]]:
    found: dict[bytes, list[str]] = {}
    total = 0
    try:
        for count, (name, size, file) in enumerate(_entries(archive)):
            if (total := total + size) > MAX_UNPACKED_BYTES or count > MAX_ENTRIES:
                break
            if file and size <= MAX_READ_BYTES:
                found.setdefault(content_digest(file.read(size)), []).append(name)
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ):
        pass  # A damaged or locked archive may be the very subject of the task.
    return found


def _entries(archive: _Archive) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if archive.is_tar:
        with tarfile.open(archive.path) as tar:
            for member in tar:
                yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
    else:
        with zipfile.ZipFile(archive.path) as zipped:
            for entry in zipped.infolist():
                with zipped.open(entry) as file:
                    yield entry.filename, entry.file_size, file
