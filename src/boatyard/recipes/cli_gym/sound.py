"""The sound environment, and fresh copies of it in which to try faults."""

import contextlib
import itertools
import json
import random
import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment
from pydantic import BaseModel, JsonValue

from boatyard.graders.environment.running import command
from boatyard.graders.patch.runner import file_of
from boatyard.recipes.cli_gym.catalogue import Facts
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.whole_project import whole_image
from boatyard.task.errors import ProjectError, SandboxError
from boatyard.toolchains.grader import GRADERS, grader_files
from boatyard.toolchains.image.context import dockerfile_template, write_context
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.survey import members

WHEELS = "/opt/wheels"
IMAGE = Path(__file__).with_name("image")
_GRADER = GRADERS / "environment"
_HOME = "/opt/testbed"
_STEPS = dockerfile_template(IMAGE / "steps.j2")
_POOL, _MOST_FILES, _FILE_SECONDS, _SCRIPT_SECONDS = 24, 3, 2.0, 120
_TAKE_A_VALUE = re.compile(
    r"-[ckmp]|--(ignore(-glob)?|deselect|rootdir|confcutdir|config-file|cov(-config)?)"
)


class Health(BaseModel, frozen=True):
    """`suite` is the grader's suite.json."""

    outcomes: Mapping[str, str]
    output: str
    suite: Mapping[str, JsonValue]
    facts: Facts


@dataclass(frozen=True)
class Sample:
    """Some files of tests. `tests` are those that pass, and `mask` is their set in the survey."""

    tests: tuple[str, ...]
    mask: int
    seconds: int
    command: tuple[str, ...]


class Bed:
    """One sandbox, in which the grader's own code runs the tests."""

    def __init__(self, sandbox: BaseEnvironment, scratch: Path) -> None:
        self._sandbox, self._scratch = sandbox, scratch

    async def run(self, script: str) -> tuple[bool, str]:
        """Whether it succeeded, and what it printed."""
        await self._put("script.sh", as_script(script))
        limited = f"timeout -k 5 {_SCRIPT_SECONDS} bash {_HOME}/script.sh 2>&1 </dev/null"
        done = await self._sandbox.exec(limited, timeout_sec=2 * _SCRIPT_SECONDS)
        return not done.return_code, done.stdout or ""

    async def ask(self, python: Sequence[str], question: str, **request: Any) -> Any:
        """Raises ProjectError if the grader itself cannot run."""
        await self._put("request.json", json.dumps(request).encode())
        line = shlex.join([*python, "-B", "-m", "grader.environment.observe", question])
        done = await self._sandbox.exec(line, cwd=_HOME, timeout_sec=request["seconds"] + 180)
        if done.return_code:
            raise ProjectError(f"The grader could not run: {(done.stderr or done.stdout)!s:.1500}")
        await self._sandbox.download_file(f"{_HOME}/answer.json", self._scratch / "answer.json")
        return json.loads((self._scratch / "answer.json").read_bytes()) | {"log": done.stdout or ""}

    async def _put(self, name: str, data: bytes) -> None:
        (self._scratch / name).write_bytes(data)
        await self._sandbox.upload_file(self._scratch / name, f"{_HOME}/{name}")


class SoundEnvironment:
    health: Health

    def __init__(self, project: Project, context: Context) -> None:
        self.project, self.context = project, context
        self.name = project.image.needs.name or project.repository.name
        self.workspace = project.image.base.workspace
        self._image = write_context(context.scratch / "sound", self.image())
        watcher = {**grader(), "grader/environment/observe.py": _GRADER / "observe.py"}
        self._staged = write_context(context.scratch / "watcher", watcher)
        self._files: dict[str, list[int]] = defaultdict(list)
        for index, test in enumerate(project.survey.tests):
            self._files[file_of(test.id)].append(index)
        self._options = options_of(project.command.arguments, project.repository.files)

    def image(self, harm: Sequence[str] = ()) -> dict[str, bytes | Path]:
        """`harm` is the command of a task's own build step."""
        variables = [
            f"{n}={shlex.quote(text)}" for n, text in self.project.command.variables.items()
        ]
        steps = _STEPS.render(variables=variables, harm=harm)
        scripts = {name: IMAGE / name for name in ("prepare.sh", "wheels.py")}
        return whole_image(self.project, self.context, steps) | scripts

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Bed]:
        """Raises ProjectError if a script wrecks the sandbox, which must not end the whole run."""
        with tempfile.TemporaryDirectory(dir=self.context.scratch) as scratch:
            async with self.context.runtime.open(self._image, memory_mb=4096) as sandbox:
                await sandbox.upload_dir(self._staged, _HOME)
                try:
                    yield Bed(sandbox, Path(scratch))
                except (SandboxError, RuntimeError) as error:  # Harbor's time-outs are the latter.
                    raise ProjectError(f"The container stopped working: {error}") from error

    async def examine(self) -> None:
        """Runs a pool of quick files as the tasks' user, and keeps those in which nothing fails."""
        memory = self.context.memory
        if "health" not in memory:
            memory["health"] = (await self._measure()).model_dump_json()
        self.health = Health.model_validate_json(memory["health"])
        survey, outcomes = self.project.survey, self.health.outcomes
        self._good = {
            i for i in members(survey.sound) if outcomes.get(survey.tests[i].id) == "passed"
        }
        usable = [file for file, tests in self._files.items() if self._good.intersection(tests)]
        self._pool = sorted(
            file
            for file in usable
            if all(
                i in self._good or outcomes.get(survey.tests[i].id) == "skipped"
                for i in self._files[file]
            )
        )
        if not self._pool:
            raise ProjectError(
                "No quick file of tests passes whole when `su -l ci` runs it. The run ended:\n"
                + self.health.output.strip(),
                "Add what is missing with --install-command. If su failed, run `boatyard doctor`.",
            )

    def sample(self, rng: random.Random) -> Sample:
        files = sorted(rng.sample(self._pool, min(len(self._pool), rng.randint(1, _MOST_FILES))))
        chosen = [index for file in files for index in self._files[file] if index in self._good]
        return Sample(
            tuple(self.project.survey.tests[index].id for index in chosen),
            sum(1 << index for index in chosen),
            self._seconds(files),
            tuple(command(self.workspace, [*self._options, *files])),
        )

    async def _measure(self) -> Health:
        project, own = self.project, set(self.project.repository.files)
        files = sorted(own.intersection(self._files), key=lambda file: (self._cost([file]), file))
        files = [file for file in files if self._cost([file]) <= _FILE_SECONDS] or files[:1]
        files = random.Random(self.context.seed).sample(files, min(len(files), _POOL))
        async with self.open() as bed:
            answer = await bed.ask(
                ["python3"],
                "health",
                workspace=self.workspace,
                arguments=self._options,
                protected=project.survey.protected,
                wheels=WHEELS,
                # Installing the project again, which is a fair repair, rewrites its metadata.
                files=sorted(path for path in own if ".egg-info/" not in path),
                tests=[project.survey.tests[i].id for file in files for i in self._files[file]],
                seconds=self._seconds(files),
            )
        return Health.model_validate(answer)

    def _cost(self, files: Sequence[str]) -> float:
        return sum(self.project.survey.tests[i].cost for file in files for i in self._files[file])

    def _seconds(self, files: Sequence[str]) -> int:
        return 60 + round(20 * self._cost(files))


def options_of(arguments: Sequence[str], files: Collection[str]) -> list[str]:
    """A pytest command less the paths of its tests, whose place a sample's files take."""
    paths = {str(up) for path in files for up in Path(path).parents}.union(files)
    return [
        word
        for before, word in itertools.pairwise(["", *arguments])
        if str(Path(file_of(word))) not in paths or _TAKE_A_VALUE.fullmatch(before)
    ]


def grader() -> dict[str, Path]:
    """By their paths within a task's tests/."""
    own = {f"grader/environment/{p.name}": p for p in _GRADER.glob("*.py") if p.stem != "observe"}
    return grader_files("pytest_patch") | own | {"test.sh": _GRADER / "test.sh"}


def as_script(body: str) -> bytes:
    return f"#!/bin/bash\nset -eu\n{body}".encode(errors="replace")
