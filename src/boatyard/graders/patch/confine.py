"""Limits on a process that runs untrusted code, and the end of all that it started."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import resource
import signal
from pathlib import Path

NOBODY = 65534
_PR_SET_CHILD_SUBREAPER = 36
_LIMITS = {
    resource.RLIMIT_DATA: 3 << 30,
    resource.RLIMIT_FSIZE: 1 << 30,
    resource.RLIMIT_NPROC: 1024,
    resource.RLIMIT_CORE: 0,
}


@functools.cache
def can_switch_user() -> bool:
    """False in a sandbox that has a single user id."""
    child = os.fork()
    if not child:
        try:
            _become_nobody()
        except OSError:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0


def _become_nobody() -> None:
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def adopt_orphans() -> None:
    """Call this before starting children, so that `kill_descendants` finds every one."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    can_switch_user()


def confine() -> None:
    """Call this in the child."""
    os.setsid()
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    for kind, amount in _LIMITS.items():
        limit(kind, amount)
    if can_switch_user():
        _become_nobody()


def limit(kind: int, amount: int) -> None:
    hard = resource.getrlimit(kind)[1]
    amount = amount if hard == resource.RLIM_INFINITY else min(amount, hard)
    resource.setrlimit(kind, (amount, amount))


def share(workspace: Path) -> None:
    """Lets tests add files to the project, as many do, but change none that is there."""
    for folder, folders, _ in os.walk(workspace):
        Path(folder).chmod(0o1777)
        if folder.endswith("/node_modules"):  # Thousands of folders, and only caches go there.
            folders.clear()


def kill_descendants() -> None:
    """A killed child's own children become ours, so this repeats until there are none."""
    while True:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        children = _children()
        for child, group in children:
            # Its group may have changed since it was read, so it is killed by its own id too.
            for target in (child,) if group == os.getpgrp() else (-group, child):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(target, signal.SIGKILL)
        if children:
            with contextlib.suppress(ChildProcessError):
                os.wait()


def kill_confined() -> None:
    """Ends all that runs as the tests' user, even what a service started for them."""
    if can_switch_user():
        child = os.fork()
        if not child:
            with contextlib.suppress(OSError):
                _become_nobody()
                os.kill(-1, signal.SIGKILL)
            os._exit(0)
        os.waitpid(child, 0)


def _children() -> list[tuple[int, int]]:
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            _, parent, group = (entry / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if int(parent) == os.getpid():
                found.append((int(entry.name), int(group)))
    return found
