"""One task under test: runs its trials, and keeps what they showed."""

import asyncio
import functools
import itertools
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harbor.models.task.task import Task
from harbor.models.trial.config import AgentConfig

from boatyard.quality.advice import plain
from boatyard.quality.move import Guard, Move
from boatyard.quality.player import Act, live_player_for, player_for
from boatyard.quality.recall import Runs
from boatyard.quality.trial import Outcome, Watcher, run_trial
from boatyard.sandbox import Runtime
from boatyard.task.finding import Finding
from boatyard.task.label import Check, Review
from boatyard.task.reasons import Reason

type Profile = Literal["controls", "hardened", "reviewed"]
type CheckKind = Literal[
    "static",
    "oracle",
    "nop",
    "leaks",
    "repeat",
    "cheat",
    "ablation",
    "spread",
    "variant",
    "names",
    "review",
    "solution",
    "learner",
    "guard",
]
type Result = Literal["passed", "failed", "shared", "skipped", "fault"]

_MAX_METRICS = 20
# Something else may have caused these. A time-out or a build would only take as long again.
_PASSING_FAULTS = (Reason.TRIAL_FAILED, Reason.NO_REWARD)


@dataclass(frozen=True)
class Standard:
    """How hard a task is tried. `repeats` counts all the runs of each control."""

    profile: Profile = "hardened"
    repeats: int = 3
    full_reward: float = 1.0
    rollouts: int = 2


class Bench:
    """`turns` bounds the trials that run at once, across all the tasks that share it.

    With `runs`, the oracle's tests may be recalled from another task.
    """

    def __init__(
        self,
        task: Task,
        standard: Standard,
        runtime: Runtime,
        scratch: Path,
        turns: asyncio.Semaphore,
        runs: Runs | None = None,
    ) -> None:
        self._runs = runs
        self.standard, self.folder = standard, task.task_dir
        self._task, self.runtime, self._scratch, self._turns = task, runtime, scratch, turns
        self.tags = task.config.metadata.get("boatyard", {}).get("tags", ())
        self.findings: list[Finding] = []
        self.checks: list[Check] = []
        self.notes: dict[str, None] = {}
        self.logs: dict[str, str] = {}
        """Of the trials that went wrong, by what was run."""
        self.guards: list[Guard] = []
        self.review: Review | None = None
        self.max_verifier_seconds: float | None = None

    async def solve(self, watcher: Watcher | None = None) -> list[Outcome]:
        return await self._run(AgentConfig(name="oracle"), watcher, _PASSING_FAULTS, self._runs)

    async def idle(self, step: int, watcher: Watcher | None = None) -> Outcome:
        """Does nothing in this step, having solved those before it."""
        agent = self._player(step, Move()) if step else AgentConfig(name="nop")
        return outcome_of(step, await self._run(agent, watcher, _PASSING_FAULTS))

    async def play(self, step: int, move: Move) -> Outcome:
        agent = self._player(step, move)
        return outcome_of(step, await self._run(agent, None, (Reason.TRIAL_FAILED,)))

    async def play_live(self, step: int, act: Act) -> Outcome:
        """It mostly waits for a model, so it takes none of the `turns`."""
        with live_player_for(self._task, step, act) as agent:
            return outcome_of(step, await self._trial(agent, None))

    def _player(self, step: int, move: Move) -> AgentConfig:
        return player_for(self._task, step, move, self._scratch)

    async def _run(
        self,
        agent: AgentConfig,
        watcher: Watcher | None,
        retried: tuple[Reason, ...],
        runs: Runs | None = None,
    ) -> list[Outcome]:
        for _ in range(2):
            async with self._turns:
                outcomes = await self._trial(agent, watcher, runs)
            if all(outcome.fault not in retried for outcome in outcomes):
                break
        return outcomes

    async def _trial(
        self, agent: AgentConfig, watcher: Watcher | None, runs: Runs | None = None
    ) -> list[Outcome]:
        seconds = self.max_verifier_seconds
        trial = functools.partial(
            run_trial, self.folder, agent, self.runtime, self._scratch, watcher, seconds
        )
        outcomes = await (runs.recall_or_run(trial) if runs else trial())
        self.notes |= dict.fromkeys(note for outcome in outcomes for note in outcome.notes)
        return outcomes


async def all_of[T](jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but no trial is left running when one of them raises."""
    results = []
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def outcome_of(step: int, outcomes: list[Outcome]) -> Outcome:
    if step < len(outcomes):
        return outcomes[step]
    fault = outcomes[-1].fault or Reason.TRIAL_FAILED
    return Outcome(fault=fault, message=f"An earlier step ended the trial. {outcomes[-1].message}")


def check(
    kind: CheckKind,
    name: str,
    step: str,
    result: Result,
    outcome: Outcome | None = None,
    note: str = "",
) -> Check:
    rewards = itertools.islice(outcome.rewards.items(), _MAX_METRICS) if outcome else ()
    return Check(
        kind=kind,
        name=plain(name),
        step=step,
        result=result,
        rewards={plain(metric): value for metric, value in rewards},
        note=plain(note or (outcome and outcome.fault) or ""),
    )
