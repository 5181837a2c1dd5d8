"""Starts and stops an empty container, to learn what this machine allows."""

from boatyard.sandbox.container import Container
from boatyard.sandbox.keeper.messages import Spec


async def probe() -> frozenset[str]:
    """Returns the cgroup controllers that work. Raises SandboxError if no sandbox can start."""
    async with await Container.start(Spec([], memory_mb=256, cpus=1, processes=64)) as container:
        return container.cgroups
