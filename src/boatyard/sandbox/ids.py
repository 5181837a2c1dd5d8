"""Which of the host's user and group ids a sandbox gets."""

import contextlib
import functools
import os
import pwd
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_NEEDED = 65534  # Up to and including `nobody`, besides root.

type Ranges = tuple[tuple[int, int, int], ...]
"""For each range: its first id inside, its first id on the host, and its length."""


@dataclass(frozen=True)
class Ids:
    name: str
    """Files belong to different host ids under each mapping, so each has a store of this name."""
    users: Ranges
    groups: Ranges

    @property
    def is_single(self) -> bool:
        return self.name == "single"

    def apply(self, pid: int) -> None:
        """Maps them into the user namespace that process `pid` has just made."""
        if self.is_single:
            Path(f"/proc/{pid}/setgroups").write_text("deny")
        for kind, ranges in (("uid", self.users), ("gid", self.groups)):
            if self.name in ("root", "single"):
                lines = "".join("{} {} {}\n".format(*numbers) for numbers in ranges)
                Path(f"/proc/{pid}/{kind}_map").write_text(lines)
                continue
            numbers = [str(number) for numbers in ranges for number in numbers]
            result = subprocess.run(
                [f"new{kind}map", str(pid), *numbers], capture_output=True, text=True, check=False
            )
            if result.returncode:
                raise OSError(result.stderr.strip())


@functools.cache
def available_ids() -> Ids:
    """All ids for root; the subordinate ids of a user who has enough; else the user's own."""
    uid, gid = os.geteuid(), os.getegid()
    if uid == 0:
        users, groups = _visible("uid_map"), _visible("gid_map")
        if min(sum(length for *_, length in ranges) for ranges in (users, groups)) > _NEEDED:
            return Ids("root", users, groups)
    elif _can_map_subordinates():
        sub_users, sub_groups = _subordinate("subuid", uid), _subordinate("subgid", uid)
        if sub_users and sub_groups:
            return Ids(
                f"subordinate-{sub_users[0]}",
                ((0, uid, 1), (1, *sub_users)),
                ((0, gid, 1), (1, *sub_groups)),
            )
    return Ids("single", ((0, uid, 1),), ((0, gid, 1),))


def _visible(name: str) -> Ranges:
    rows = map(str.split, Path("/proc/self", name).read_text().splitlines())
    return tuple((int(first), int(first), int(length)) for first, _, length in rows)


def setuid_is_off() -> bool:
    """As it is once a scheduler has set no_new_privs. The programs that map ids are setuid."""
    return "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()


def has_subordinates() -> bool:
    return all(_subordinate(name, os.geteuid()) for name in ("subuid", "subgid"))


def _can_map_subordinates() -> bool:
    return not setuid_is_off() and all(map(shutil.which, ("newuidmap", "newgidmap")))


def _subordinate(name: str, uid: int) -> tuple[int, int] | None:
    with contextlib.suppress(OSError, KeyError, ValueError):
        owners = (pwd.getpwuid(uid).pw_name, str(uid))
        for line in Path("/etc", name).read_text().splitlines():
            owner, *numbers = line.split(":")
            if owner in owners and len(numbers) == 2 and int(numbers[1]) >= _NEEDED:
                return int(numbers[0]), int(numbers[1])
    return None
