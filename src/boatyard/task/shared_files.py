"""One read-only copy of each file that many tasks hold, hard-linked into them."""

import hashlib
import os
import shutil
import threading
from pathlib import Path


def file_digest(path: str | Path) -> str:
    """For a small file, `hashlib.file_digest` takes longer to make its buffer than to hash."""
    digest, file = hashlib.sha256(), os.open(path, os.O_RDONLY)
    try:
        while block := os.read(file, 1 << 16):
            digest.update(block)
    finally:
        os.close(file)
    return digest.hexdigest()


class SharedFiles:
    """A folder of files named by content. Deleting it harms no task."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pooled: dict[tuple[Path, bool], Path] = {}
        self._lock = threading.Lock()

    def link(self, source: Path, target: Path, *, executable: bool) -> None:
        with self._lock:
            if (source, executable) not in self._pooled:
                self._pooled[source, executable] = self._pool(source, executable)
        pooled = self._pooled[source, executable]
        try:
            target.hardlink_to(pooled)
        except OSError:
            # Some file systems have no hard links, and all of them cap the count.
            shutil.copy2(pooled, target)

    def _pool(self, source: Path, executable: bool) -> Path:
        digest = file_digest(source)
        pooled = self._folder / (f"{digest}.x" if executable else digest)
        # Someone may have edited a task's link in place, which changes this copy too.
        if not pooled.is_file() or file_digest(pooled) != digest:
            self._folder.mkdir(parents=True, exist_ok=True)
            pooled.unlink(missing_ok=True)
            shutil.copyfile(source, pooled)
        pooled.chmod(0o555 if executable else 0o444)
        return pooled
