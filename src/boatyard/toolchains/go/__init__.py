"""Go projects: modules, workspaces, and those from before go.mod."""

import dataclasses
import hashlib
import posixpath
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path

from boatyard.graders.go import paths as kinds
from boatyard.sandbox import Runtime
from boatyard.sources.repository import Repository
from boatyard.task.errors import ProjectError
from boatyard.toolchains.compiled import compilers
from boatyard.toolchains.compiled.compilers import Builder, Compiler, Start
from boatyard.toolchains.contract import Environment, Overrides, Role, read_file
from boatyard.toolchains.go import needs as reading
from boatyard.toolchains.go.command import GoTest, parse_command
from boatyard.toolchains.image.context import SCRIPTS, dockerfile_template

_HERE = Path(__file__).parent
_TEMPLATE = dockerfile_template(_HERE / "Dockerfile.j2")
_SCRIPTS = (
    *(SCRIPTS / name for name in ("system.sh", "unpack.sh")),
    *(_HERE / name for name in ("compiler.sh", "install.sh")),
)
_COMPILERS = (
    Compiler((1, 19), "debian:bookworm-slim", "golang-go", superseded=date(2023, 2, 1)),
    Compiler((1, 24), "debian:trixie-slim", "golang-go"),
)


class Go:
    language = "go"

    def claims(self, paths: Collection[str]) -> int:
        return sum(self.role(path) == "source" for path in paths)

    def role(self, path: str) -> Role:
        if kinds.is_setting(path) and "testdata/" not in path:
            return "setting"
        if kinds.is_test(path):
            return "test"
        return "source" if path.endswith(".go") and not kinds.is_passed_over(path) else "other"

    def test_files(self, changed: Sequence[str], paths: Collection[str]) -> list[str]:
        """A package's tests are compiled together, so one changed file stands for them all."""
        packages: dict[str, list[str]] = {}
        for path in paths:
            if path.endswith("_test.go") and not kinds.is_passed_over(path):
                packages.setdefault(posixpath.dirname(path), []).append(path)
        chosen: set[str] = set()
        for path in filter(kinds.is_test, changed):
            folder = posixpath.dirname(path)
            while folder and folder not in packages and not path.endswith("_test.go"):
                folder = posixpath.dirname(folder)
            chosen.update(packages.get(folder, ()))
        return sorted(chosen)

    def inline_tests(self, path: str, data: bytes) -> tuple[bytes, str]:
        return data, ""

    def is_dependency_file(self, path: str) -> bool:
        return reading.is_dependency_file(path)

    def fingerprint(self, files: Mapping[str, bytes], as_of: date) -> str:
        needs = reading.find_needs(files)
        able = compilers.by_preference(_COMPILERS, needs.go, as_of)
        version = able[0].version if able else needs.go
        return hashlib.sha256(repr((version, needs.modules, needs.install)).encode()).hexdigest()

    async def prepare(
        self,
        repository: Repository,
        overrides: Overrides,
        runtime: Runtime,
        scratch: Path,
        as_of: date | None,
    ) -> Environment:
        names = [name for name in repository.files if self.is_dependency_file(name)]
        needs = reading.find_needs({name: read_file(repository, name) for name in names})
        if not needs.modules and (inner := [n for n in names if n.endswith("/go.mod")]):
            raise ProjectError(
                f"{repository.source} is not a Go module, but has one in "
                f"{posixpath.dirname(inner[0])}.",
                "Name that folder with --subdir.",
            )
        command = parse_command(overrides.test_command) if overrides.test_command else GoTest()
        command.packages = command.packages or [
            "./..." if folder == "." else f"./{folder}/..." for folder in needs.modules or ["."]
        ]

        async def describe(start: Start) -> Environment:
            workspace = start.base.workspace
            if not needs.modules and not overrides.dockerfile:
                workspace = f"/go/src/{reading.import_path(repository)}"
            dockerfile = _TEMPLATE.render(
                base=start.base.text,
                package=start.package,
                workspace=workspace,
                has_modules=bool(needs.modules),
                variables=command.variables,
                command=compilers.shell_step(overrides.install_command),
                arguments=[*command.build_flags, "--", *command.packages],
            )
            return Environment(
                dockerfile=dockerfile,
                files={path.name: path.read_text() for path in _SCRIPTS},
                workspace=workspace,
                runner="go",
                options=dataclasses.asdict(command),
                command=str(command),
            )

        starts = _starts(needs, overrides, as_of)
        check = ["go", "test", "-vet=off", "-exec=true", *command.build_flags, *command.packages]
        builder = Builder(repository.archive, runtime, scratch)
        return await builder.first_that_builds(starts, describe, check)


def _starts(needs: reading.Needs, overrides: Overrides, as_of: date | None) -> list[Start]:
    if starts := compilers.starts(overrides, compilers.by_preference(_COMPILERS, needs.go, as_of)):
        return starts
    version = "{}.{}".format(*needs.go)
    raise ProjectError(
        f"The project needs Go {version}, and the default images have 1.19 and 1.24.",
        f"Name an image that has it: --base-image golang:{version}.",
    )
