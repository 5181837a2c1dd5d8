"""The images in the user's repository. Each is pushed once, and found again by its tag."""

import asyncio
import contextlib
import hashlib
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from boatyard.hub.errors import AGAIN
from boatyard.hub.images.contexts import Context
from boatyard.sandbox import Runtime, dockerfile, images
from boatyard.sandbox.buildah.export import Exporter
from boatyard.sandbox.buildah.repository import RegistryError, Repository
from boatyard.sandbox.buildah.traces import host_traces
from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.options import SandboxOptions
from boatyard.sandbox.secrets.lent import read_secrets
from boatyard.sandbox.store import Image
from boatyard.task.errors import BuildError, SandboxError

_TAG_LABEL = "boatyard.steps"

type StandIns = frozenset[str]
"""The notes that say of a base that it was bootstrapped, or replaced by an alias."""


@dataclass(frozen=True)
class Shelved:
    """`image` is what the registry serves under `reference`."""

    reference: str
    image: Image


def stand_ins(notes: Iterable[str]) -> StandIns:
    return frozenset(note for note in notes if note.startswith("base "))


def tag_of(context: Context, bases: StandIns) -> str:
    named = json.dumps([context.key, sorted(bases)])
    return f"steps-{hashlib.sha256(named.encode()).hexdigest()[:40]}"


class Shelf:
    """Two builds of the same steps differ in their bytes, so the first that is pushed stays."""

    def __init__(
        self, repository: Repository, runtime: Runtime, scratch: Path, report: Callable[[str], None]
    ) -> None:
        self._repository, self._scratch, self._report = repository, scratch, report
        given = {k: v for k, v in runtime.options.items() if k == "base_alias"}
        self._aliases = {**SandboxOptions.model_validate(given).base_alias, **runtime.base_aliases}
        self._secrets = read_secrets(runtime.build_secrets)
        self._exporter = Exporter(repository.buildah, host_traces(self._secrets))
        self._known: dict[tuple[str, StandIns | None], Shelved | BuildError] = {}
        self._tagged: dict[str, Shelved] = {}

    async def obtain(self, context: Context, proven_on: StandIns | None) -> Shelved:
        """`proven_on` is what a verified label says of its base. No other image will do for it.

        A BuildError concerns only the tasks that have these steps.
        """
        if (key := (context.key, proven_on)) not in self._known:
            try:
                with self._secrets.hidden_from_errors():
                    found = await self._find(tag_of(context, proven_on or frozenset()))
                    self._known[key] = found or await self._make(context, proven_on)
            except BuildError as error:
                self._known[key] = error
        if isinstance(known := self._known[key], BuildError):
            raise known.with_traceback(None)
        return known

    async def _find(self, tag: str) -> Shelved | None:
        if tag not in self._tagged and (reference := await self._repository.find(tag)):
            self._report(f"Found {reference}")
            await self._fetch(reference, tag)
        return self._tagged.get(tag)

    async def _fetch(self, reference: str, tag: str) -> Shelved:
        try:
            with await images.named_image(reference, {}) as lease:
                image = lease.image
        except BuildError as error:
            raise RegistryError(
                f"{reference} is in the registry, but cannot be pulled: {error.log[-400:]}",
                "Check the network, the disk and your login, then run again.",
            ) from None
        if (image.settings.get("Labels") or {}).get(_TAG_LABEL) != tag:
            raise BuildError(
                f"{self._repository.name}:{tag} is not the image that was pushed under that tag.",
                "Delete the tag, or name another repository.",
            )
        self._tagged[tag] = Shelved(reference, image)
        return self._tagged[tag]

    async def _make(self, context: Context, proven_on: StandIns | None) -> Shelved:
        if available_ids().is_single:
            raise SandboxError(
                "This machine's sandbox has a single user id, so its images lose their owners.",
                "Run `boatyard doctor` to see how to get subordinate ids, or push as root.",
            )
        self._report(f"Building the shared steps of {context.task.name}")
        async with self._built(context) as image:
            if not context.is_current():  # Or the tag would name other files' image, for good.
                raise BuildError(f"{context.task} changed while it was being published.", AGAIN)
            bases = stand_ins(image.notes)
            if proven_on is not None and bases != proven_on:
                raise BuildError(
                    f"It was verified on another base: then, {_spoken(proven_on)}; "
                    f"here, {_spoken(bases)}.",
                    "Give the same --base-alias, or run `boatyard quality run --force` here.",
                )
            tag = tag_of(context, bases)
            if found := await self._find(tag):
                return found
            self._report(f"Pushing {self._repository.name}:{tag}")
            pulled = await self._pulled_layers(context)
            image_id = await self._exporter.export(image, {_TAG_LABEL: tag}, pulled, context.holds)
        return await self._fetch(await self._repository.push(image_id, tag), tag)

    @contextlib.asynccontextmanager
    async def _built(self, context: Context) -> AsyncIterator[Image]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            staged = Path(folder, "context")
            context.stage(staged)
            try:
                async with asyncio.timeout(context.timeout):
                    lease = await images.built_image(staged, self._aliases, self._secrets)
            except TimeoutError:
                raise BuildError(
                    f"The build took over {context.timeout:g} s.", "Raise its build_timeout_sec."
                ) from None
        with lease:
            yield lease.image

    async def _pulled_layers(self, context: Context) -> set[str]:
        """A company's own base may well hold its certificate authority."""
        layers: set[str] = set()
        for base in dockerfile.named_images(context.division.shared_text):
            with await images.named_image(base, self._aliases) as lease:
                is_bootstrapped = len(lease.image.layers) == 1  # A pull adds one for its settings.
                layers.update(() if is_bootstrapped else lease.image.layers)
        return layers


def _spoken(bases: StandIns) -> str:
    return " and ".join(sorted(bases)) or "the base was pulled"
