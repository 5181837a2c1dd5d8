"""All that a task's folder holds, as a record: files by content, run bits, links, empty folders."""

import functools
import hashlib
import json
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from boatyard.hub.errors import AGAIN
from boatyard.task.config import NOT_OF_THE_TASK
from boatyard.task.errors import BoatyardError

LINK, FOLDER = stat.S_IFLNK, stat.S_IFDIR
PLAIN, PROGRAM = 0o644, 0o755
_POINTER = b"version https://git-lfs.github.com/spec/v1"


class Entry(NamedTuple):
    """`mode` is LINK, FOLDER for an empty one, or a file's: 644, 755, 444 or 555.

    `content` is a file's SHA-256 or a link's target. `blob` is the name that git gives a file.
    """

    path: str
    mode: int
    content: str = ""
    size: int = 0
    blob: str = ""

    @property
    def is_file(self) -> bool:
        return self.mode not in (LINK, FOLDER)


@dataclass(frozen=True)
class Tree:
    root: Path
    entries: tuple[Entry, ...]

    @functools.cached_property
    def checksum(self) -> str:
        """Unlike a task's digest, it covers the label and the run bits.

        Write bits are left out, since a copy through git or a zip file is the same task.
        """
        rows = [(e.path, e.mode | 0o200 if e.is_file else e.mode, e.content) for e in self.entries]
        return "sha256:" + hashlib.sha256(json.dumps(rows).encode()).hexdigest()

    @property
    def files(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_file]

    @property
    def links(self) -> dict[str, str]:
        return {entry.path: entry.content for entry in self.entries if entry.mode == LINK}


class TreeReader:
    """Reads a hard-linked file once, and shares its entry between the trees that hold it."""

    def __init__(self) -> None:
        self._linked: dict[tuple[int, ...], tuple[str, str]] = {}
        self._entries: dict[Entry, Entry] = {}

    def read(self, root: Path) -> Tree:
        entries, folders = [], [("", os.fspath(root))]
        try:
            for prefix, folder in folders:
                found = [e for e in os.scandir(folder) if prefix + e.name not in NOT_OF_THE_TASK]
                if prefix and not found:
                    entries.append(Entry(prefix[:-1], FOLDER))
                for item in found:
                    if item.is_dir(follow_symlinks=False):
                        folders.append((f"{prefix}{item.name}/", item.path))
                    else:
                        entries.append(self._entry(prefix + item.name, item))
        except OSError as error:
            raise BoatyardError(
                f"{error.filename or root} cannot be read: {error.strerror}.",
                "Check its permissions.",
            ) from None
        return Tree(root, tuple(sorted(entries)))

    def refuse_changed(self, tree: Tree) -> None:
        """Publishing can take hours, and what goes out must be what was scanned and labelled."""
        if self.read(tree.root).checksum != tree.checksum:
            raise BoatyardError(f"{tree.root} changed while it was being published.", AGAIN)

    def _entry(self, path: str, item: os.DirEntry[str]) -> Entry:
        if item.is_symlink():
            return Entry(path, LINK, os.readlink(item))  # noqa: PTH115
        status = item.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BoatyardError(f"{item.path} is a pipe, a socket or a device.", "Remove it.")
        key = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
        sha256, blob = self._linked.get(key) or file_names(item.path)
        if status.st_nlink > 1:
            self._linked[key] = sha256, blob
        entry = Entry(path, plain_mode(status.st_mode), sha256, status.st_size, blob)
        return self._entries.setdefault(entry, entry) if not entry.mode & 0o200 else entry


def plain_mode(mode: int) -> int:
    """Only the owner's write and run bits travel. The rest depend on a machine's umask."""
    return 0o444 | (mode & 0o200) | (0o111 if mode & 0o100 else 0)


def file_names(path: str | Path) -> tuple[str, str]:
    """Its SHA-256, by which the Hub knows a large file, and git's name, for a small one."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        sha256, blob = (
            hashlib.sha256(),
            hashlib.sha1(b"blob %d\0" % os.fstat(file.fileno()).st_size),
        )
        while chunk := file.read(1 << 16):
            sha256.update(chunk)
            blob.update(chunk)
    return sha256.hexdigest(), blob.hexdigest()


def is_inside(path: str) -> bool:
    """Whether it is a plain path that can only name something below a folder."""
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def parents_of(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def is_task_name(name: str) -> bool:
    """Whether it can be a task's path below a folder. `find_tasks` passes over hidden ones."""
    is_plain = is_inside(name) and name.isprintable() and "\\" not in name
    return is_plain and "/." not in f"/{name}" and len(name.encode()) <= 200


def is_pointer(path: Path) -> bool:
    """Whether it is what Git LFS leaves in a large file's place."""
    with path.open("rb") as file:
        return file.read(len(_POINTER)) == _POINTER
