"""Checks what this machine offers, and says how to mend what it lacks."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from boatyard.sandbox.ids import available_ids, has_subordinates, setuid_is_off
from boatyard.sandbox.keeper.cgroups import CONTROLLERS
from boatyard.sandbox.network import find_slirp
from boatyard.sandbox.probe import probe
from boatyard.sandbox.runtime import Runtime
from boatyard.sandbox.store import cache_dir
from boatyard.task.errors import SandboxError

_ENOUGH_DISK_GB = 5
# Each program, its Debian or Ubuntu package, and what needs it.
_PROGRAMS = (
    ("git", "git", "reading repositories"),
    ("buildah", "buildah", "pulling images, and Dockerfiles that are not plain"),
    ("mmdebstrap", "mmdebstrap debian-archive-keyring", "a Debian base where no registry answers"),
)
_KEYS = {
    "model key": ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
    "cloud sandbox key": ("DAYTONA_API_KEY", "E2B_API_KEY", "MODAL_TOKEN_ID"),
}


class Status(StrEnum):
    OK = "ok"
    ABSENT = "absent"
    """Optional, and not there."""
    LIMITED = "limited"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Diagnosis:
    environment: str | None
    """What `--env` defaults to here. None if nothing can run."""
    findings: tuple[Finding, ...]


async def diagnose() -> Diagnosis:
    sandbox, docker, podman = await asyncio.gather(_sandbox(), _engine("docker"), _engine("podman"))
    working = [found.name for found in (sandbox[0], docker, podman) if found.status == Status.OK]
    findings = (*sandbox, *_programs(), _disk(), docker, podman, _logins(), *_keys())
    return Diagnosis(working[0] if working else None, findings)


async def _sandbox() -> list[Finding]:
    try:
        controllers = await probe()
    except SandboxError as error:
        return [Finding("sandbox", Status.FAILED, error.cause, error.next_step)]
    started = Finding("sandbox", Status.OK, "user namespaces, overlays and seccomp work")
    return [started, _ids(), _cgroups(controllers), _network()]


def _ids() -> Finding:
    if not available_ids().is_single:
        return Finding("user ids", Status.OK, "commands can run as any user")
    detail = "only one, so every command runs as root and graders cannot drop privilege"
    return Finding("user ids", Status.LIMITED, detail, _fix_for_ids())


def _fix_for_ids() -> str:
    if os.geteuid() == 0:
        return "Run it outside this user namespace, or give that 65,536 ids."
    if setuid_is_off():
        return "Run it without no_new_privs, which a scheduler, service or container has set."
    fixes = [] if shutil.which("newuidmap") else ["sudo apt-get install uidmap"]
    if not (fixes and has_subordinates()):
        span = f"{(first := _first_free_id())}-{first + 65535}"
        fixes.append(f'sudo usermod --add-subuids {span} --add-subgids {span} "$USER"')
    return f"Run `{' && '.join(fixes)}`."


def _first_free_id() -> int:
    files = filter(Path.is_file, (Path("/etc/subuid"), Path("/etc/subgid")))
    rows = (line.split(":")[1:] for file in files for line in file.read_text().splitlines())
    return max([100_000, *(sum(map(int, row)) for row in rows if all(map(str.isdecimal, row)))])


def _cgroups(controllers: frozenset[str]) -> Finding:
    missing = [name for name in CONTROLLERS if name not in controllers]
    if not missing:
        return Finding("cgroups", Status.OK, "memory, process and CPU limits hold")
    if not Path("/sys/fs/cgroup/cgroup.controllers").exists():
        fix = "Run as root, or boot with `systemd.unified_cgroup_hierarchy=1`."
    elif missing == ["cpu"] or not Path("/run/systemd/system").exists():
        fix = "Delegate them to your cgroup; with systemd, put `Delegate=cpu memory pids` under "
        fix += "[Service] in `sudo systemctl edit user@.service`."
    else:
        fix = "Start Boatyard with `systemd-run --user --scope -p CPUWeight=100 boatyard ...`."
    return Finding("cgroups", Status.LIMITED, f"not writable for: {', '.join(missing)}", fix)


def _network() -> Finding:
    if find_slirp():
        return Finding("network", Status.OK, "public tasks get a network of their own")
    fix = "sudo chmod 666 /dev/net/tun"
    if not shutil.which("slirp4netns"):
        fix = "sudo apt-get install slirp4netns"
    elif not Path("/dev/net/tun").exists():
        fix = "sudo modprobe tun"
    detail = "builds and public tasks get HTTP and HTTPS only, through a proxy"
    return Finding("network", Status.LIMITED, detail, f"Run `{fix}`.")


def _programs() -> Iterator[Finding]:
    for program, package, use in _PROGRAMS if sys.platform == "linux" else _PROGRAMS[:1]:
        if shutil.which(program):
            yield Finding(program, Status.OK, f"for {use}")
        else:
            installer = "sudo apt-get" if sys.platform == "linux" else "brew"
            fix = f"Run `{installer} install {package}`."
            yield Finding(program, Status.LIMITED, f"missing; it is for {use}", fix)


def _disk() -> Finding:
    folder = next(path for path in (cache_dir(), *cache_dir().parents) if os.path.exists(path))  # noqa: PTH110
    free = shutil.disk_usage(folder).free / 2**30
    detail = f"{free:.0f} GB free for {cache_dir()}"
    if free >= _ENOUGH_DISK_GB:
        return Finding("disk", Status.OK, detail)
    fix = "Run `boatyard cache prune --all`, or set BOATYARD_CACHE to a larger disk."
    return Finding("disk", Status.LIMITED, detail, fix)


async def _engine(name: str) -> Finding:
    if not shutil.which(name):
        return Finding(name, Status.ABSENT, "not installed; only Compose and GPU tasks need one")
    try:
        await Runtime(name).resolve()
    except SandboxError:
        fix = f"`{name} info` and `{name} compose version` must both work for you."
        return Finding(name, Status.ABSENT, "installed, but not usable", fix)
    return Finding(name, Status.OK, f"usable with `--env {name}`")


def _logins() -> Finding:
    """Only whether there are any: no secret is shown, or sent anywhere."""
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or Path.home() / ".config", "containers")
    named = os.environ.get("REGISTRY_AUTH_FILE")
    registries: set[str] = set()
    for path in [Path(named)] if named else [runtime / "auth.json", docker]:
        try:
            config = json.loads(path.read_bytes())
            registries.update(config.get("auths", ()), config.get("credHelpers", ()))
        except OSError:
            continue
        except (ValueError, AttributeError, TypeError):
            return Finding("registry logins", Status.LIMITED, f"{path} is damaged", "Remove it.")
    if registries:
        return Finding("registry logins", Status.OK, ", ".join(sorted(registries)))
    return Finding("registry logins", Status.ABSENT, "for private images", "Run `docker login`.")


def _keys() -> Iterator[Finding]:
    for name, variables in _KEYS.items():
        if present := [variable for variable in variables if os.environ.get(variable)]:
            yield Finding(name, Status.OK, f"{', '.join(present)} is set")
        else:
            fix = f"Set your provider's variable, such as {variables[0]}."
            yield Finding(name, Status.ABSENT, "optional", fix)
