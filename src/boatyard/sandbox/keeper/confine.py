"""Turns a fresh fork into the inside of a container: namespaces, mounts, then less privilege."""

import contextlib
import os
import resource
import socket
import sys

from . import linux, messages
from .home import HOSTNAME, Home
from .linux import MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY
from .messages import SETTINGS_DIR, Spec

# Docker's default set.
CAPABILITIES = {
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
_INERT = MS_NOSUID | MS_NODEV | MS_NOEXEC
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "ptmx": "pts/ptmx",
}
_READ_ONLY = ("proc/bus", "proc/fs", "proc/irq", "proc/sys", "proc/sysrq-trigger")
_HIDDEN = (
    *("proc/acpi", "proc/asound", "proc/interrupts", "proc/kcore", "proc/keys"),
    *("proc/latency_stats", "proc/sched_debug", "proc/scsi", "proc/timer_list"),
    *("sys/firmware", "sys/devices/virtual/powercap"),
)


def enter(spec: Spec, scratch: str, home: Home, warden: socket.socket) -> None:
    linux.rename_process("init")
    os.setsid()
    os.unshare(os.CLONE_NEWNS | os.CLONE_NEWIPC | os.CLONE_NEWUTS)
    linux.set_propagation(linux.MS_PRIVATE)
    if not spec.host_network:
        _own_network(spec)
    if spec.layers is None:
        linux.mount("proc", "/proc", _INERT)
    else:
        os.unshare(os.CLONE_NEWCGROUP)
        socket.sethostname(HOSTNAME)
        _mount_root(spec, scratch, home)
        _give_up_privilege(spec, home, warden)
    if home.single_id:
        linux.load_filter(home.filters.pretend_owners)
        if spec.building:
            linux.load_filter(home.filters.pretend_identity)
    if spec.layers is not None:
        linux.keep_capabilities(frozenset(CAPABILITIES.values()))


def _own_network(spec: Spec) -> None:
    os.unshare(os.CLONE_NEWNET)
    linux.raise_loopback(spec.addresses)
    # Cloud machines hand out their credentials at a link-local address.
    linux.reject_route("169.254.0.0", "255.255.0.0")
    # A sandbox has no capability over its network, so low ports and ping must need none.
    with open("/proc/self/gid_map") as ids:
        last_group = min(sum(int(line.split()[2]) for line in ids) - 1, 65535)
    settings = {"ip_unprivileged_port_start": "0", "ping_group_range": f"0 {last_group}"}
    for name, value in settings.items():
        with contextlib.suppress(OSError), open(f"/proc/sys/net/ipv4/{name}", "w") as file:
            file.write(value)


def _mount_root(spec: Spec, scratch: str, home: Home) -> None:
    # Relative paths keep the host's out of the mount table, and many layers within its limit.
    lower = ":".join([home.scaffold, *(f"{layer}/root" for layer in reversed(spec.layers or ()))])
    folders = f"lowerdir={lower},upperdir={scratch}/upper,workdir={scratch}/work"
    # Without `volatile`, unmounting flushes the host's whole file system.
    linux.mount("overlay", f"{home.path}/root", MS_NODEV, f"{folders},userxattr,volatile")
    os.chdir(f"{home.path}/root")
    linux.mount("proc", "proc", _INERT)
    with contextlib.suppress(PermissionError):  # Refused where the host's own is partly hidden.
        linux.mount("sysfs", "sys", _INERT | MS_RDONLY)
    _mount_devices(spec)
    for path in filter(os.path.exists, _READ_ONLY):
        linux.bind(path, path, read_only=True)
    for path in filter(os.path.exists, _HIDDEN):
        if os.path.isdir(path):
            linux.mount("tmpfs", path, _INERT | MS_RDONLY)
        else:
            linux.bind("dev/null", path)
    # Targets are looked up only after the pivot, so that the image's links cannot lead outside.
    shared = [(linux.clone_mount(source, read_only), to) for source, to, read_only in spec.binds]
    linux.pivot_root()
    for mount, target in shared:
        _attach(mount, target)


def _mount_devices(spec: Spec) -> None:
    linux.mount("tmpfs", "dev", MS_NOSUID, "mode=755,size=64m")
    for name in _DEVICES:
        os.mknod(f"dev/{name}")
        # These are the host's own nodes. Read-only stops chmod, not writing.
        linux.bind(f"/dev/{name}", f"dev/{name}", read_only=True)
    for name, target in _LINKS.items():
        os.symlink(target, f"dev/{name}")
    for name in ("pts", "shm"):
        os.mkdir(f"dev/{name}")
    linux.mount("devpts", "dev/pts", MS_NOSUID | MS_NOEXEC, "ptmxmode=666,mode=620,max=256")
    linux.mount("tmpfs", "dev/shm", _INERT, "mode=1777,size=64m")
    for name, text in spec.settings.items():
        os.makedirs(f".{SETTINGS_DIR}", exist_ok=True)
        with open(f".{SETTINGS_DIR}/{name}", "w") as file:
            file.write(text)


def _attach(mount: int, target: str) -> None:
    if os.path.isdir(mount):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)
    linux.move_mount(mount, target)
    os.close(mount)


def _give_up_privilege(spec: Spec, home: Home, warden: socket.socket) -> None:
    # The files are the sandbox's from here on, so nothing more may be imported.
    sys.path.clear()
    sys.meta_path.clear()
    # A user namespace that owns none of the others: its capabilities reach only the sandbox's
    # files and processes, and the kernel counts its processes apart from other sandboxes'.
    os.unshare(os.CLONE_NEWUSER)
    messages.send(warden, {"do": "map"})
    messages.receive(warden)
    linux.prctl(linux.PR_SET_DUMPABLE, 0)  # No command may trace this process or open its files.
    _lower(resource.RLIMIT_CORE, 0)
    if spec.processes:
        _lower(resource.RLIMIT_NPROC, spec.processes)
    if spec.disk_mb:
        _lower(resource.RLIMIT_FSIZE, spec.disk_mb << 20)
    linux.load_filter(home.filters.standard)
    if spec.refuse_fallocate:
        linux.load_filter(home.filters.no_fallocate)


def _lower(limit: int, value: int) -> None:
    ceiling = resource.getrlimit(limit)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(limit, (value, value))
