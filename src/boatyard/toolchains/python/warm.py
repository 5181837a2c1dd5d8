"""The host's side of the probe: a sandbox that holds a warm test process."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult

from boatyard.graders import calls, patch, pytest_patch
from boatyard.task.errors import ProjectError
from boatyard.toolchains.python import probe

_HOME = "/opt/probe"
_PROBE = Path(probe.__file__).parent
_SECONDS = 3900


class NoTestRunsError(ProjectError):
    """The project installs, but pytest stops, or no test loads or passes."""


def stage_probe(folder: Path) -> Path:
    """Lays out the probe and the grader, under a name that no project's own package has."""
    top = folder / "_probe"
    for package in (probe, patch, pytest_patch, calls):
        target = top.joinpath(*package.__name__.split(".")[1:])
        source = Path(package.__path__[0])
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "*.sh"))
    shutil.copy(_PROBE / "serve.sh", folder)
    for parent, _, _ in top.walk():
        (parent / "__init__.py").touch()
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    return folder


class Probe:
    """Takes one request at a time. probe/server.py defines the jobs."""

    def __init__(self, sandbox: BaseEnvironment, staged: Path) -> None:
        self._sandbox, self._staged = sandbox, staged
        self._ask = (_PROBE / "ask.sh").read_text()

    async def install(self, settings: Mapping[str, object]) -> None:
        await self._sandbox.upload_dir(self._staged, _HOME)
        await self.put("settings.json", settings)

    async def put(self, name: str, data: object) -> None:
        with tempfile.NamedTemporaryFile("w", dir=self._staged.parent) as file:
            json.dump(data, file)
            file.flush()
            await self._sandbox.upload_file(file.name, f"{_HOME}/{name}")

    async def serve(self) -> None:
        await self._sandbox.exec(f"chmod 755 {_HOME} && bash {_HOME}/serve.sh")

    async def ask(self, job: str, **arguments: object) -> dict[str, Any]:
        request = {"REQUEST": json.dumps({"job": job, **arguments})}
        result = await self._run(self._ask, request)
        try:
            reply: dict[str, Any] = json.loads(result.stdout or "")
        except ValueError:
            log = await self._sandbox.exec(f"tail -c 4000 {_HOME}/server.log")
            raise _failure(log.stdout) from None
        return reply

    async def survey(self) -> dict[str, Any]:
        command = "python3 -B -m _probe.toolchains.python.probe.start survey"
        result = await self._run(command)
        with tempfile.NamedTemporaryFile(dir=self._staged.parent) as file:
            if result.return_code == 0:
                await self._sandbox.download_file(f"{_HOME}/survey.json", file.name)
            try:
                report: dict[str, Any] = json.loads(Path(file.name).read_bytes())
            except ValueError:
                raise _failure(result.stdout) from None
        return report

    async def _run(self, command: str, variables: dict[str, str] | None = None) -> ExecResult:
        try:
            async with asyncio.timeout(_SECONDS):
                return await self._sandbox.exec(command, cwd=_HOME, env=variables)
        except TimeoutError:
            raise ProjectError(
                "The project's tests took over an hour.", "Choose fewer with --test-command."
            ) from None


def _failure(log: str | None) -> ProjectError:
    lines = [line.strip()[:200] for line in (log or "").splitlines() if line.strip()]
    return NoTestRunsError(
        "pytest stopped in the project's sandbox:\n" + "\n".join(f"  {n}" for n in lines[-5:]),
        "Add what is missing with --install-command, or choose the tests with --test-command.",
    )
