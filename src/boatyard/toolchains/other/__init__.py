"""Any other language: the user's own image, and a test command that writes JUnit XML."""

import hashlib
import posixpath
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path

from boatyard.graders.junit import paths as names
from boatyard.sandbox import Runtime
from boatyard.sources.git import without_credentials
from boatyard.sources.repository import Repository
from boatyard.task.errors import BuildError, ProjectError
from boatyard.toolchains.contract import Environment, Overrides, Role
from boatyard.toolchains.image.base import from_image, given_base
from boatyard.toolchains.image.context import (
    SCRIPTS,
    dockerfile_template,
    shared_files,
    write_context,
)
from boatyard.toolchains.services import with_services

_HERE = Path(__file__).parent
_DEFAULT_IMAGE = "debian:bookworm-slim"
_DEPENDENCY_FILE = re.compile(
    r"pom\.xml|.*\.(gradle|gradle\.kts|sbt|gemspec|cabal|rockspec|nimble|opam|(cs|fs|vb)proj)"
    r"|libs\.versions\.toml|Gemfile(\.lock)?|composer\.(json|lock)|cpanfile|(Makefile|Build)\.PL"
    r"|mix\.(exs|lock)|rebar\.config|Package\.(swift|resolved)|pubspec\.(yaml|lock)|stack\.yaml"
    r"|project\.clj|deps\.edn|conanfile\.(txt|py)|vcpkg\.json|build\.zig\.zon|Project\.toml"
    r"|DESCRIPTION|configure\.ac|package(-lock)?\.json|requirements.*\.txt|Cargo\.lock|go\.mod"
)
_STARTS_SCRIPT = re.compile(
    r"[;&|(]+|\.|source|exec|env|time|(.*/)?((ba|da|z)?sh|perl|python[\d.]*|ruby|php|lua|node|tclsh)"
)
_NOTES = (
    "Tests that must fail cannot be mixed in for an unknown test runner, so code that forges its "
    "report is not noticed.",
    "Versions are those that the Dockerfile or install command chooses, whatever a commit's day.",
)


class Other:
    language = "other"

    def claims(self, paths: Collection[str]) -> int:
        return sum(
            names.suffix(path) in names.SUFFIXES and names.role(path) in ("source", "test")
            for path in paths
        )

    def role(self, path: str) -> Role:
        return names.role(path)

    def test_files(self, changed: Sequence[str], paths: Collection[str]) -> list[str]:
        """The command runs whole whatever these are."""
        return [path for path in changed if path in paths]

    def inline_tests(self, path: str, data: bytes) -> tuple[bytes, str]:
        return data, ""

    def is_dependency_file(self, path: str) -> bool:
        return bool(_DEPENDENCY_FILE.fullmatch(posixpath.basename(path)))

    def fingerprint(self, files: Mapping[str, bytes], as_of: date) -> str:
        words = [(path, data.split()) for path, data in sorted(files.items())]
        return hashlib.sha256(repr(words).encode()).hexdigest()

    async def prepare(
        self,
        repository: Repository,
        overrides: Overrides,
        runtime: Runtime,
        scratch: Path,
        as_of: date | None,
    ) -> Environment:
        environment = describe(overrides)
        files = shared_files(with_services(environment, overrides.services), repository.archive)
        try:
            async with runtime.open(write_context(scratch / "image", files)):
                return environment
        except BuildError as error:
            said = without_credentials(f"{error.cause}\n{error.log[-1500:]}").strip()
            raise ProjectError(
                f"The project's image could not be built. {said}",
                "Mend --dockerfile or --install-command.",
            ) from error


def describe(overrides: Overrides) -> Environment:
    command = overrides.test_command or ""
    if not command.strip() or "\0" in command:
        raise ProjectError(
            "A project in another language needs a --test-command.",
            "Give a shell command that runs the tests and writes JUnit XML to $JUNIT_XML.",
        )
    base = given_base(overrides) or from_image(_DEFAULT_IMAGE)
    scripts = (SCRIPTS / "system.sh", SCRIPTS / "unpack.sh", _HERE / "sweep.py")
    return Environment(
        dockerfile=dockerfile_template(_HERE / "Dockerfile.j2").render(
            base=base.text, workspace=base.workspace, command=overrides.install_command
        ),
        files={
            **{path.name: path.read_text() for path in scripts},
            "suffixes.txt": " ".join(sorted(names.SUFFIXES | names.OWN_SUFFIXES)) + "\n",
        },
        workspace=base.workspace,
        runner="junit",
        options={"command": command, "scripts": [*_scripts(command, base.workspace)]},
        command=command,
        notes=_NOTES,
    )


def _scripts(command: str, workspace: str) -> list[str]:
    """The paths that the command names, but for the sources that it merely hands to a compiler."""
    reader = shlex.shlex(command.replace("\n", "\n;"), posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    try:
        words = list(reader)
    except ValueError:  # A here-document, say, which a shell reads otherwise.
        words = command.split()
    found, is_started, folder = set(), True, ""
    for before, word in zip(["", *words], words, strict=False):
        path = posixpath.normpath(posixpath.join(folder, word)).removeprefix(f"{workspace}/")
        if before == "cd":
            folder = "" if path == workspace else path
        elif word.startswith("-") or re.match(r"\w+=", word):
            continue
        elif re.search(r"\w[./]|/\w", word) and (is_started or names.role(path) != "source"):
            found.add(path)
        is_started = bool(_STARTS_SCRIPT.fullmatch(word))
    return sorted(path for path in found if not path.startswith("/"))
