"""What a sandbox's processes may do: ids, capabilities, system calls and resource limits."""

import os
import resource
import socket
from dataclasses import dataclass
from typing import Self

from . import linux, messages, seccomp
from .messages import Spec

# Docker's default set.
_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "NET_RAW": 13,
    "SYS_CHROOT": 18,
    "MKNOD": 27,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}


@dataclass(frozen=True)
class Privilege:
    uid_map: str
    gid_map: str
    filters: seccomp.Filters

    @classmethod
    def prepare(cls) -> Self:
        return cls(_same_ids("uid_map"), _same_ids("gid_map"), seccomp.compile_filters())

    @property
    def single_id(self) -> bool:
        return self.uid_map == "0 0 1\n"

    def give_up(self, spec: Spec, parent: socket.socket) -> None:
        """The parent must be in `supervise`."""
        # A user namespace that owns none of the others: its capabilities reach only the sandbox's
        # files and processes, and the kernel counts its processes apart from other sandboxes'.
        os.unshare(os.CLONE_NEWUSER)
        messages.send(parent, {"do": "map"})
        messages.receive(parent)
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # No command may trace us, or open our files.
        # Only the soft limit, so that `ulimit -c` works.
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        if spec.processes:
            _lower(resource.RLIMIT_NPROC, spec.processes)
        if spec.disk_mb:
            _lower(resource.RLIMIT_FSIZE, spec.disk_mb << 20)
        # Loaded while we may, the filters need no no_new_privs, so sudo works as in Docker.
        linux.load_filter(self.filters.standard)
        if spec.refuse_fallocate:
            linux.load_filter(self.filters.no_fallocate)
        self.cover_for_missing_ids(spec)
        linux.keep_capabilities(frozenset(_CAPABILITIES.values()))

    def cover_for_missing_ids(self, spec: Spec) -> None:
        """Lets tar and package installers work. Outside a build, setuid still fails honestly."""
        if self.single_id:
            linux.load_filter(self.filters.pretend_owners)
            if spec.building:
                linux.load_filter(self.filters.pretend_identity)

    def supervise(self, pid: int, child: socket.socket) -> None:
        """Maps the child's ids when it asks, and returns when it sends an empty message."""
        while step := messages.receive(child)[0]:
            if "error" in step:
                raise OSError(step["error"])
            for name, ids in (("uid_map", self.uid_map), ("gid_map", self.gid_map)):
                with open(f"/proc/{pid}/{name}", "w") as file:
                    file.write(ids)
            messages.send(child, {})


def _same_ids(name: str) -> str:
    """The map that gives a nested user namespace all of this one's ids, unchanged."""
    with open(f"/proc/self/{name}") as file:
        return "".join(f"{first} {first} {count}\n" for first, _, count in map(str.split, file))


def _lower(limit: int, value: int) -> None:
    ceiling = resource.getrlimit(limit)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(limit, (value, value))
