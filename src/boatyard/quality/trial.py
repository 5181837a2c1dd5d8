"""One Harbor trial of a task, reduced to what a check needs."""

import json
import os
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment
from harbor.models.trial.config import AgentConfig, TaskConfig, TrialConfig
from harbor.trial.hooks import TrialEvent, TrialHookEvent
from harbor.trial.trial import Trial

from boatyard.sandbox import Runtime, describe

type Inspection = Callable[[BaseEnvironment], Awaitable[None]]


@dataclass(frozen=True)
class TrialOutcome:
    """`reward` is None after a fault, which `error` and `message` then describe."""

    reward: float | None
    error: str
    message: str
    details: dict[str, Any]
    notes: tuple[str, ...]


async def run_trial(
    task: Path, agent: str, runtime: Runtime, scratch: Path, inspect: Inspection | None = None
) -> TrialOutcome:
    """`inspect` is given the agent's sandbox just before the agent starts."""
    config = TrialConfig(
        task=TaskConfig(path=task),
        agent=AgentConfig(name=agent),
        environment=runtime.config(),
        trials_dir=scratch,
        trial_name=f"{agent}-{os.urandom(6).hex()}",
    )
    try:
        trial = await Trial.create(config)

        async def before_agent(_: TrialHookEvent) -> None:
            if inspect:
                await inspect(trial.agent_environment)

        trial.add_hook(TrialEvent.AGENT_START, before_agent)
        result = await trial.run()
        fault, verdict = result.exception_info, result.verifier_result
        details = trial.paths.verifier_dir / "details.json"
        return TrialOutcome(
            reward=None if fault or not verdict else (verdict.rewards or {}).get("reward"),
            error=fault.exception_type if fault else "",
            message=fault.exception_message if fault else "",
            details=json.loads(details.read_bytes()) if details.is_file() else {},
            notes=describe(trial.agent_environment),
        )
    finally:
        shutil.rmtree(scratch / config.trial_name, ignore_errors=True)
