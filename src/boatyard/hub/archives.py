"""Many tasks in one plain tar file, which holds each distinct file once."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from boatyard.hub import limits
from boatyard.hub.errors import DamageError
from boatyard.hub.trees import FOLDER, LINK, Entry, Tree, plain_mode
from boatyard.sources.archive import FILE_TIME
from boatyard.task.errors import BoatyardError


def write_archive(trees: Mapping[str, Tree], archive: Path) -> None:
    """`trees` is by folder. The same ones give the same bytes, which the Hub need not take twice.

    Only read-only files become hard links: `tar` would tie writable ones together.
    """
    firsts: dict[tuple[str, int], str] = {}
    with (
        archive.open("wb") as raw,
        gzip.GzipFile(filename="", fileobj=raw, mode="wb", compresslevel=6, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for folder, tree in trees.items():
            for entry in tree.entries:
                info = tarfile.TarInfo(f"{folder}/{entry.path}")
                info.mtime, info.mode = FILE_TIME, entry.mode if entry.is_file else 0o755
                if entry.mode == FOLDER:
                    info.type = tarfile.DIRTYPE
                elif entry.mode == LINK:
                    info.type, info.linkname = tarfile.SYMTYPE, entry.content
                elif first := firsts.get((entry.content, entry.mode)):
                    info.type, info.linkname = tarfile.LNKTYPE, first
                else:
                    if is_shared(entry):
                        firsts[entry.content, entry.mode] = info.name
                    info.size = entry.size
                    with (tree.root / entry.path).open("rb") as file:
                        tar.addfile(info, file)
                    continue
                tar.addfile(info)


def is_shared(entry: Entry) -> bool:
    return entry.is_file and not entry.mode & 0o200


def read_archive(archive: Path, into: Path) -> dict[str, list[Entry]]:
    """Each task's entries, by its folder. A file's `content` is where it now lies.

    Files are written under numbers, so no name in the archive reaches the disk from here.
    """
    tasks: dict[str, list[Entry]] = {}
    try:
        with tarfile.open(archive, "r:gz") as tar:
            _unpack(tar, into, tasks)
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise DamageError(f"Its archive is damaged: {error}.") from None
    return tasks


def _unpack(tar: tarfile.TarFile, into: Path, tasks: dict[str, list[Entry]]) -> None:
    places: dict[str, str] = {}
    room = shutil.disk_usage(into).free
    for number, info in enumerate(tar):
        *folder, path = info.name.split("/", 2)
        if number > 2 * limits.ENTRIES_A_TASK or info.size > limits.BYTES_A_TASK:
            raise ValueError("it holds more than an archive may")
        if (room := room - info.size) < 0:
            raise BoatyardError("The disk has no room for the tasks.", "Free some, and run again.")
        if info.isdir():
            entry = Entry(path, FOLDER)
        elif info.issym():
            entry = Entry(path, LINK, info.linkname)
        elif info.islnk() and info.linkname in places:
            entry = Entry(path, plain_mode(info.mode), places[info.linkname])
        elif info.type == tarfile.REGTYPE and (member := tar.extractfile(info)):
            places[info.name] = f"{into}/{number}"
            with Path(places[info.name]).open("wb") as file:
                shutil.copyfileobj(member, file)
            entry = Entry(path, plain_mode(info.mode), places[info.name])
        else:
            raise ValueError(f"{info.name!r} is not a file, a folder or a link to one of its own")
        tasks.setdefault("/".join(folder), []).append(entry)
