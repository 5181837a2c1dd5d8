"""What Boatyard needs to know about a language, to build a project and to read a change to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, JsonValue

from boatyard.sandbox import Runtime
from boatyard.sources.repository import Repository

type Role = Literal["source", "test", "setting", "other"]


@dataclass(frozen=True)
class Overrides:
    """What the user says about the environment, in place of what would be worked out."""

    base_image: str | None = None
    install_command: str | None = None
    test_command: str | None = None
    dockerfile: Path | None = None
    services: tuple[str, ...] = ()


class Environment(BaseModel, frozen=True):
    """An image that many tasks share, and how tests are run in it.

    Its build context is `files` and the project's archive, as project.tar.gz. The Dockerfile ends
    as root in `workspace`, with git, tmux and Python 3.9+, having run unpack.sh there. Its versions
    are pinned. It holds no build or copy of the project's own code outside the project's files,
    since each task then turns those into its own.

    `runner` names a package in graders/, whose adapter finds `options` in its suite. `command` is
    how a solver runs the tests. `notes` are for the closing summary.
    """

    dockerfile: str
    files: Mapping[str, str]
    workspace: str
    runner: str
    options: Mapping[str, JsonValue]
    command: str
    notes: tuple[str, ...] = ()


def read_file(repository: Repository, path: str) -> bytes:
    """Empty for a link that leads nowhere, to a folder, or out of the project."""
    file = repository.root / path
    is_inside = file.is_file() and file.resolve().is_relative_to(repository.root.resolve())
    return file.read_bytes() if is_inside else b""


class Toolchain(Protocol):
    """A class with no arguments. Paths are relative to the project's folder."""

    language: str

    def claims(self, paths: Collection[str]) -> int:
        """How many of these are its source files, or 0 if they are not a project of its kind."""

    def role(self, path: str) -> Role:
        """A `test` is one, or its data. A `setting` is a file that the adapter always refuses."""

    def test_files(self, changed: Sequence[str], paths: Collection[str]) -> list[str]:
        """The files to run, of all `paths`, once those tests or their data have changed."""

    def inline_tests(self, path: str, data: bytes) -> tuple[bytes, str]:
        """A source file without the tests in it, and those tests as its adapter splices them."""

    def is_dependency_file(self, path: str) -> bool:
        """Whether `fingerprint` needs to read it."""

    def fingerprint(self, files: Mapping[str, bytes], as_of: date) -> str:
        """Equal for two commits that can share an image: the same needs and interpreter."""

    async def prepare(
        self,
        repository: Repository,
        overrides: Overrides,
        runtime: Runtime,
        scratch: Path,
        as_of: date | None,
    ) -> Environment:
        """Finds the versions that the project had on that day, or has now. `scratch` is empty.

        Raises ProjectError if it cannot be installed.
        """
