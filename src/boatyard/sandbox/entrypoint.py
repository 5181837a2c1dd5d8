"""An image's ENTRYPOINT and HEALTHCHECK, as Harbor's Docker environment treats them."""

import asyncio
import contextlib
from dataclasses import replace

from harbor.environments.base import HealthcheckError

from boatyard.sandbox.build_log import BuildLog
from boatyard.sandbox.container import Command, Container
from boatyard.task.errors import SandboxError

_KEEP_ALIVE = ("sh", "-c", "sleep infinity")
_ASLEEP = ("sleep", "infinity")
_GRACE_SECONDS = 2
_BUSY_SECONDS = 10
_QUIET_SECONDS = 0.1


async def start_entrypoint(container: Container, command: Command) -> None:
    """Docker takes seconds to start, and tasks come to rely on that delay.

    Their first command expects the entrypoint's work done, and the servers it started listening.
    """
    log = BuildLog()
    if await container.run(replace(command, argv=[*command.argv, *_KEEP_ALIVE], main=True), log):
        raise SandboxError(f"The image's ENTRYPOINT cannot start: {log}", "Mend the Dockerfile.")
    await _settle(container)


async def _settle(container: Container) -> None:
    """Waits for the hand-over to the arguments, and for what was started to come to rest."""
    clock = asyncio.get_running_loop().time
    began = stirred = clock()
    while clock() < began + _BUSY_SECONDS:
        processes = await container.processes()
        handed_over = any(process.argv == _ASLEEP for process in processes)
        others = [process for process in processes if process.argv not in (_ASLEEP, _KEEP_ALIVE)]
        if handed_over and not others:
            return
        pending = not handed_over or any(process.argv[:1] == ("sleep",) for process in others)
        is_busy = any(process.is_busy for process in others)
        if is_busy or (pending and clock() < began + _GRACE_SECONDS):
            stirred = clock()
        elif clock() > stirred + _QUIET_SECONDS:
            return
        await asyncio.sleep(0.01)


async def wait_until_healthy(container: Container, check: Command, seconds: float) -> None:
    log = BuildLog()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await container.run(check, log):
                await asyncio.sleep(0.2)
            return
    raise HealthcheckError(f"The image's HEALTHCHECK did not pass in {seconds:g} seconds. {log}")
