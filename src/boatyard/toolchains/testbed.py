"""A sandbox in which a project's tests are run by the grader's own code, to see what they do."""

import contextlib
import json
import shlex
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from harbor.environments.base import BaseEnvironment
from pydantic import BaseModel, JsonValue

from boatyard.sandbox import Runtime
from boatyard.task.errors import ProjectError
from boatyard.toolchains.contract import Environment
from boatyard.toolchains.grader import GRADERS, grader_files
from boatyard.toolchains.image.context import write_context

_HOME = "/opt/testbed"
_MEMORY_MB = 4096
_START_SECONDS = 180


class Seen(BaseModel, frozen=True):
    """One run's `Results`, as in graders/patch/runner.py."""

    outcomes: Mapping[str, str]
    messages: Mapping[str, str]
    problems: tuple[str, ...]
    output: str
    timed_out: bool

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(test for test, outcome in self.outcomes.items() if outcome == "passed")


def suite_of(environment: Environment, protected: Sequence[str]) -> dict[str, JsonValue]:
    return {
        **environment.options,
        "workspace": environment.workspace,
        "runner": environment.runner,
        "protected": list(protected),
    }


class Testbed:
    """Takes one request at a time."""

    def __init__(self, sandbox: BaseEnvironment, environment: Environment, scratch: Path) -> None:
        self.sandbox, self._environment, self._scratch = sandbox, environment, scratch
        self._is_first = True

    async def apply(self, patch: bytes, *, reverse: bool = False) -> None:
        if patch:
            await self._put("change.patch", patch)
            command = f"git apply --whitespace=nowarn {'-R' * reverse} {_HOME}/change.patch"
            await self._run(command, self._environment.workspace, _START_SECONDS)

    async def run(
        self,
        files: Sequence[str] | None,
        *,
        seconds: float,
        tests: Sequence[str] | None = None,
        protected: Sequence[str] = (),
        inline: Mapping[str, str] | None = None,
        explain: bool = True,
    ) -> Seen:
        """Runs these test files, or the whole suite. `inline` tests are spliced in meanwhile.

        `explain` lets the adapter spend time on fuller messages.
        """
        request = {
            "suite": suite_of(self._environment, protected) | {"explain": explain},
            "files": files,
            "tests": tests,
            "seconds": seconds,
            "inline": inline or {},
            "is_first": self._is_first,
        }
        self._is_first = False
        await self._put("request.json", json.dumps(request).encode())
        command = ["python3", "-s", "-m", "grader.patch.observe", "request.json", "answer.json"]
        await self._run(shlex.join(command), _HOME, round(seconds) + _START_SECONDS)
        await self.sandbox.download_file(f"{_HOME}/answer.json", self._scratch / "answer.json")
        return Seen.model_validate(json.loads((self._scratch / "answer.json").read_bytes()))

    async def _put(self, name: str, data: bytes) -> None:
        (self._scratch / name).write_bytes(data)
        await self.sandbox.upload_file(self._scratch / name, f"{_HOME}/{name}")

    async def _run(self, command: str, folder: str, seconds: int) -> None:
        done = await self.sandbox.exec(command, cwd=folder, timeout_sec=seconds, user="root")
        if done.return_code:
            said = f"{done.stdout or ''}{done.stderr or ''}".strip()[-1500:]
            raise ProjectError(f"The project's tests could not be run: {said}")


@contextlib.asynccontextmanager
async def open_testbed(
    environment: Environment, context: Path, runtime: Runtime, scratch: Path
) -> AsyncIterator[Testbed]:
    """`context` is the build context, written out, of the shared image or of a task's."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        files = grader_files(environment.runner)
        files["grader/patch/observe.py"] = GRADERS / "patch/observe.py"
        staged = write_context(Path(name, "staged"), files)
        async with runtime.open(context, memory_mb=_MEMORY_MB) as sandbox:
            await sandbox.upload_dir(staged, _HOME)
            yield Testbed(sandbox, environment, Path(name))
