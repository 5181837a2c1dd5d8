"""What a machine cannot give a sandbox, in the words that go into a task's evidence."""

from collections.abc import Set

from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper.messages import Spec

SINGLE_ID = "a single user id, so every command ran as root"
PROXIED = "the public network was HTTP and HTTPS only, through a proxy"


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
