"""Environments through time. Commits whose needs are the same share one image."""

import asyncio
import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from boatyard.recipes.contract import Context
from boatyard.recipes.history.repo import Repo
from boatyard.sources.history.change import Change, Tree
from boatyard.sources.repository import Repository
from boatyard.task.errors import BuildError, ProjectError
from boatyard.toolchains.contract import Environment
from boatyard.toolchains.image.context import shared_files, write_context
from boatyard.toolchains.services import with_services

_STALE = timedelta(days=60)


@dataclass(frozen=True)
class Anchor:
    """The commit that an image holds, and the day as of which its versions are chosen."""

    commit: str
    day: date
    fingerprint: str


@dataclass(frozen=True)
class Era:
    anchor: Anchor
    repository: Repository
    tree: Tree
    environment: Environment
    context: Path
    is_mended: bool


def find_anchors(repo: Repo, changes: Sequence[Change]) -> dict[str, tuple[Anchor, ...]]:
    """By each change's head: its era's anchor and, if that is stale, a more recent one.

    An anchor is the oldest of those that share it, so no version postdates a commit.
    """
    ordered = sorted(changes, key=lambda change: (change.date, change.head))
    trees = repo.history.blobs([c.head for c in ordered], repo.toolchain.is_dependency_file)
    fingerprints: dict[object, str] = {}
    oldest: dict[str, Anchor] = {}
    recent: dict[str, Anchor] = {}
    anchors = {}
    for change, tree in zip(ordered, trees, strict=True):
        day = change.date.date()
        if (key := (day.year, day.month, *sorted(tree.items()))) not in fingerprints:
            files = {path: repo.read(blob) for path, blob in tree.items()}
            try:
                fingerprints[key] = repo.toolchain.fingerprint(files, day)
            except ProjectError:  # Its install will say why.
                fingerprints[key] = change.head
        found = fingerprints[key]
        if found not in recent or day - recent[found].day > _STALE:
            recent[found] = Anchor(change.head, day, found)
        both = oldest.setdefault(found, recent[found]), recent[found]
        anchors[change.head] = tuple(dict.fromkeys(both))
    return anchors


class Eras:
    """Builds each image once, however many candidates wait for it. The journal keeps its pins."""

    def __init__(self, repo: Repo, context: Context) -> None:
        self._repo, self._context = repo, context
        self._built: dict[tuple[Anchor, str], asyncio.Task[Era]] = {}
        self._snapshots: dict[str, asyncio.Task[tuple[Repository, Tree]]] = {}

    async def at(self, anchor: Anchor, install: str = "") -> Era:
        """`install` replaces the install command. Raises ProjectError if it cannot be built."""
        if (anchor, install) not in self._built:
            self._built[anchor, install] = asyncio.create_task(self._build(anchor, install))
        return await asyncio.shield(self._built[anchor, install])

    async def snapshot(self, commit: str) -> tuple[Repository, Tree]:
        def take() -> tuple[Repository, Tree]:
            tree = self._repo.tree(commit)
            return self._repo.history.snapshot(commit, self._folder(), tree), tree

        if commit not in self._snapshots:
            self._snapshots[commit] = asyncio.create_task(asyncio.to_thread(take))
        return await asyncio.shield(self._snapshots[commit])

    async def aclose(self) -> None:
        for job in self._built.values():
            job.cancel()
        await asyncio.gather(
            *self._built.values(), *self._snapshots.values(), return_exceptions=True
        )

    async def _build(self, anchor: Anchor, install: str) -> Era:
        context, overrides = self._context, self._context.settings.overrides
        repository, tree = await self.snapshot(anchor.commit)
        key = f"era {anchor.commit} {hashlib.sha256(install.encode()).hexdigest()[:12]}"
        if key not in context.memory:
            overrides = replace(overrides, install_command=install or overrides.install_command)
            found = await self._repo.toolchain.prepare(
                repository, overrides, context.runtime, self._folder(), anchor.day
            )
            context.memory[key] = with_services(found, overrides.services).model_dump_json()
        environment = Environment.model_validate_json(context.memory[key])
        self._repo.notes |= dict.fromkeys(environment.notes)
        dockerfile = context.runtime.mount_secrets(environment.dockerfile)
        environment = environment.model_copy(update={"dockerfile": dockerfile})
        files = shared_files(environment, repository.archive)
        folder = write_context(self._folder() / "image", files)
        try:
            async with context.runtime.open(folder):
                pass
        except BuildError as error:
            raise ProjectError(f"{error.cause}\n{error.log[-1500:]}") from error
        return Era(anchor, repository, tree, environment, folder, bool(install))

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="era-", dir=self._context.scratch))
