"""Copies tasks, so that no file of a copy is also a file of its original."""

import os
import shutil
import stat
from pathlib import Path

from boatyard.task.config import NOT_OF_THE_TASK
from boatyard.task.shared_files import file_digest


class Copier:
    """Read-only files that are the same are linked to one another among its copies.

    They are never linked to the input, which a `chmod`, or root's editor, would then change too.
    """

    def __init__(self) -> None:
        self._digests: dict[tuple[int, int], str] = {}
        self._copies: dict[tuple[str, int], str] = {}

    def copy(self, task: Path, target: Path) -> None:
        target.mkdir(parents=True)
        folders = [(os.fspath(task), os.fspath(target))]
        for number, (source, folder) in enumerate(folders):
            for entry in list(os.scandir(source)):
                path = f"{folder}/{entry.name}"
                if number == 0 and entry.name in NOT_OF_THE_TASK:
                    continue
                if entry.is_file(follow_symlinks=False):
                    self._file(entry, path)
                elif entry.is_symlink():
                    Path(path).symlink_to(Path(entry.path).readlink())
                elif entry.is_dir():
                    os.mkdir(path)  # noqa: PTH102
                    folders.append((entry.path, path))

    def _file(self, entry: os.DirEntry[str], path: str) -> None:
        status = entry.stat()
        mode = stat.S_IMODE(status.st_mode) & 0o777
        if not mode & 0o222:
            key = (self._digest(entry, status), mode)
            try:
                os.link(self._copies[key], path)
                return
            except (KeyError, OSError):
                # File systems cap the links to a file, so later ones go to this new copy.
                self._copies[key] = path
        shutil.copyfile(entry.path, path)
        os.chmod(path, mode)  # noqa: PTH101

    def _digest(self, entry: os.DirEntry[str], status: os.stat_result) -> str:
        if status.st_nlink == 1:
            return file_digest(Path(entry.path))
        if (inode := (status.st_dev, status.st_ino)) not in self._digests:
            self._digests[inode] = file_digest(Path(entry.path))
        return self._digests[inode]
