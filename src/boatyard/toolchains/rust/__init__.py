"""Rust packages and workspaces, built with Cargo."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path

from boatyard.graders.cargo import inline
from boatyard.graders.cargo import paths as kinds
from boatyard.graders.cargo.lexer import encode
from boatyard.sandbox import Runtime
from boatyard.sources.repository import Repository
from boatyard.task.errors import ProjectError
from boatyard.toolchains.compiled import compilers
from boatyard.toolchains.compiled.compilers import Builder, Compiler
from boatyard.toolchains.contract import Environment, Overrides, Role, read_file
from boatyard.toolchains.rust import needs as reading
from boatyard.toolchains.rust.command import CargoTest, parse_command
from boatyard.toolchains.rust.image import Image

_COMPILERS = (
    Compiler((1, 63), "debian:bookworm-slim", "cargo", superseded=date(2022, 9, 22)),
    Compiler((1, 85), "debian:trixie-slim", "cargo", superseded=date(2025, 4, 3)),
    Compiler((1, 96), "debian:bookworm-slim", "cargo-web"),
)
_SPARSE_INDEX = (1, 68)
_TOP_TEST = re.compile(r"((?:.*?/)??tests)/[^/]+(/main)?\.rs")


class Rust:
    language = "rust"
    has_inline_tests = True

    def claims(self, paths: Collection[str]) -> int:
        return sum(map(kinds.is_source, paths)) if "Cargo.toml" in paths else 0

    def role(self, path: str) -> Role:
        if kinds.is_setting(path):
            return "setting"
        if kinds.is_test(path):
            return "test"
        return "source" if kinds.is_source(path) else "other"

    def test_files(self, changed: Sequence[str], paths: Collection[str]) -> list[str]:
        """Data, or a module that tests share, stands for all the tests in the folder above it."""
        chosen = {path for path in changed if path.endswith(".rs") and path in paths}
        for path in filter(kinds.is_test, changed):
            if _TOP_TEST.fullmatch(path) or (path.endswith(".rs") and "src/" in path):
                continue
            found = re.match(r"(.*?/)??(tests|src)/|(.*/)?(?=test[-_]?data/|snapshots/)", path)
            folder = found[0] if found else ""
            chosen.update(p for p in paths if p.startswith(folder) and p.endswith(".rs"))
        return sorted(path for path in chosen if self.role(path) in ("source", "test"))

    def inline_tests(self, path: str, data: bytes) -> tuple[bytes, str]:
        if not kinds.is_source(path) or not re.search(rb"test|bench|quickcheck", data):
            return data, ""
        code, tests = inline.split(data.decode(errors="surrogateescape"))
        return encode(code), tests

    def is_dependency_file(self, path: str) -> bool:
        return reading.is_dependency_file(path)

    def fingerprint(self, files: Mapping[str, bytes], as_of: date) -> str:
        needs = reading.find_needs(files)
        able = _by_preference(needs, as_of)
        version = able[0].version if able else needs.rust
        return hashlib.sha256(repr((version, needs.install)).encode()).hexdigest()

    async def prepare(
        self,
        repository: Repository,
        overrides: Overrides,
        runtime: Runtime,
        scratch: Path,
        as_of: date | None,
    ) -> Environment:
        if "Cargo.toml" not in repository.files:
            raise ProjectError(
                f"{repository.source} has no Cargo.toml.", "Name the folder that has with --subdir."
            )
        names = filter(self.is_dependency_file, repository.files)
        needs = reading.find_needs({name: read_file(repository, name) for name in names})
        command = parse_command(overrides.test_command) if overrides.test_command else CargoTest()
        starts = compilers.starts(overrides, _by_preference(needs, as_of))
        if not starts:
            version = "{}.{}".format(*needs.rust)
            raise ProjectError(
                f"The project needs Rust {version}, and the default images have up to 1.96.",
                f"Name an image that has it: --base-image rust:{version}.",
            )
        builder = Builder(repository.archive, runtime, scratch)
        image = Image(builder, command, overrides.install_command, bool(needs.install), as_of)
        check = [*command.words, "--no-run", *["--tests"] * (not command.targets)]
        return await builder.first_that_builds(starts, image.describe, check)


def _by_preference(needs: reading.Needs, as_of: date | None) -> list[Compiler]:
    """An old Cargo clones a registry's whole index, so it comes last if there are dependencies."""
    able = compilers.by_preference(_COMPILERS, needs.rust, as_of)
    return sorted(able, key=lambda able: bool(needs.install) and able.version < _SPARSE_INDEX)
