"""Digests of what a build copies, without reading a large archive again at every start."""

import hashlib
import os
import stat
import threading
from collections import OrderedDict
from pathlib import Path

from boatyard.sandbox.keeper.archive import walk

_LARGE_BYTES = 64 * 1024
_REMEMBERED = 32

# Each entry keeps its file open, so that no other file can take over the inode's number.
_known: OrderedDict[tuple[int, ...], tuple[str, int]] = OrderedDict()
_guard = threading.Lock()


def digest(path: Path) -> str:
    """Of a file, or of everything in a folder: names, modes, links and content."""
    entries = walk(str(path)) if path.is_dir() else [(str(path), "")]
    total = hashlib.sha256()
    for child, name in entries:
        status = os.lstat(child)
        content = ""
        if stat.S_ISLNK(status.st_mode):
            content = str(Path(child).readlink())
        elif stat.S_ISREG(status.st_mode):
            content = _of_file(Path(child))
        total.update(repr((name, status.st_mode, content)).encode())
    return total.hexdigest()


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size < _LARGE_BYTES:
            return hashlib.sha256(file.read()).hexdigest()
        # Each new hard link moves the change time, so a read-only file is judged without it.
        changed = status.st_ctime_ns if status.st_mode & 0o222 else 0
        identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed)
        with _guard:
            if identity not in _known:
                content = hashlib.file_digest(file, "sha256").hexdigest()
                _known[identity] = content, os.dup(file.fileno())
                if len(_known) > _REMEMBERED:
                    os.close(_known.popitem(last=False)[1][1])
            _known.move_to_end(identity)
            return _known[identity][0]
