"""A keeper's own folder in the store, and what it works out once for all its sandboxes."""

import contextlib
import os
from dataclasses import dataclass

from . import cgroups, layers, seccomp, trees

RUNNING = "running"
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.1.1\t{HOSTNAME}\n"
RESOLVER = "nameserver 10.0.2.3\n"  # Where slirp4netns answers.
# What a container engine supplies. It lies over the image, and enters no layer.
SCAFFOLD_FILES = {"etc/hostname": f"{HOSTNAME}\n", "etc/hosts": HOSTS, "etc/resolv.conf": RESOLVER}
_APT_AS_ROOT = {"etc/apt/apt.conf.d/00-single-id": 'APT::Sandbox::User "root";\n'}


@dataclass(frozen=True)
class Home:
    path: str
    lock: int
    uid_map: str
    gid_map: str
    hierarchies: list[cgroups.Hierarchy]
    filters: seccomp.Filters

    @property
    def single_id(self) -> bool:
        return self.uid_map == "0 0 1\n"

    @property
    def scaffold(self) -> str:
        return f"{self.path}/scaffold"


def settle() -> Home:
    """Makes the folder, locked for as long as the keeper lives."""
    lock = None
    while lock is None:  # Another keeper may sweep the folder away before it is locked.
        path = f"{RUNNING}/{os.urandom(6).hex()}"
        os.mkdir(path)
        lock = layers.hold(path, exclusive=True)
    home = Home(
        path,
        lock,
        _same_ids("uid_map"),
        _same_ids("gid_map"),
        cgroups.find_hierarchies(),
        seccomp.compile_filters(),
    )
    with open(f"{path}/cgroups", "w") as file:
        file.writelines(f"{hierarchy.path}\n" for hierarchy in home.hierarchies)
    os.mkdir(f"{path}/root")
    for folder in ("dev", "proc", "sys"):
        os.makedirs(f"{home.scaffold}/{folder}")
    for name, text in (SCAFFOLD_FILES | (_APT_AS_ROOT if home.single_id else {})).items():
        os.makedirs(os.path.dirname(f"{home.scaffold}/{name}"), exist_ok=True)
        with open(f"{home.scaffold}/{name}", "w") as file:
            file.write(text)
    return home


def _same_ids(name: str) -> str:
    """The map that gives a nested user namespace all of this one's ids, unchanged."""
    with open(f"/proc/self/{name}") as file:
        return "".join(f"{first} {first} {count}\n" for first, _, count in map(str.split, file))


def clear(path: str) -> None:
    """Removes a keeper's folder, and the cgroups of the sandboxes that it still lists."""
    with contextlib.suppress(FileNotFoundError), open(f"{path}/cgroups") as file:
        parents = file.read().splitlines()
        for name in os.listdir(path):
            if name.startswith("boatyard-"):
                cgroups.remove(parents, name)
    trees.remove(path)


def sweep() -> None:
    """Clears what killed keepers left behind."""
    for name in os.listdir(RUNNING):
        if (lock := layers.hold(f"{RUNNING}/{name}", exclusive=True)) is not None:
            clear(f"{RUNNING}/{name}")
            os.close(lock)
