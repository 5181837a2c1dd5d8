"""An image's ENTRYPOINT and HEALTHCHECK, as Harbor's Docker environment treats them."""

import asyncio
import contextlib
from dataclasses import replace

from harbor.environments.base import HealthcheckError

from boatyard.sandbox.build_log import BuildLog
from boatyard.sandbox.container import Command, Container
from boatyard.task.errors import SandboxError

_KEEP_ALIVE = ("sh", "-c", "sleep infinity")
_GRACE_SECONDS = 2


async def start_entrypoint(container: Container, command: Command) -> None:
    """Waits until it hands over to its arguments, or else for as long as Docker takes to start.

    Tasks come to rely on that delay: their first command expects the entrypoint's work done.
    """
    log = BuildLog()
    if await container.run(replace(command, argv=[*command.argv, *_KEEP_ALIVE], main=True), log):
        raise SandboxError(f"The image's ENTRYPOINT cannot start: {log}", "Mend the Dockerfile.")
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _GRACE_SECONDS
    while loop.time() < deadline and not await container.is_running(["sleep", "infinity"]):
        await asyncio.sleep(0.01)


async def wait_until_healthy(container: Container, check: Command, seconds: float) -> None:
    log = BuildLog()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await container.run(check, log):
                await asyncio.sleep(0.2)
            return
    raise HealthcheckError(f"The image's HEALTHCHECK did not pass in {seconds:g} seconds. {log}")
