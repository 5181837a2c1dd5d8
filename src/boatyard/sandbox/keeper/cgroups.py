"""Memory, process and CPU limits, through whichever cgroups this user may write: v1 or v2."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .messages import Spec

CONTROLLERS = ("memory", "pids", "cpu")
VIEW = "/sys/fs/cgroup"
_PERIOD = 100_000


@dataclass(frozen=True)
class Hierarchy:
    """A cgroup under which sandboxes get their own."""

    path: str
    version: int
    controllers: tuple[str, ...]


def find_hierarchies(proc: str = "/proc/self") -> list[Hierarchy]:
    mounts = {}
    for line in _read(f"{proc}/mountinfo").splitlines():
        place, _, source = line.partition(" - ")
        kind, *_, options = source.split()
        if kind in ("cgroup", "cgroup2"):
            for name in options.split(",") if kind == "cgroup" else [""]:
                mounts[name] = place.split()[3:5]
    found = []
    for line in _read(f"{proc}/cgroup").splitlines():
        _, listed, own = line.split(":", 2)
        names = listed.split(",")
        if names[0] not in mounts:
            continue
        root, top = mounts[names[0]]
        path = os.path.normpath(os.path.join(top, os.path.relpath(own, root)))
        if not listed:
            found += _delegated(path, top)
        elif (wanted := _wanted(names)) and os.access(path, os.W_OK):
            found.append(Hierarchy(path, 1, wanted))
    return found


def _delegated(path: str, top: str) -> list[Hierarchy]:
    """A v2 cgroup with processes cannot pass controllers on, so the nearest above it that does."""
    while path.startswith(top) and os.access(f"{path}/cgroup.procs", os.W_OK):
        if wanted := _wanted(_read(f"{path}/cgroup.subtree_control").split()):
            return [Hierarchy(path, 2, wanted)]
        path = os.path.dirname(path)
    return []


def _wanted(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in CONTROLLERS if name in names)


def _settings(controller: str, version: int, spec: Spec) -> dict[str, object]:
    if controller == "memory" and spec.memory_mb:
        size = spec.memory_mb << 20
        if version == 1:
            return {"memory.limit_in_bytes": size, "memory.memsw.limit_in_bytes": size}
        return {"memory.max": size, "memory.swap.max": 0}
    if controller == "pids" and spec.processes:
        return {"pids.max": spec.processes}
    if controller == "cpu" and spec.cpus:
        quota = max(1000, round(spec.cpus * _PERIOD))
        return {"cpu.cfs_quota_us": quota} if version == 1 else {"cpu.max": f"{quota} {_PERIOD}"}
    return {}


def create(hierarchies: Iterable[Hierarchy], name: str, spec: Spec) -> tuple[list[str], set[str]]:
    """Returns the files through which a process joins, and the controllers that took effect."""
    entrances, held = [], set()
    for hierarchy in hierarchies:
        wanted = {key: _settings(key, hierarchy.version, spec) for key in hierarchy.controllers}
        # Even with no quota, a CPU group of its own keeps a busy sandbox to one fair share.
        if not any(wanted.values()) and "cpu" not in wanted:
            continue
        group = f"{hierarchy.path}/{name}"
        try:
            os.mkdir(group)
        except OSError:
            continue
        for controller, settings in wanted.items():
            # Only the first setting must hold: the one for swap is absent where there is none.
            written = [_write(f"{group}/{file}", value) for file, value in settings.items()]
            if written and written[0]:
                held.add(controller)
        # Moving one thread skips a system-wide lock that takes milliseconds.
        entrances.append(f"{group}/{'tasks' if hierarchy.version == 1 else 'cgroup.procs'}")
    return entrances, held


def views(
    hierarchies: Sequence[Hierarchy], name: str, held: set[str]
) -> list[tuple[str, str, bool]]:
    """Read-only binds that show the limits. Compilers and runtimes size their pools by them."""
    shown: dict[int, dict[str, str]] = {1: {}, 2: {}}
    for hierarchy in hierarchies:
        for controller in held.intersection(hierarchy.controllers) - {"pids"}:
            target = f"{VIEW}/{controller}" if hierarchy.version == 1 else VIEW
            shown[hierarchy.version][target] = f"{hierarchy.path}/{name}"
    return [(source, target, True) for target, source in (shown[1] or shown[2]).items()]


def join(entrances: Iterable[str]) -> None:
    for entrance in entrances:
        with open(entrance, "wb", buffering=0) as file:
            file.write(b"0")


def oom_kills(entrances: Iterable[str]) -> int:
    """How many processes the kernel has killed in these cgroups for want of memory."""
    for entrance in entrances:
        for name in ("memory.events", "memory.oom_control"):
            with contextlib.suppress(OSError, ValueError):
                words = _read(f"{os.path.dirname(entrance)}/{name}").split()
                return int(words[words.index("oom_kill") + 1])
    return 0


def remove(parents: Iterable[str], name: str) -> None:
    for parent in parents:
        with contextlib.suppress(OSError):
            os.rmdir(f"{parent}/{name}")


def _read(path: str) -> str:
    with open(path) as file:
        return file.read()


def _write(path: str, value: object) -> bool:
    try:
        with open(path, "wb", buffering=0) as file:
            file.write(str(value).encode())
    except OSError:
        return False
    return True
