"""Finds an interpreter and the versions on which a project of a given day installs."""

import asyncio
import contextlib
import re
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from harbor.environments.base import BaseEnvironment
from pydantic import BaseModel, ValidationError

from boatyard.sandbox import Runtime
from boatyard.sources.git import without_credentials
from boatyard.task.errors import BuildError, ProjectError, SandboxError
from boatyard.toolchains.contract import Environment, Overrides
from boatyard.toolchains.image.base import Base, from_image, given_base
from boatyard.toolchains.image.context import write_context
from boatyard.toolchains.python import interpreters
from boatyard.toolchains.python.dated.image import DatedImage, Request
from boatyard.toolchains.python.image import pinning
from boatyard.toolchains.python.image.dockerfile import Pins
from boatyard.toolchains.services import with_services

_CHECK_SECONDS = 120
# Loads pytest's plug-ins too, but none of the project's settings or tests.
_CHECK = "cd /tmp && PYTHONDONTWRITEBYTECODE=1 python3 -m pytest --version"


class _Found(BaseModel):
    """What resolve.py wrote. The project's code ran beside it, so none of it is trusted."""

    frozen: list[str]
    own: list[str]
    build_tools: list[str]
    left_out: list[str]
    day: str
    undated: list[str]
    late: list[str]


class Installer:
    def __init__(self) -> None:
        self._failures: dict[str, SandboxError | None] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def install(
        self, request: Request, overrides: Overrides, runtime: Runtime, scratch: Path
    ) -> Environment:
        builder = _Builder(runtime, scratch, request.repository.archive)
        failures: list[SandboxError] = []
        unbuildable: list[SandboxError] = []
        notes: list[str] = []
        for name, base in _bases(request, overrides):
            image = DatedImage(request, base)
            # The user's Dockerfile may copy the project, and so fail for one commit alone.
            if not overrides.dockerfile and (failure := await self._tools_failure(image, builder)):
                unbuildable.append(failure)
                notes.append(f"The image with {name} cannot be built here, so another is used.")
                continue
            try:
                installed = await _install(image, overrides.services, builder)
            except BuildError as error:
                failures.append(error)
                notes.append(f"The project did not install on {name}, so another is used.")
            else:
                return installed.model_copy(update={"notes": (*notes, *installed.notes)})
        first = [*failures, *unbuildable][0]
        if isinstance(first, BuildError):
            raise pinning.install_failure(first) from first
        raise first

    async def _tools_failure(self, image: DatedImage, builder: "_Builder") -> SandboxError | None:
        """A base that cannot be built takes long to say so, and is asked only once."""
        key = image.base.text
        async with self._turns[key]:
            if key not in self._failures:
                try:
                    async with builder.open(image.tools()):
                        self._failures[key] = None
                except SandboxError as error:
                    self._failures[key] = error
        return self._failures[key]


@dataclass(frozen=True)
class _Builder:
    runtime: Runtime
    scratch: Path
    archive: Path

    @contextlib.asynccontextmanager
    async def open(self, texts: Mapping[str, str]) -> AsyncIterator[BaseEnvironment]:
        files: dict[str, bytes | Path] = {name: text.encode() for name, text in texts.items()}
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            files["project.tar.gz"] = self.archive
            async with self.runtime.open(write_context(Path(folder, "image"), files)) as sandbox:
                yield sandbox


def _bases(request: Request, overrides: Overrides) -> Iterator[tuple[str, Base]]:
    if base := given_base(overrides):
        yield "the given base", base
        return
    if not (usable := interpreters.interpreters(request.needs.python, request.day)):
        names = ", ".join(each.name for each in interpreters.ALL)
        raise ProjectError(
            f"The project needs Python {request.needs.python}, and Debian's images have {names}.",
            "Name an image that has it, such as --base-image python:3.12-slim.",
        )
    yield from ((each.name, from_image(each.image)) for each in usable)


async def _install(image: DatedImage, services: Sequence[str], builder: _Builder) -> Environment:
    try:
        found = await _resolve(image, builder)
    except BuildError as error:
        if not (packages := pinning.system_packages_for(error.log)):
            raise
        image = replace(image, system_packages=packages)
        found = await _resolve(image, builder)
    # With its services, this is the very image that the tasks will use.
    environment = with_services(image.pinned(_pins(found, image)), services)
    async with builder.open({**environment.files, "Dockerfile": environment.dockerfile}) as sandbox:
        done = await sandbox.exec(_CHECK, timeout_sec=_CHECK_SECONDS)
    if done.return_code:
        raise BuildError("pytest does not start.", log=f"{done.stdout or ''}{done.stderr or ''}")
    return environment.model_copy(update={"notes": tuple(_notes(found, image.request))})


async def _resolve(image: DatedImage, builder: _Builder) -> _Found:
    async with builder.open(image.resolving()) as sandbox:
        done = await sandbox.exec("cat /opt/boatyard/found.json")
    try:
        return _Found.model_validate_json(done.stdout or "")
    except ValidationError:
        raise BuildError("The install left no list of its versions.") from None


def _pins(found: _Found, image: DatedImage) -> Pins:
    """Packages in the project's own folders are installed in place, like the project."""
    local = re.compile(rf"(?:-e |\S+ @ )file://{re.escape(image.base.workspace)}(/\S*)?")
    matches = [local.fullmatch(line) for line in found.frozen]
    folders = sorted({unquote(match[1]) for match in matches if match and match[1]})
    own = found.own if found.own in (["-e", "."], ["."]) else []
    for folder in filter(str.isprintable, folders):
        own = [*own, *["-e"] * (not folder.endswith((".whl", ".tar.gz", ".zip"))), f".{folder}"]
    remote = (line for line, match in zip(found.frozen, matches, strict=True) if not match)
    tools = " ".join(found.build_tools).replace("==", "-")
    pins = pinning.read_pins("\n".join(remote), tools, image.request.needs.name)
    return pins.model_copy(update={"own": tuple(own)})


def _notes(found: _Found, request: Request) -> Iterator[str]:
    for line in found.left_out:
        shown = re.sub(r"\?\S*", "", without_credentials(line))[:200]
        yield f"The test requirement {shown!r} would not install."
    if request.day is None:
        return
    if found.undated:
        names = ", ".join(found.undated)[:200] if found.day else "its packages"
        yield f"A package index gives no upload times for {names}, which have today's versions."
    elif not found.day:
        yield "The versions of a commit's own day would not install, so it has today's."
    if found.day and found.late:
        names = ", ".join(found.late)[:200]
        yield f"No release of a commit's day is left of {names}, so it has today's."
    if found.day and found.day != request.day.isoformat():
        yield "The versions of a commit's own day would not install, so it has later ones."
