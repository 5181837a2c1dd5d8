"""Runs the attempts that a rollout's folder does not yet hold, and sums them up."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from boatyard.cluster.pool import Cluster
from boatyard.dataset import pass_rates
from boatyard.dataset.workers import side_by_side
from boatyard.llm.completion import plain
from boatyard.llm.model import Model
from boatyard.rollout.breaker import TooManyFailuresError
from boatyard.rollout.episode import Episode
from boatyard.rollout.job import export
from boatyard.rollout.job.folder import RolloutFolder, read_episodes
from boatyard.rollout.job.summary import Rollouts, Totals
from boatyard.rollout.runner import open_runner
from boatyard.rollout.setup import RolloutSettings, Sampling
from boatyard.task.errors import OutputError


@dataclass(frozen=True)
class FoundTask:
    path: Path
    digest: str


class Job:
    def __init__(
        self,
        folder: RolloutFolder,
        tasks: Mapping[str, FoundTask],
        model: Model | None,
        k: int,
        sampling: Sampling,
        settings: RolloutSettings,
    ) -> None:
        self._folder, self._tasks, self._wanted = folder, tasks, list(tasks)
        self._model, self._k, self._sampling, self._settings = model, k, sampling, settings
        self._done: set[tuple[str, int]] = set()
        self._who = (settings.player, model.name if model else "")
        self._names = {task.digest: name for name, task in tasks.items() if task.digest}
        folder.keep_only(self._holds)

    def _holds(self, episode: Episode) -> bool:
        """One that was masked, or whose task has changed, is run again."""
        task = self._tasks.get(episode.task)
        if task and episode.attempt < self._k and episode.reward is None:
            return False
        if task is None and (now := self._names.get(episode.digest)):
            raise OutputError(
                f"The task that this rollout calls {episode.task} is now {now}.",
                "Name the same folder of tasks as when it was begun, or use another --out.",
            )
        if task and task.digest and episode.digest != task.digest:
            return False
        self._done.add((episode.task, episode.attempt))
        return True

    def skip_settled(self) -> int:
        paths = (task.path for task in self._tasks.values())
        unsettled = set(pass_rates.unsettled(paths, *self._who))
        self._wanted = [name for name, task in self._tasks.items() if task.path in unsettled]
        return len(self._tasks) - len(self._wanted)

    def _waiting(self) -> Iterator[tuple[str, int]]:
        """Every task once before any twice, so that a run cut short is still a fair sample."""
        every = ((name, attempt) for attempt in range(self._k) for name in self._wanted)
        return (attempt for attempt in every if attempt not in self._done)

    async def run(self, report: Callable[[int, int], None], cluster: Cluster | None) -> None:
        waiting, left = self._waiting(), sum(1 for _ in self._waiting())
        total = len(self._done) + left

        def keep(episode: Episode, attempt: int, digest: str) -> None:
            self._folder.add(episode.model_copy(update={"attempt": attempt, "digest": digest}))
            self._done.add((episode.task, attempt))
            report(len(self._done), total)

        async def work() -> None:
            for name, attempt in waiting:
                task = self._tasks[name]
                try:
                    keep(await runner.run(task.path, self._sampling, name), attempt, task.digest)
                except TooManyFailuresError as error:
                    keep(error.last, attempt, task.digest)
                    raise

        report(len(self._done), total)
        settings, trials = self._settings, self._folder.trials
        async with open_runner(settings, self._model, trials=trials, cluster=cluster) as runner:
            export.write_job(self._folder, total, is_finished=False)
            await side_by_side(work, min(settings.at_once, left))

    def conclude(
        self, record: bool, stopped: str | None, notes: list[str], started: float
    ) -> Rollouts:
        folder, full_reward = self._folder, self._settings.full_reward
        totals = Totals(full_reward, folder.header.discarded)

        def exemplary() -> Iterator[Episode]:
            for episode in read_episodes(folder.path):
                totals.add(episode)
                if export.is_exemplary(episode, full_reward):
                    yield episode

        exported = export.write_sft(folder, exemplary())
        export.write_job(folder, totals.count, is_finished=True)
        if record and self._model:
            notes += pass_rates.record(self._tallies(totals))
        usage = totals.usage
        if usage.unpriced_calls:
            notes.append(
                f"{usage.unpriced_calls} calls have no known price, and are not in the cost."
            )
        return Rollouts(
            out=folder.path,
            agent=self._settings.agent.name,
            model=self._model.name if self._model else None,
            episodes=totals.count,
            masked=totals.masked.total(),
            mean_reward=totals.mean_reward,
            mean_rubric_score=statistics.fmean(scores)
            if (scores := totals.rubric_scores)
            else None,
            k=self._k,
            pass_at_1=totals.pass_at(1),
            pass_at_k=totals.pass_at(self._k),
            tasks=totals.tasks(),
            failures=totals.failures(),
            splits=dict(totals.splits),
            flagged=tuple(totals.flagged),
            exported=exported,
            calls=usage.calls,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=None if usage.unpriced_calls and not usage.cost_usd else usage.cost_usd,
            stopped=stopped,
            notes=tuple(notes),
            seconds=round(time.monotonic() - started, 1),
        )

    def _tallies(self, totals: Totals) -> dict[Path, pass_rates.Tally]:
        return {
            task.path: pass_rates.Tally(
                task=plain(task.path.resolve().name),
                digest=task.digest,
                run=self._folder.header.id.hex,
                agent=self._who[0],
                model=self._who[1],
                passes=sum(reward >= totals.full_reward for reward in rewards),
                rewards=tuple(rewards),
            )
            for name, rewards in totals.rewards.items()
            if (task := self._tasks.get(name))
        }
