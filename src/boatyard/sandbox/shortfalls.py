"""What a machine cannot give a sandbox, in the words that go into a task's evidence."""

import functools
import logging
from collections.abc import Set

from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper.messages import Spec
from boatyard.task.errors import SandboxError

SINGLE_ID = "a single user id, so every command ran as root"
PROXIED = "the public network was HTTP and HTTPS only, through a proxy"


def shortfalls(spec: Spec, cgroups: Set[str], demanded: Set[str]) -> list[str]:
    """Raises SandboxError if a `demanded` controller is one of those missing."""
    missed = limits_not_held(spec, cgroups)
    if broken := sorted(missed.keys() & demanded):
        raise SandboxError(
            f"A hard limit was demanded, but {missed[broken[0]]}.", "Run `boatyard doctor`."
        )
    return [*missed.values(), *([SINGLE_ID] if available_ids().is_single else [])]


@functools.cache
def warn_once(note: str) -> None:
    logging.getLogger(__name__).warning("Sandbox: %s. See `boatyard doctor`.", note)


def limits_not_held(spec: Spec, cgroups: Set[str]) -> dict[str, str]:
    """A note for each controller that was needed and is missing."""
    missed = {}
    if spec.memory_mb and "memory" not in cgroups:
        missed["memory"] = "the memory limit was held by polling, not by a cgroup"
    if spec.cpus and "cpu" not in cgroups:
        missed["cpu"] = "the CPU limit was not held"
    # Elsewhere RLIMIT_NPROC holds it, but the kernel exempts the host's root.
    if "pids" not in cgroups and available_ids().users[0][1] == 0:
        missed["pids"] = "the process limit was not held"
    return missed
