"""A keeper's own folder in the store, and what it works out once for all its sandboxes."""

import contextlib
import os
from dataclasses import dataclass

from . import cgroups, layers, trees
from .privilege import Privilege

RUNNING, LOCKS = "running", "locks"
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.1.1\t{HOSTNAME}\n"
RESOLVER = "nameserver 10.0.2.3\n"  # Where slirp4netns answers.
# What a container engine supplies. It lies over the image, and enters no layer.
SCAFFOLD_FILES = {"etc/hostname": f"{HOSTNAME}\n", "etc/hosts": HOSTS, "etc/resolv.conf": RESOLVER}
APT_AS_ROOT = 'APT::Sandbox::User "root";\n'


@dataclass(frozen=True)
class Home:
    path: str
    lock: int
    hierarchies: list[cgroups.Hierarchy]
    privilege: Privilege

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
    home = Home(path, lock, cgroups.find_hierarchies(), Privilege.prepare())
    with open(f"{path}/cgroups", "w") as file:
        file.writelines(f"{hierarchy.path}\n" for hierarchy in home.hierarchies)
    os.mkdir(f"{path}/root")
    for folder in ("dev", "proc", "sys"):
        os.makedirs(f"{home.scaffold}/{folder}")
    apt = {"etc/apt/apt.conf.d/00-single-id": APT_AS_ROOT}
    for name, text in (SCAFFOLD_FILES | (apt if home.privilege.single_id else {})).items():
        os.makedirs(os.path.dirname(f"{home.scaffold}/{name}"), exist_ok=True)
        with open(f"{home.scaffold}/{name}", "w") as file:
            file.write(text)
    return home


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
    for name in os.listdir(LOCKS):
        if (lock := layers.hold(f"{LOCKS}/{name}", exclusive=True)) is not None:
            os.unlink(f"{LOCKS}/{name}")
            os.close(lock)
