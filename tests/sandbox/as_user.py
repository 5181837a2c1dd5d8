"""Runs a command as an unprivileged user who exists only in a private mount namespace.

    sudo .venv/bin/python tests/sandbox/as_user.py subordinate|single HOME COMMAND...

The machine's accounts are left alone. HOME is made if need be, and becomes the user's.
"""

import os
import stat
import sys
import tempfile
from pathlib import Path

import boatyard
from boatyard.sandbox.keeper import linux

UID = 61234
FIRST_SUBORDINATE = 7_000_000


def add_account(home: Path, *, subordinate: bool) -> None:
    ranges = f"tester:{FIRST_SUBORDINATE}:65536\n" if subordinate else ""
    texts = {
        "passwd": Path("/etc/passwd").read_text() + f"tester:x:{UID}:{UID}::{home}:/bin/sh\n",
        "group": Path("/etc/group").read_text() + f"tester:x:{UID}:\n",
        "subuid": ranges,
        "subgid": ranges,
    }
    folder = Path(tempfile.mkdtemp())
    linux.mount("tmpfs", str(folder))
    for name, text in texts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
        linux.bind(str(folder / name), f"/etc/{name}")
    os.spawnlp(os.P_WAIT, "umount", "umount", "--lazy", "--no-mtab", str(folder))
    folder.rmdir()


def expose(paths: list[Path]) -> None:
    """Python or the checkout may lie under a folder such as /root, which others cannot enter."""
    mounts = [(linux.clone_mount(str(path), False), path) for path in paths]
    for path in paths:
        for parent in reversed(path.parents):
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                linux.mount("tmpfs", str(parent), options="mode=755")
    for mount, path in mounts:
        if not path.exists():
            path.mkdir(parents=True)
            linux.move_mount(mount, str(path))


def main(ids: str, folder: str, *command: str) -> None:
    home = Path(folder).resolve()
    home.mkdir(parents=True, exist_ok=True)
    os.chown(home, UID, UID)
    os.umask(0o022)
    os.unshare(os.CLONE_NEWNS)
    linux.set_propagation(linux.MS_PRIVATE)
    add_account(home, subordinate=ids == "subordinate")
    checkout = Path(boatyard.__file__).parents[2]
    expose([Path(sys.base_prefix), checkout, Path(sys.prefix), home])
    os.setgroups([])
    os.setgid(UID)
    os.setuid(UID)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    own = {"HOME": str(home), "USER": "tester", "LOGNAME": "tester"}
    os.execvpe(command[0], command, kept | own | {"BOATYARD_CACHE": str(home / "cache")})


if __name__ == "__main__":
    main(*sys.argv[1:])
