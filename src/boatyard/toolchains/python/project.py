"""A Python project, built and surveyed, with warm test processes to try changes on."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import AsyncIterator, Callable, MutableMapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from boatyard.sandbox import Runtime
from boatyard.sources.repository import Repository
from boatyard.task.errors import BuildError, ProjectError
from boatyard.toolchains.contract import Environment, Overrides
from boatyard.toolchains.image import base
from boatyard.toolchains.image.context import write_context
from boatyard.toolchains.python import survey as surveys
from boatyard.toolchains.python.clock_ids import clock_ids
from boatyard.toolchains.python.drift import older_versions
from boatyard.toolchains.python.image.dockerfile import Image, Pins
from boatyard.toolchains.python.image.pinning import find_pins, install_failure, wheel_of
from boatyard.toolchains.python.imported import with_imported
from boatyard.toolchains.python.needs import find_needs
from boatyard.toolchains.python.pytest_command import choose_command
from boatyard.toolchains.python.survey import Survey
from boatyard.toolchains.python.warm import NoTestRunsError, Probe, stage_probe
from boatyard.toolchains.testbed import Testbed, open_testbed

_CHOOSE_TESTS = "Tasks are built on tests. If it has some, name them: --test-command 'pytest PATH'."
_PACKAGING = re.compile(r"(.*/|)(pyproject\.toml|setup\.py)")
_SLOW_TEST = 0.02
_UNSAFE = frozenset(("fatal", "given_up"))


class Project:
    """`memory` keeps what was measured, so that a resumed run builds on the same findings."""

    image: Image
    pins: Pins
    survey: Survey
    build_context: Path
    """Of the untouched project's image."""

    def __init__(
        self, repository: Repository, overrides: Overrides, runtime: Runtime, scratch: Path
    ) -> None:
        self.repository = repository
        needs = find_needs(repository.root, repository.files)
        if not overrides.install_command:
            needs = with_imported(needs, repository.root, repository.files)
        self.command = choose_command(
            overrides.test_command, repository.files, needs.names_test_files
        )
        _require_tests(repository, overrides)
        start = base.given_base(overrides) or base.for_python(needs.python)
        self.image = Image(
            start,
            needs,
            repository.archive,
            repository.version,
            overrides.install_command,
            self.command.variables,
            overrides.services,
        )
        self._runtime, self._scratch = runtime, scratch
        self._sandboxes = contextlib.AsyncExitStack()
        self._idle: list[Probe] = []

    @property
    def name(self) -> str:
        return self.image.needs.name or self.repository.name

    async def prepare(self, memory: MutableMapping[str, str], stage: Callable[[str], None]) -> None:
        if "pins" not in memory:
            stage("Installing the project (the first run also builds a base image)")
            memory["pins"] = (await self._find_pins(self.image, self._scratch)).model_dump_json()
        self._staged = stage_probe(self._scratch / "probe")
        probe = await self._build(Pins.model_validate_json(memory["pins"]), "image", stage)

        if "survey" not in memory:
            try:
                survey = await self._survey(probe, stage)
            except ProjectError as error:
                probe, survey = await self._with_older_versions(error, stage)
                memory["pins"] = self.pins.model_dump_json()
            memory["survey"] = survey.model_dump_json()
        self.survey = Survey.model_validate_json(memory["survey"])
        self._idle.append(await self._load(probe))

    async def close(self) -> None:
        await self._sandboxes.aclose()

    @contextlib.asynccontextmanager
    async def probe(self) -> AsyncIterator[Probe]:
        """A warm process for the caller alone. One that is interrupted is not used again."""
        probe = self._idle.pop() if self._idle else await self._load(await self._serve())
        yield probe
        self._idle.append(probe)

    def testbed(self) -> contextlib.AbstractAsyncContextManager[Testbed]:
        """A fresh copy of the untouched project, whose tests are run as the grader runs them."""
        environment = Environment(
            dockerfile="",
            files={},
            workspace=self.image.base.workspace,
            runner="pytest_patch",
            options={
                "arguments": [*self.command.arguments],
                "variables": {**self.command.variables},
                "roots": [*self.survey.roots],
            },
            command="",
        )
        return open_testbed(environment, self.build_context, self._runtime, self._scratch)

    def read(self, path: str) -> bytes:
        return (self.repository.root / path).read_bytes()

    def _settings(self) -> dict[str, object]:
        return {
            "workspace": self.image.base.workspace,
            "arguments": self.command.arguments,
            "variables": dict(self.command.variables),
        }

    async def _find_pins(self, image: Image, scratch: Path) -> Pins:
        return await find_pins(image, self._runtime, scratch, wheel_of(self.repository))

    async def _build(self, pins: Pins, folder: str, stage: Callable[[str], None]) -> Probe:
        stage("Building the image with pinned versions")
        self.pins = pins
        self.build_context = write_context(self._scratch / folder, self.image.files(pins))
        try:
            return await self._serve()
        except BuildError as error:
            raise install_failure(error) from error

    async def _with_older_versions(
        self, error: ProjectError, stage: Callable[[str], None]
    ) -> tuple[Probe, Survey]:
        """Raises `error` again unless they help, as it is the one that the user can mend."""
        root, name = self.repository.root, self.image.needs.name
        older = older_versions(root, name, self.pins.packages, error.cause)
        if older and isinstance(error, NoTestRunsError) and not self.image.install_command:
            stage("Installing older versions, as no test runs on today's")
            with contextlib.suppress(ProjectError):
                image = dataclasses.replace(self.image, constraints=older)
                pins = await self._find_pins(image, self._scratch / "older")
                probe = await self._build(pins, "older-image", stage)
                return probe, await self._survey(probe, stage)
        raise error

    async def _serve(self) -> Probe:
        sandbox = await self._sandboxes.enter_async_context(self._runtime.open(self.build_context))
        probe = Probe(sandbox, self._staged)
        await probe.install(self._settings())
        await probe.serve()
        return probe

    async def _load(self, probe: Probe) -> Probe:
        survey = self.survey
        # A mutant counts as hung once a test takes several times its usual time. Any test may
        # be the first in its fork, and so pay for the fixtures that many share.
        grace = 0.4 + 2 * survey.set_up_seconds
        tests = [(t.id, grace + 5 * t.seconds, t.cost > _SLOW_TEST) for t in survey.tests]
        plan = {"tests": tests, "modules": survey.modules, "protected": survey.protected}
        await probe.put("plan.json", plan | {"roots": survey.roots, "patterns": survey.patterns})
        await probe.ask("load")
        return probe

    async def _survey(self, probe: Probe, stage: Callable[[str], None]) -> Survey:
        stage("Running the tests on the untouched project")
        collected = await probe.ask("collected")
        tests, errors = collected["tests"], collected["errors"]
        if not tests:
            first = f": {surveys.load_error(errors)}" if errors else ""
            raise NoTestRunsError(
                f"pytest found no tests that it can load{first}",
                "Add what is missing with --install-command." if errors else _CHOOSE_TESTS,
            )
        protected = surveys.protected_paths([*tests, *errors])
        own = frozenset(self.repository.files)
        fleeting = clock_ids(tests, lambda f: self.read(f) if f in own else b"", datetime.now(UTC))

        async def record_coverage(chosen: list[str]) -> dict[str, Any]:
            async with self._runtime.open(self.build_context) as sandbox:
                recorder = Probe(sandbox, self._staged)
                extra = {"tests": chosen, "protected": protected, "unguarded": []}
                await recorder.install(self._settings() | extra)
                return await recorder.survey()

        recording = asyncio.create_task(record_coverage(tests))
        try:
            rehearsal = await probe.ask("rehearse")
            safe = [
                test for test, seen in rehearsal["outcomes"].items() if _UNSAFE.isdisjoint(seen)
            ]
            if len(safe) == len(tests):
                await asyncio.wait([recording])
        finally:
            recording.cancel()
            await asyncio.gather(recording, return_exceptions=True)
        if not safe:
            raise NoTestRunsError(
                "Every test that was tried hung or ended its process. Tests run here in a fork of "
                "the process that collected them, which some conftest.py files forbid.",
                "Remove any such check from a copy of the project, or choose other tests with "
                "--test-command.",
            )
        if not any(seen == ["passed"] for seen in rehearsal["outcomes"].values()):
            raise NoTestRunsError(
                f"None of the project's {len(tests)} tests passes in a sandbox with no network"
                + (f": {rehearsal['first_error']}" if rehearsal["first_error"] else "."),
                "Add what is missing with --install-command, or choose tests with --test-command.",
            )
        # A test that hangs or ends its process takes the recording with it. Slow ones hold it up.
        run = recording.result() if len(safe) == len(tests) else await record_coverage(safe)
        for test in fleeting:
            run["outcomes"].pop(test, None)
        survey = surveys.combine(protected, errors, rehearsal, run)
        surveys.check_imports(survey, run["modules"], self.repository.files)
        return survey


def _require_tests(repository: Repository, overrides: Overrides) -> None:
    """Says so at once, and not after a build."""
    python = [file for file in repository.files if file.endswith(".py")]
    if not python:
        raise ProjectError(
            f"{repository.source} has no Python files.", "Name a Python project's top folder."
        )
    named = [file for file in python if re.search(r"test|spec|check", file, re.IGNORECASE)]
    packaged = {found[1] for file in repository.files if (found := _PACKAGING.fullmatch(file))}
    inner = sorted(folder for folder in packaged if any(f.startswith(folder) for f in named))
    if (
        overrides == Overrides(services=overrides.services)
        and inner
        and inner[0]
        and all(f.startswith(tuple(inner)) for f in named)
    ):
        raise ProjectError(
            f"{repository.source} is not a Python project itself, but holds one in {inner[0]}",
            "Name that folder as the source, or with --subdir.",
        )
    if not named and overrides.test_command is None:
        release = repository.source.startswith("pypi:")
        raise ProjectError(
            f"{repository.source} has no tests.",
            "Its source release leaves them out; name its git URL." if release else _CHOOSE_TESTS,
        )
