"""Adding layers to the store and removing them. Paths are relative to the store.

A layer is a folder with its files in `root` and a `record.json`. It appears and disappears by
one rename. Whoever uses an image holds a shared lock on its top layer; a layer is removed only
under an exclusive lock, and only when none stands on it.
"""

import contextlib
import fcntl
import itertools
import json
import os
import time
from collections import Counter
from collections.abc import Iterable

from . import linux, trees
from .messages import Message

LASTING, TRANSIENT = "layers", "transient"
RECORD = "record.json"
_AT_ONCE = 256  # Each batch to prune takes that many locks, and reads every record.


def hold(path: str, *, exclusive: bool = False) -> int | None:
    """Locks a path without waiting. None if it is gone, or is locked against this use."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return None
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), os.stat(path)):
            return descriptor
    os.close(descriptor)
    return None


def publish(scratch: str, name: str, record: Message) -> int:
    """Makes a container's files a layer, and returns a shared lock on it."""
    staged = f"{scratch}/layer"
    os.mkdir(staged)
    os.rename(f"{scratch}/upper", f"{staged}/root")
    with open(f"{staged}/{RECORD}", "w") as file:
        json.dump({**record, "bytes": trees.disk_usage(staged)}, file)
    lock = hold(staged)
    assert lock is not None
    # A transient layer's name changes at each boot, so it need not survive a power cut.
    if not name.startswith(TRANSIENT):
        linux.syncfs(lock)
    os.rename(staged, name)
    return lock


def records(store: str, shelves: Iterable[str] = (LASTING, TRANSIENT)) -> dict[str, Message]:
    """Each layer's record, with the time of its last use as `used`."""
    found = {}
    for shelf in shelves:
        for key in os.listdir(f"{store}/{shelf}"):
            path = f"{store}/{shelf}/{key}"
            with contextlib.suppress(FileNotFoundError), open(f"{path}/{RECORD}") as file:
                try:
                    record = json.load(file)
                except ValueError:  # Cut short by a power cut; it must still be removable.
                    record = {"layers": [f"{shelf}/{key}"], "label": "damaged", "bytes": 1 << 20}
                found[f"{shelf}/{key}"] = {**record, "used": os.stat(path).st_mtime}
    return found


def _discard(names: Iterable[str], bin_folder: str) -> list[str]:
    """Removes, in that order, those that are idle and that none stands on. Returns their names."""
    doomed = {}
    with contextlib.ExitStack() as held:
        locked = []
        for name in names:
            if (lock := hold(name, exclusive=True)) is not None:
                held.callback(os.close, lock)
                locked.append(name)
        if not locked:
            return []
        # Only a holder of a layer can add one on top, so the answers cannot change now.
        lasting = any(name.startswith(LASTING) for name in locked)
        known = records(".", [LASTING, TRANSIENT] if lasting else [TRANSIENT])
        above = Counter(name for record in known.values() for name in record["layers"][:-1])
        for name in locked:
            if name in known and not above[name]:
                doomed[name] = f"{bin_folder}/{os.urandom(8).hex()}"
                os.rename(name, doomed[name])
                above.subtract(known[name]["layers"][:-1])
    for path in doomed.values():
        trees.remove(path)
    return list(doomed)


def trim_transient(budget: int, bin_folder: str) -> None:
    """Removes idle transient layers, least recently used first, down to `budget` bytes."""
    known = records(".", [TRANSIENT])
    excess = sum(record["bytes"] for record in known.values()) - budget
    while excess > 0:
        before = excess
        for name in sorted(known, key=lambda name: known[name]["used"]):
            if excess > 0 and _discard([name], bin_folder):
                excess -= known.pop(name)["bytes"]
        if excess == before:
            return


def prune(idle_seconds: float, bin_folder: str) -> list[int]:
    """Removes the layers that nothing has used for that long, and returns their sizes."""
    known = records(".")
    cutoff = time.time() - idle_seconds
    idle = [name for name in known if known[name]["used"] <= cutoff]
    idle.sort(key=lambda name: -len(known[name]["layers"]))
    batches = itertools.batched(idle, _AT_ONCE)
    return [known[name]["bytes"] for batch in batches for name in _discard(batch, bin_folder)]
