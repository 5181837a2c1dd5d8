"""How a build step or a tool fails: with the end of what it printed."""

import contextlib
from collections.abc import Iterator

from boatyard.sandbox.container import Command, Container
from boatyard.task.errors import BuildError

_KEPT_BYTES = 8000


class SandboxBuildFailedError(BuildError):
    """Harbor's error policy goes by this name: a trial that raises it is never graded."""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.cause, self.log, self.next_step]))


@contextlib.contextmanager
def never_graded() -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        raise SandboxBuildFailedError(error.cause, error.next_step, error.log) from None


def tail(text: str) -> str:
    return text[-_KEPT_BYTES:].strip()


class BuildLog:
    def __init__(self) -> None:
        self._kept = b""

    async def __call__(self, data: bytes) -> bool:
        self._kept = (self._kept + data)[-_KEPT_BYTES:]
        return True

    def __str__(self) -> str:
        return self._kept.decode(errors="replace").strip()


async def run_or_fail(container: Container, command: Command, what: str, next_step: str) -> str:
    """Returns the end of the output, or raises BuildError with it."""
    log = BuildLog()
    if status := await container.run(command, log):
        raise BuildError(f"{what} failed with exit status {status}.", next_step, str(log))
    return str(log)
