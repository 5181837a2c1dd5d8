"""One Harbor trial of a task, reduced to what a check needs."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from harbor.environments.base import BaseEnvironment
from harbor.models.trial.config import AgentConfig, TaskConfig, TrialConfig, VerifierConfig
from harbor.models.trial.result import StepResult, TrialResult
from harbor.trial.hooks import TrialEvent, TrialHookEvent
from harbor.trial.trial import Trial
from pydantic import BaseModel, ValidationError

from boatyard.sandbox import Runtime, describe
from boatyard.sandbox.logs import read_end
from boatyard.sandbox.trial_loggers import forget
from boatyard.task.reasons import Reason

_TAIL_BYTES = 300
_LOG_BYTES = 3000
_MAX_DETAILS_BYTES = 1 << 20


class Group(BaseModel):
    passed: int
    failed: int
    failed_tests: list[str]


class Details(BaseModel):
    """The details.json of Boatyard's own graders."""

    problems: list[str]
    ignored_paths: list[str]
    separate_user: bool
    fail_to_pass: Group
    pass_to_pass: Group


@dataclass(frozen=True)
class Outcome:
    """One step's result. After a `fault` there are no rewards, and `message` says why."""

    rewards: Mapping[str, float] = field(default_factory=dict)
    fault: Reason | None = None
    message: str = ""
    details: Details | None = None
    verifier_seconds: float = 0
    played: bool | None = None
    """Whether a check's agent could make its move. None if it never got to try."""
    notes: tuple[str, ...] = ()
    log: str = ""
    """The end of what the build, the solution and the tests printed. No label holds it."""
    printed: str = ""
    """The end of what the move printed."""
    run: str = ""
    """The grader's name for its tree and its tests, if it was asked for one."""
    is_recalled: bool = False
    """The tests were not run, as they had passed on the same tree."""


class Watcher:
    """Is shown the agent's sandbox on either side of each step's work."""

    async def before(self, step: int, sandbox: BaseEnvironment) -> None:
        pass

    async def after(self, step: int, sandbox: BaseEnvironment) -> None:
        pass


async def run_trial(
    task: Path,
    agent: AgentConfig,
    runtime: Runtime,
    scratch: Path,
    watcher: Watcher | None = None,
    max_verifier_seconds: float | None = None,
    verifier_env: Mapping[str, str] | None = None,
) -> list[Outcome]:
    """An outcome for each step that was reached, and always at least one."""
    config = TrialConfig(
        task=TaskConfig(path=task),
        agent=agent,
        environment=runtime.config(),
        verifier=VerifierConfig(max_timeout_sec=max_verifier_seconds, env={**(verifier_env or {})}),
        trials_dir=scratch,
        trial_name=f"check-{os.urandom(6).hex()}",
    )
    try:
        try:
            trial = await Trial.create(config)
        except (ValueError, RuntimeError, FileNotFoundError) as error:
            return [Outcome(fault=Reason.UNSUPPORTED, message=str(error))]
        if watcher:
            _attach(watcher, trial)
        try:
            result = await trial.run()
        finally:
            forget(trial.logger)
        steps: list[StepResult | TrialResult] = [*(result.step_results or [])]
        return [_outcome(trial, step) for step in steps or [result]]
    finally:
        shutil.rmtree(scratch / config.trial_name, ignore_errors=True)


def _attach(watcher: Watcher, trial: Trial) -> None:
    def step() -> int:
        return len(trial.result.step_results or [None]) - 1

    async def before(_: TrialHookEvent) -> None:
        await watcher.before(step(), trial.agent_environment)

    async def after(_: TrialHookEvent) -> None:
        await watcher.after(step(), trial.agent_environment)

    trial.add_hook(TrialEvent.AGENT_START, before)
    trial.add_hook(TrialEvent.AGENT_END, after)


def _outcome(trial: Trial, result: StepResult | TrialResult) -> Outcome:
    paths, notes = trial.paths, describe(trial.agent_environment)
    verifier, agent = paths.verifier_dir, paths.agent_dir
    if isinstance(result, StepResult):
        verifier = paths.step_verifier_dir(result.step_name)
        agent = paths.step_agent_dir(result.step_name)
    said = f"The tests ended with: {text}" if (text := _tail(verifier / "test-stdout.txt")) else ""
    if status := _tail(agent / "exit-code.txt"):
        said = f"The solution exited with {status}: {_tail(agent / 'oracle.txt')}\n{said}"
    log = _log(agent, verifier)
    move = (result.agent_result.metadata if result.agent_result else None) or {}
    seen = Outcome(
        message=said,
        played=move.get("played"),
        notes=notes,
        log=log,
        printed=move.get("printed", ""),
        run=_tail(verifier / "run.txt"),
    )
    rewards = result.verifier_result.rewards if result.verifier_result else None
    if error := result.exception_info:
        fault = _fault(error.exception_type, error.exception_message, trial.result)
        if fault != Reason.NO_REWARD:
            said = f"{error.exception_type}: {error.exception_message.strip()[-600:]}"
            log = f"{log}\n{error.exception_message[-_LOG_BYTES:]}".strip()
        return replace(seen, fault=fault, message=said, log=log)
    if not rewards:
        return replace(seen, fault=Reason.NO_REWARD)
    timing, seconds = result.verifier, 0.0
    if timing and timing.started_at and timing.finished_at:
        seconds = (timing.finished_at - timing.started_at).total_seconds()
    return replace(seen, rewards=rewards, details=_details(verifier), verifier_seconds=seconds)


def _fault(kind: str, message: str, result: TrialResult) -> Reason:
    if "Timeout" in kind or message.startswith("Command timed out"):
        return Reason.TIMED_OUT
    if kind.startswith(("RewardFile", "VerifierOutput")):
        return Reason.NO_REWARD
    # Providers share no type for a failed build, so theirs are known by when they happen.
    early = result.agent_setup is None and not kind.startswith(("Sandbox", "Healthcheck"))
    return Reason.BUILD_FAILED if "Build" in kind or early else Reason.TRIAL_FAILED


def _details(folder: Path) -> Details | None:
    with contextlib.suppress(ValidationError):
        return Details.model_validate_json(read_end(folder / "details.json", _MAX_DETAILS_BYTES))
    return None


def _log(agent: Path, verifier: Path) -> str:
    printed = {
        "The solution printed": _tail(agent / "oracle.txt", _LOG_BYTES // 3),
        "The tests printed": _tail(verifier / "test-stdout.txt", _LOG_BYTES),
        "Their details.json ends": _tail(verifier / "details.json", _LOG_BYTES // 3),
    }
    return "\n".join(f"{title}:\n{text}" for title, text in printed.items() if text)


def _tail(path: Path, size: int = _TAIL_BYTES) -> str:
    return read_end(path, size).decode(errors="replace").strip()
