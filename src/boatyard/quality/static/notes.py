"""What is true of so many tasks that it is said once for a run, and never for a task."""

from collections.abc import Mapping
from enum import Enum

from boatyard.task.reasons import Reason


class Trait(Enum):
    SHARED_VERIFIER = (
        f"{Reason.SHARED_VERIFIER}: the verifier runs in the agent's own sandbox in {{}}. There, "
        "an agent can replace the test runner or leave a process behind to write the reward. "
        'Set environment_mode = "separate" under [verifier].'
    )
    ROOT_AGENT = (
        "The agent is root, or the image's default user, in {} (Harbor's rule root-agent). "
        "Set `user` under [agent] where the work does not need root."
    )
    NO_DIGEST = (
        "An image is named by a version tag with no digest in {}, so a later build may get a newer "
        "one. Add @sha256:... to hold it still."
    )
    COMPOSE_UNCHECKED = (
        "Harbor's Compose rules were not applied to {}. They need a recent Docker Compose (but no "
        "daemon), the host variables that the task names, and a file with no `include`."
    )
    SHELL_UNCHECKED = "Shell syntax was not checked in {}. That needs bash 4 or newer on the PATH."


def notes_for(counts: Mapping[Trait, int], total: int) -> tuple[str, ...]:
    share = "this task" if total == 1 else f"{{:,}} of {total:,} tasks"
    return tuple(
        trait.value.format(share.format(counts[trait])) for trait in Trait if counts.get(trait)
    )
