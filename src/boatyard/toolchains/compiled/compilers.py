"""Tries compilers in turn, and keeps the first that builds the project."""

import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from harbor.environments.base import BaseEnvironment

from boatyard.sandbox import Runtime
from boatyard.sources.git import without_credentials
from boatyard.task.errors import BuildError, ProjectError
from boatyard.toolchains.contract import Environment, Overrides
from boatyard.toolchains.image import base
from boatyard.toolchains.image.context import shared_files, write_context

type Version = tuple[int, int]

_CHECK_SECONDS = 1800
_TELLING = re.compile(r"(?i)error|^go: (?!downloading)|^E:|failed|\.go:\d+:")


@dataclass(frozen=True)
class Compiler:
    """One of Debian's. Code written from the day `superseded` on may need a later one."""

    version: Version
    image: str
    package: str
    superseded: date = date.max


@dataclass(frozen=True)
class Start:
    """How a Dockerfile begins. There is no `package` where the user's image has the compiler."""

    base: base.Base
    package: str = ""


def version_of(text: str) -> Version:
    found = re.match(r"(\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def by_preference(
    compilers: Sequence[Compiler], needed: Version, as_of: date | None
) -> list[Compiler]:
    """Those that are new enough: from the one of that day onwards, and then the older ones."""
    able = [compiler for compiler in compilers if compiler.version >= needed]
    current = [compiler for compiler in able if not as_of or as_of < compiler.superseded]
    return current + [compiler for compiler in reversed(able) if compiler not in current]


def starts(overrides: Overrides, able: Sequence[Compiler]) -> list[Start]:
    """The user's own base, or else one for each compiler."""
    if given := base.given_base(overrides):
        return [Start(given)]
    return [Start(base.from_image(compiler.image), compiler.package) for compiler in able]


def shell_step(command: str | None) -> list[str]:
    """The user's install command, as the arguments of a RUN."""
    return ["sh", "-ec", command] if command else []


@dataclass(frozen=True)
class Builder:
    archive: Path
    runtime: Runtime
    scratch: Path

    @asynccontextmanager
    async def open(self, environment: Environment) -> AsyncIterator[BaseEnvironment]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            files = shared_files(environment, self.archive)
            async with self.runtime.open(write_context(Path(folder, "image"), files)) as sandbox:
                yield sandbox

    async def first_that_builds(
        self,
        choices: Sequence[Start],
        describe: Callable[[Start], Awaitable[Environment]],
        check: Sequence[str],
    ) -> Environment:
        """If `check` fails with all, the first that installs: other commits may yet compile."""
        installed: list[Environment] = []
        failures: list[BuildError] = []
        for start in choices:
            try:
                environment = await describe(start)
                async with self.open(environment) as sandbox:
                    done = await sandbox.exec(
                        shlex.join(check), environment.workspace, timeout_sec=_CHECK_SECONDS
                    )
            except BuildError as error:
                failures.append(error)
                continue
            if not done.return_code:
                return environment
            said = " ".join(_telling(f"{done.stdout or ''}\n{done.stderr or ''}")[:1])
            notes = (*environment.notes, f"Not all of the project compiles. {said}".strip())
            installed.append(environment.model_copy(update={"notes": notes}))
        if installed:
            return installed[0]
        shown = _telling(failures[0].log)[-5:] or [failures[0].cause]
        raise ProjectError(
            "The project could not be installed:\n" + "\n".join(f"  {line}" for line in shown),
            "Add what it needs with --install-command, or start from --base-image or --dockerfile.",
        ) from failures[0]


def _telling(log: str) -> list[str]:
    lines = [line.strip()[:300] for line in without_credentials(log).splitlines() if line.strip()]
    return list(dict.fromkeys(filter(_TELLING.search, lines))) or lines
