"""Builds a plain Dockerfile step by step, each step in a sandbox over the layers before it."""

import asyncio
import contextlib
import functools
import os
import posixpath
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from boatyard.sandbox import store
from boatyard.sandbox.build_log import run_or_fail
from boatyard.sandbox.container import Container
from boatyard.sandbox.digests import digest
from boatyard.sandbox.dockerfile import Plan, Stage, Step, expand
from boatyard.sandbox.host_settings import NO_SETTINGS, host_settings
from boatyard.sandbox.keeper.messages import SETTINGS_DIR, Spec
from boatyard.sandbox.network import Network, own_addresses
from boatyard.sandbox.running import Running
from boatyard.sandbox.secrets.lent import NO_SECRETS, Secrets
from boatyard.sandbox.store import Image, Lease
from boatyard.task.errors import BuildError, SandboxError

BUILD_PROCESSES = 4096
MEND = "Mend that step of the Dockerfile."
_WITH_SECRETS = ("/bin/sh", "-c", f'. {SETTINGS_DIR}/secrets.sh; exec "$@"', "sh")
_IGNORE_FILES = (".dockerignore", ".containerignore", "Dockerfile.dockerignore")


def can_copy(plan: Plan, context: Path) -> bool:
    """Whether each source of a COPY is simply there: no link to follow, no file to ignore."""
    sources = [source for stage in plan.stages for source in _sources(stage)]
    if sources and any((context / name).exists() for name in _IGNORE_FILES):
        return False
    paths = (_inside(context, source) for source in sources)
    return all(os.path.realpath(path) == str(path) for path in paths)


def _sources(stage: Stage) -> list[str]:
    return [path for step in stage.steps if step.instruction == "COPY" for path in step.words[:-1]]


def _inside(context: Path, source: str) -> Path:
    return context / posixpath.normpath(f"/{source.lstrip('/')}").lstrip("/")


@contextlib.asynccontextmanager
async def building_over(
    image: Image, lease: Lease | None, *, online: bool, secrets: Secrets = NO_SECRETS
) -> AsyncIterator[Running]:
    """A container whose files can become a layer."""
    settings = await asyncio.to_thread(host_settings, secrets.servers) if online else NO_SETTINGS
    spec = Spec(
        image.layers,
        addresses=own_addresses(settings.endpoints),
        building=True,
        settings={**settings.files, **({"secrets.sh": secrets.script} if secrets else {})},
        processes=BUILD_PROCESSES,
    )
    container = await Container.start(spec, lease)
    async with container, contextlib.aclosing(Network(container)) as network:
        await network.set_public(online, settings.endpoints)
        yield Running(container, network, image, settings)


@dataclass(frozen=True)
class Build:
    plan: Plan
    context: Path
    """An absolute path with no link in it."""
    secrets: Secrets = NO_SECRETS

    async def over(self, base: Lease) -> Lease:
        """The finished image. Only the layers that the store lacks are built."""
        make: Callable[[], Awaitable[Lease]] = functools.partial(_again, base)
        name = base.image.layers[-1]
        if self.secrets:  # A step that made do without them is not the same step.
            name = store.layer_name(name, sorted(self.secrets.files))
        copies = any(map(_sources, self.plan.stages))
        contents = await asyncio.to_thread(self._digests) if copies else {}
        for stage in self.plan.stages:
            name = _name(name, stage, contents)
            make = functools.partial(
                store.obtain, name, functools.partial(self._layer, stage, name, make)
            )
        return await make()

    def _digests(self) -> dict[str, str]:
        contents = {}
        for source in (source for stage in self.plan.stages for source in _sources(stage)):
            try:
                contents[source] = digest(_inside(self.context, source))
            except OSError as error:
                cause = f"COPY cannot read {source} beside the Dockerfile: {error.strerror}."
                raise BuildError(cause, MEND) from error
        return contents

    async def _layer(self, stage: Stage, name: str, below: Callable[[], Awaitable[Lease]]) -> Lease:
        online = not stage.transient and stage.steps[-1].instruction == "RUN"
        secrets = self.secrets if online else NO_SECRETS
        async with contextlib.AsyncExitStack() as stack:
            parent = stack.enter_context(await below())
            image = parent.image
            running = await stack.enter_async_context(
                building_over(image, parent, online=online, secrets=secrets)
            )
            for step in stage.steps:
                if secrets and step.instruction == "RUN":
                    step = replace(step, words=(*_WITH_SECRETS, *step.words))
                try:
                    image = await self._apply(step, replace(running, image=image))
                except BuildError:
                    raise
                except SandboxError as error:
                    raise BuildError(f"`{step.summary}` failed.", MEND, str(error)) from error
            label = stage.steps[-1].summary
            if secrets:
                upper = running.container.scratch / "upper"
                await asyncio.to_thread(secrets.refuse_leaks, upper, f"`{label}`")
            return await running.container.publish(
                replace(image, layers=(*image.layers, name), label=label)
            )

    async def _apply(self, step: Step, running: Running) -> Image:
        image, container = running.image, running.container
        match step.instruction:
            case "ENV":
                pairs = (word.split("=", 1) for word in step.words)
                added = {name: expand(value, image.env) for name, value in pairs}
                return replace(image, env={**image.env, **added})
            case "USER":
                return replace(image, user=expand(step.words[0], image.env))
            case "ENTRYPOINT":
                return replace(image, entrypoint=step.words)
            case "WORKDIR":
                path = posixpath.join(image.workdir, expand(step.words[0], image.env))
                image = replace(image, workdir=posixpath.normpath(path))
                await container.make_folders([image.workdir], owner=image.user)
            case "COPY":
                target = posixpath.join(image.workdir, step.words[-1])
                if posixpath.basename(target) in (".", ".."):
                    target += "/"
                for source in (_inside(self.context, word) for word in step.words[:-1]):
                    await container.put(source, target, folder=source.is_dir())
            case "RUN":
                await run_or_fail(container, running.command(step.words), f"`{step.summary}`", MEND)
        return image


def _name(parent: str, stage: Stage, contents: Mapping[str, str]) -> str:
    steps = [(step.instruction, step.words) for step in stage.steps]
    copied = [contents[source] for source in _sources(stage)]
    boot = _boot_id() if stage.transient else ""
    return store.layer_name(parent, steps, copied, boot, transient=stage.transient)


async def _again(lease: Lease) -> Lease:
    return Lease(lease.image, os.dup(lease.lock))


@functools.cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()
