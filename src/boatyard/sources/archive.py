"""The one file in which a project travels: the same bytes for the same files."""

import gzip
import tarfile
from collections.abc import Iterable
from pathlib import Path

# 2020-01-01. Wheels are zip files, which cannot hold a date before 1980.
FILE_TIME = 1577836800


def write_archive(root: Path, files: Iterable[str], archive: Path) -> None:
    with (
        archive.open("wb") as raw,
        gzip.GzipFile(filename="", fileobj=raw, mode="wb", compresslevel=6, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for name in files:
            tar.add(root / name, name, recursive=False, filter=_anonymous)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.mode & 0o100 else 0o644
    return member.replace(mtime=FILE_TIME, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
