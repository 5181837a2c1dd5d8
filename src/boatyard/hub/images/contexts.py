"""A task's build contexts: which files the shared steps read, and the name that those give."""

import contextlib
import functools
import gzip
import hashlib
import json
import os
import posixpath
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harbor.environments.definition import COMPOSE_FILE_NAME
from harbor.models.task.config import TaskConfig, TaskOS
from harbor.models.task.paths import TaskPaths
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition

from boatyard.hub.copies import link_or_copy
from boatyard.hub.images.steps import EVERYTHING, Division, Step, UnfitError, divide
from boatyard.sandbox.digests import digest

AGENTS = "environment"
_FORMAT = 1  # Of the key. Raise it when the same steps would be exported as another image.
_MAX_DOCKERFILE = 1 << 20
_IGNORE_FILES = (".dockerignore", ".containerignore", "Dockerfile.dockerignore")
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Context:
    """`folder` is from the task. `inputs` are all that the shared steps can read below it.

    `key` is the same for two contexts only if their shared steps and inputs are.
    """

    task: Path
    folder: str
    division: Division
    inputs: tuple[str, ...]
    key: str
    timeout: float

    @property
    def path(self) -> Path:
        return self.task / self.folder

    def stage(self, target: Path) -> None:
        """Writes a context that has only the shared steps and their inputs.

        So a file that the key does not cover cannot reach the image.
        """
        if self.inputs == (EVERYTHING,):
            shutil.copytree(self.path, target, symlinks=True, copy_function=link_or_copy)
            return
        target.mkdir()
        for name in self.inputs:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            if (source := self.path / name).is_dir():
                shutil.copytree(source, target / name, symlinks=True, copy_function=link_or_copy)
            else:
                link_or_copy(source, target / name)
        (target / "Dockerfile").write_text(self.division.shared_text, "utf-8", "surrogateescape")

    def is_current(self) -> bool:
        return self.key == _key(self.path, self.division, self.inputs)

    def spent(self) -> set[str]:
        """What only the shared steps read, by its path in the task.

        A verifier's files stay, since Harbor and the checks read them as the task's tests.
        """
        if self.folder != AGENTS:
            return set()
        wanted = [self.path / name for name in ("Dockerfile", *_read(self.path, self.division.own))]
        wanted = [path.resolve() for path in (*wanted, *_links(self.task))]
        root = self.path.resolve()
        inputs = root.iterdir() if self.inputs == (EVERYTHING,) else map(root.joinpath, self.inputs)
        spent = {
            path
            for path in inputs
            if not any(each.is_relative_to(path) or path.is_relative_to(each) for each in wanted)
        }
        # The folders that those would leave empty, deepest first.
        for folder in sorted({each for path in spent for each in path.parents}, reverse=True):
            if root in folder.parents and spent.issuperset(folder.iterdir()):
                spent.add(folder)
        return {f"{self.folder}/{path.relative_to(root).as_posix()}" for path in spent}

    def holds(self, text: str) -> bool:
        """Whether the task brought that text itself, as a project that names its own index does."""
        paths = [self.path / name for name in ("Dockerfile", *self.inputs)]
        files = (each for path in paths for each in (path, *path.rglob("*")))
        return any(
            _holds(f, os.fsencode(text)) for f in files if f.is_file() and not f.is_symlink()
        )


def contexts_of(task: Path) -> list[Context]:
    """The agent's, and that of each separate verifier. None for images that are only named."""
    try:
        config = TaskConfig.model_validate_toml((task / "task.toml").read_text("utf-8-sig"))
        paths = TaskPaths(task)
        builds = {AGENTS: config.environment}
        for step in config.steps or (None,):
            own = resolve_verifier_environment_definition(
                config, paths, step, validate_inputs=False
            )
            if own and own.bundled_tests:
                builds[own.directory.relative_to(paths.task_dir).as_posix()] = own.config
    except (ValueError, RuntimeError):
        raise UnfitError("Harbor cannot read its task.toml.") from None
    if any((task / folder / COMPOSE_FILE_NAME).exists() for folder in builds):
        raise UnfitError("Its Compose file decides what is built.")
    if any(each.os != TaskOS.LINUX for each in builds.values()):
        raise UnfitError("It is not a Linux task.")
    return [
        _context(task, folder, each.build_timeout_sec)
        for folder, each in builds.items()
        if not each.docker_image
    ]


def _context(task: Path, folder: str, timeout: float) -> Context:
    path = task / folder
    dockerfile = path / "Dockerfile"
    if not dockerfile.is_file() or dockerfile.stat().st_size > _MAX_DOCKERFILE:
        raise UnfitError(f"It has no {folder}/Dockerfile of up to 1 MB.")
    if dockerfile.resolve() != task.resolve() / folder / "Dockerfile":
        raise UnfitError(f"Its {folder}/Dockerfile is reached through a link.")
    division = divide(dockerfile.read_bytes().decode(errors="surrogateescape"))
    inputs = _read(path, division.shared)
    if EVERYTHING in inputs or "Dockerfile" in inputs:
        # No other task can share such an image, so the rest may as well be in it.
        division, inputs = division.whole(), (EVERYTHING,)
    return Context(task, folder, division, inputs, _key(path, division, inputs), timeout)


def _key(path: Path, division: Division, inputs: Sequence[str]) -> str:
    steps = [step.lines for step in division.shared]
    named = [_FORMAT, os.uname().machine, steps, [(name, digest(path / name)) for name in inputs]]
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()


def _read(context: Path, steps: Sequence[Step]) -> tuple[str, ...]:
    """The files and folders that these steps may read, with none inside another."""
    if not (sources := {source for step in steps for source in step.sources}):
        return ()
    found = {name for source in (*sources, *_IGNORE_FILES) for name in _matches(context, source)}
    if EVERYTHING in found:
        return (EVERYTHING,)
    parents = {name: map(Path.as_posix, Path(name).parents) for name in found}
    return tuple(sorted(name for name in found if found.isdisjoint(parents[name])))


def _matches(context: Path, source: str) -> list[str]:
    """Where a part of the path cannot be told, as with a variable, all of its folder."""
    found = [Path()]
    for part in _parts(source):
        if not part.isprintable() or re.search(r"[$\[]|\*\*", part):
            break
        if re.search(r"[*?]", part):
            folders = [each for each in found if (context / each).is_dir()]
            listed = (
                (each, child.name) for each in folders for child in (context / each).iterdir()
            )
            found = [each / name for each, name in listed if fnmatchcase(name, part)]
        else:
            found = [each / part for each in found if os.path.lexists(context / each / part)]
        if any((context / each).is_symlink() for each in found):
            return [EVERYTHING]
    return [each.as_posix() for each in found]


@functools.lru_cache(maxsize=1024)
def _parts(source: str) -> tuple[str, ...]:
    return tuple(filter(None, posixpath.normpath(f"/{source.lstrip('/')}").split("/")))


def _links(task: Path) -> Iterable[Path]:
    """Those outside the agent's context, which may lead into it."""
    for folder, folders, names in task.walk():
        if folder == task:
            folders[:] = [name for name in folders if name not in (AGENTS, ".git")]
        yield from (folder / name for name in names if (folder / name).is_symlink())


def _holds(path: Path, text: bytes) -> bool:
    before = b""
    for block in _blocks(path):
        if text in before + block:
            return True
        before = block[-len(text) :]
    return False


def _blocks(path: Path) -> Iterator[bytes]:
    is_packed = path.suffix in (".gz", ".tgz")
    with (
        contextlib.suppress(OSError, EOFError, zlib.error),
        gzip.open(path) if is_packed else path.open("rb") as file,
    ):
        while block := file.read(_BLOCK):
            yield block
