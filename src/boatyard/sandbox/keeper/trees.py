"""Measuring and deleting folders that untrusted code has filled, however deep it made them."""

import contextlib
import os
import stat
from collections.abc import Iterator

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def _walk(path: str) -> Iterator[tuple[int, str, os.stat_result]]:
    """Yields each entry with its open parent, a folder after its content.

    It keeps one descriptor and no stack frames, and follows no link. If a folder is moved
    meanwhile, the walk ends early rather than climb somewhere else.
    """
    folder = os.open(path, _FOLDER)
    try:
        names = os.listdir(folder)
        above: list[tuple[os.stat_result, list[str], str, os.stat_result]] = []
        while names or above:
            if not names:
                parent, names, name, status = above.pop()
                folder = _step(folder, "..")
                if not os.path.samestat(os.fstat(folder), parent):
                    return
                yield folder, name, status
                continue
            name = names.pop()
            try:
                status = os.lstat(name, dir_fd=folder)
                if stat.S_ISDIR(status.st_mode):
                    parent = os.fstat(folder)
                    folder = _step(folder, name)
                    above.append((parent, names, name, status))
                    names = os.listdir(folder)
                    continue
            except OSError:
                continue
            yield folder, name, status
    finally:
        os.close(folder)


def _step(folder: int, name: str) -> int:
    entered = os.open(name, _FOLDER, dir_fd=folder)
    os.close(folder)
    return entered


def disk_usage(path: str) -> int:
    """Bytes in use. An empty file counts as one sector, so that using up inodes has a price."""
    total, linked = 0, set()
    with contextlib.suppress(FileNotFoundError):
        for _, _, status in _walk(path):
            if status.st_ino not in linked:
                total += max(status.st_blocks, 1) * 512
            if status.st_nlink > 1:
                linked.add(status.st_ino)
    return total


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        for folder, name, status in _walk(path):
            (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=folder)
        os.rmdir(path)
