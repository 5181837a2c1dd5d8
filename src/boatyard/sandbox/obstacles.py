"""Why the embedded sandbox cannot start on a machine, and what to do about it."""

import os
import sys
from pathlib import Path

from boatyard.sandbox.store import cache_dir
from boatyard.task.errors import SandboxError

ELSEWHERE = "use Docker or Podman with `--env docker` or `--env podman`"
# A kernel setting, the value that forbids user namespaces, and one that allows them.
_SWITCHES = (
    ("user.max_user_namespaces", "0", "28633"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
)


def cannot_start(detail: str) -> SandboxError:
    cause, fix = _diagnose(detail)
    return SandboxError(
        f"The embedded sandbox cannot start here: {cause}.",
        f"{fix}, or {ELSEWHERE}." if fix else f"Instead, {ELSEWHERE}.",
    )


def _diagnose(detail: str) -> tuple[str, str]:
    if sys.platform != "linux":
        return "it needs Linux", ""
    if "No space left" in detail and _setting("user.max_user_namespaces") != "0":
        return f"{detail} (the disk, or a limit on namespaces)", "Run `boatyard cache prune --all`"
    if "libseccomp.so" in detail:
        return "libseccomp is missing", "Run `sudo apt-get install libseccomp2`"
    if str(cache_dir()) in detail or "Not a directory" in detail:
        return detail, "Set BOATYARD_CACHE to a folder that you can write, on a local disk"
    for name, forbids, allows in _SWITCHES:
        if _setting(name) == forbids and (os.geteuid() or name.startswith("user.")):
            return (
                f"user namespaces are turned off ({name} is {forbids})",
                f"Run `sudo sysctl -w {name}={allows}`",
            )
    if "newuidmap" in detail or "newgidmap" in detail:
        return detail, "Mend or remove your lines in /etc/subuid and /etc/subgid"
    if "mount overlay" in detail:
        if _kernel() < (5, 12):
            return f"it needs Linux 5.12 or newer, and this is {os.uname().release}", ""
        return (
            f"the file system of {cache_dir()} cannot hold an overlay ({detail})",
            "Set BOATYARD_CACHE to a folder on ext4, XFS or Btrfs (in a container, a volume)",
        )
    if "not permitted" in detail or "Permission denied" in detail:
        return (
            f"namespaces are forbidden, as they are inside most containers ({detail})",
            "Start that container with `--privileged`",
        )
    return detail, "Run `boatyard doctor`"


def _setting(name: str) -> str | None:
    try:
        return Path("/proc/sys", *name.split(".")).read_text().strip()
    except OSError:
        return None


def _kernel() -> tuple[int, ...]:
    return tuple(int(part) for part in os.uname().release.split(".")[:2] if part.isdecimal())
