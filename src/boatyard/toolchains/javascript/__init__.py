"""JavaScript and TypeScript projects, tested with jest, vitest, mocha, node:test or tape."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path, PurePosixPath

from boatyard.graders.node import paths as kinds
from boatyard.sandbox import Runtime
from boatyard.sources.repository import Repository
from boatyard.task.errors import ProjectError
from boatyard.toolchains.contract import Environment, Overrides, Role, read_file
from boatyard.toolchains.image import base
from boatyard.toolchains.javascript import engines, needs, runners
from boatyard.toolchains.javascript.building import find_build
from boatyard.toolchains.javascript.installing import Installer

_ASIDE = re.compile(
    r"(examples?|docs?|demos?|bench(marks?)?|website|scripts|dist|coverage|vendor|\.[^/]+)/.*"
    r"|(.*/)?(\.[^/]*|.*\.min\.js)|([Gg]ulp|Grunt)file\.\w+|karma\.conf\.js"
)
_IMPORT = re.compile(rb"""(?:\bfrom|\bimport\(?|\brequire(?:\.resolve)?\()\s*["']([^"'\n]+)["']""")


class JavaScript:
    language = "javascript"

    def claims(self, paths: Collection[str]) -> int:
        if "package.json" not in paths:
            return 0
        return sum(self.role(path) == "source" for path in paths)

    def role(self, path: str) -> Role:
        if kinds.is_test(path):
            return "test"
        if kinds.is_setting(path):
            return "setting"
        return "source" if kinds.CODE.search(path) and not _ASIDE.fullmatch(path) else "other"

    def test_files(self, changed: Sequence[str], paths: Collection[str]) -> list[str]:
        """Changed data stands for the tests nearest to it, unless one of those changed too."""
        runnable = kinds.runnable(paths)
        owners = {re.sub(r"__snapshots__/(.*)\.snap$", r"\1", path) for path in changed}
        found = owners.intersection(runnable)
        chosen = set(found)
        for path in owners - found:
            is_gone = path not in paths and kinds.runnable([path])
            if is_gone or (kinds.CODE.search(path) and not kinds.is_code(path)):
                continue
            for folder in PurePosixPath(path).parents:
                if near := {
                    file for file in runnable if PurePosixPath(file).is_relative_to(folder)
                }:
                    chosen |= set() if near & found else near
                    break
        return sorted(chosen)

    def inline_tests(self, path: str, data: bytes) -> tuple[bytes, str]:
        return data, ""

    def is_dependency_file(self, path: str) -> bool:
        return needs.is_dependency_file(path)

    def fingerprint(self, files: Mapping[str, bytes], as_of: date) -> str:
        return needs.Needs(files, as_of).fingerprint()

    async def prepare(
        self,
        repository: Repository,
        overrides: Overrides,
        runtime: Runtime,
        scratch: Path,
        as_of: date | None,
    ) -> Environment:
        paths = repository.files
        wanted = (p for p in paths if needs.is_dependency_file(p) or p.startswith("tsconfig"))
        found = needs.Needs({path: read_file(repository, path) for path in wanted}, as_of)
        in_tests = _imports(repository, [path for path in paths if self.role(path) == "test"])
        in_source = _imports(repository, [path for path in paths if self.role(path) == "source"])
        runner = _runner(found, overrides, in_tests)
        build = find_build(found.manifest, runner, found.files, paths, in_tests)
        if not (overrides.dockerfile or overrides.base_image):
            is_typed = any(path.endswith("ts") for path in kinds.runnable(paths))
            runner = runner.without_type_stripping(is_typed and not build.commands)

        start = base.given_base(overrides) or base.from_image(engines.BASES[found.node])
        installer = Installer(
            start, found, build.outputs, repository.archive, runtime, scratch, as_of
        )
        used = {
            "/".join(name.split("/")[: 1 + name.startswith("@")]) for name in in_tests | in_source
        }
        packages = found.wanted(runner.packages, used | _build_tools(repository, build.commands))
        install = await installer.install(packages, overrides.install_command)
        files = installer.files(install)
        return Environment(
            dockerfile=files.pop("Dockerfile"),
            files=files,
            workspace=start.workspace,
            runner="node",
            options={
                "framework": runner.framework,
                "arguments": list(runner.arguments),
                "patterns": list(runner.patterns),
                "node": list(runner.node),
                "variables": dict(runner.variables),
                "build": list(build.commands),
                "outputs": list(build.outputs),
            },
            command=" && ".join([*_with_path(build.commands), runner.command]),
            notes=(*install.notes, *_node_notes(overrides, found)),
        )


def _imports(repository: Repository, paths: Sequence[str]) -> set[str]:
    texts = (read_file(repository, path) for path in paths if kinds.is_code(path))
    return {name.decode(errors="replace") for text in texts for name in _IMPORT.findall(text)}


def _build_tools(repository: Repository, commands: Sequence[str]) -> set[str]:
    """A build may well run a formatter, from its command or from a script."""
    scripts = [path for path in repository.files if path.startswith("scripts/")] if commands else []
    return {*" ".join(commands).split(), *_imports(repository, scripts)}


def _with_path(commands: Sequence[str]) -> list[str]:
    return ['export PATH="$PWD/node_modules/.bin:$PATH"', *commands] if commands else []


def _runner(found: needs.Needs, overrides: Overrides, imports: set[str]) -> runners.Runner:
    if overrides.test_command is not None:
        runner = runners.from_command(overrides.test_command, found.manifest)
    elif detected := runners.find_runner(found.manifest, found.files):
        runner = detected
    elif named := [name for name in ("node:test", "vitest", "tape") if name in imports]:
        runner = runners.Runner(named[0].removesuffix(":test"))
    else:
        raise ProjectError("The project's test runner is not one that is known.", runners.NEXT_STEP)
    if runner.framework == found.manifest.text("name"):
        raise ProjectError(
            f"The project is {runner.framework} itself, so a solver could change what grades it.",
            "Choose tests that use another runner, with --test-command.",
        )
    return runner


def _node_notes(overrides: Overrides, found: needs.Needs) -> list[str]:
    if overrides.dockerfile or overrides.base_image or engines.allows(found.engines, found.node):
        return []
    return [
        f"The project asks for Node {found.engines}, and its tests ran on {found.node[0]}. "
        "For another, name an image, such as --base-image node:22-slim."
    ]
