"""A run's working folder, in the cache. One that a killed run left is cleared by the next."""

import contextlib
import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from boatyard.sandbox.store import cache_dir
from boatyard.task.errors import OutputError

_MIN_FREE_BYTES = 32 << 20


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = cache_dir() / "runs"
    parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        with _locked(parent, wait=True):
            for other in parent.iterdir():
                with contextlib.suppress(OSError), _locked(other, wait=False):
                    shutil.rmtree(other)
            folder = Path(tempfile.mkdtemp(dir=parent))
            stack.enter_context(_locked(folder, wait=False))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def require_space(folder: Path) -> None:
    """On a full disk good tasks fail their checks, and no such verdict may be recorded."""
    if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder.parent.parent))


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def plain_disk_errors(folder: Path, when_full: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error) or error.errno == errno.EFBIG:
            raise OutputError(f"The disk is full: {error.filename or folder}", when_full) from error
        if error.errno in (errno.EACCES, errno.EROFS):
            raise OutputError(
                f"{error.filename}: {error.strerror}.",
                "Check its permissions. BOATYARD_CACHE moves the cache.",
            ) from error
        raise


@contextlib.contextmanager
def _locked(folder: Path, *, wait: bool) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
