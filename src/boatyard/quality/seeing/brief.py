"""What a task's own files say about each of its steps."""

import functools
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harbor.models.task.config import NetworkMode, StepConfig, VerifierEnvironmentMode
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_step_verifier_mode, resolve_task_verifier_mode

_BULK = re.compile(r"[\w./-]{300,}")  # Encoded data, which would only slow every search.
_MAX_FILES = 500
_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Brief:
    """`tests` and `solution` hold text files, by their paths within those folders.

    A task with no steps has one brief, whose `step` is empty.
    """

    step: str
    instruction: str
    tests: Mapping[str, str]
    solution: Mapping[str, str]
    has_solution: bool
    dockerfile: str
    shares_sandbox: bool
    is_online: bool
    user: str | int | None
    secret_place: bool
    """Finding the file to edit is part of the work, so nothing may point at it."""

    @functools.cached_property
    def tests_text(self) -> str:
        return _BULK.sub(" ", "\n".join(self.tests.values()))

    @functools.cached_property
    def solution_text(self) -> str:
        return "\n".join(self.solution.values())

    def place(self, name: str) -> str:
        return f"steps/{self.step}/{name}" if self.step else name

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.instruction, re.IGNORECASE))

    def names(self, path: str) -> bool:
        return self.says(rf"(?<![\w-]){re.escape(path.rpartition('/')[2])}(?![\w-]|\.\w)")


def read_briefs(task: Task) -> list[Brief]:
    steps: list[StepConfig | None] = [*(task.config.steps or [])]
    return [_brief(task, step) for step in steps or [None]]


def _brief(task: Task, step: StepConfig | None) -> Brief:
    config, paths = task.config, task.paths
    tests, solution = _texts(paths.tests_dir), paths.solution_dir
    mode, network = resolve_task_verifier_mode(config), config.agent.network_mode
    if step:
        tests |= _texts(paths.step_tests_dir(step.name))
        mode, network = resolve_step_verifier_mode(config, step), step.agent.network_mode or network
        if paths.step_solution_dir(step.name).exists():
            solution = paths.step_solution_dir(step.name)
    dockerfile, ours = paths.environment_dir / "Dockerfile", config.metadata.get("boatyard", {})
    return Brief(
        step=step.name if step else "",
        instruction=_BULK.sub(" ", task.step_instruction(step.name) if step else task.instruction),
        tests=tests,
        solution=_texts(solution),
        has_solution=(solution / "solve.sh").is_file(),
        dockerfile=dockerfile.read_text(errors="replace") if dockerfile.is_file() else "",
        shares_sandbox=mode == VerifierEnvironmentMode.SHARED,
        is_online=(network or config.environment.network_mode) in (None, NetworkMode.PUBLIC),
        user=step.agent.user if step and step.agent.user is not None else config.agent.user,
        secret_place=ours.get("secret_place") is True,
    )


def _texts(folder: Path) -> dict[str, str]:
    """The shallowest files come first."""
    files = sorted(folder.rglob("*"), key=lambda path: (len(path.parts), path))
    small = (path for path in files if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES)
    read = ((path, path.read_bytes()) for path in itertools.islice(small, _MAX_FILES))
    return {
        path.relative_to(folder).as_posix(): data.decode(errors="surrogateescape")
        for path, data in read
        if b"\0" not in data
    }
