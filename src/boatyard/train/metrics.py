"""A line of metrics.jsonl: one step of training, or one evaluation on the held-out tasks."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from boatyard.rollout.episode import Episode
from boatyard.rollout.statistics import Estimate, pass_at

FORMAT_VERSION = 1
type Stage = Literal["before", "warmed_up", "step", "after"]
type Rewards = Mapping[str, Sequence[float | None]]


class Metrics(BaseModel):
    """Means leave out masked episodes, whose reward is None. `trainer` is what TRL logged."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    stage: Stage
    step: int
    seconds: float
    episodes: int
    masked: int
    mean_reward: Estimate | None
    pass_at_1: Estimate | None
    mean_turns: float
    failures: dict[str, int]
    retried: dict[str, int]
    splits: dict[str, int]
    flagged: dict[str, tuple[str, ...]]
    skipped: int = 0
    rewards: dict[str, list[float | None]]
    trainer: dict[str, float] = {}


def measure(
    stage: Stage, step: int, episodes: Sequence[Episode], seconds: float, full_reward: float
) -> Metrics:
    rewards = defaultdict[str, list[float | None]](list)
    tested = defaultdict[str, list[float]](list)
    for episode in episodes:
        if episode.reward is not None and episode.test_reward is not None:
            tested[episode.task].append(episode.test_reward)
        rewards[episode.task].append(episode.reward)
    scored = list(_scored(rewards).values())
    return Metrics(
        stage=stage,
        step=step,
        seconds=round(seconds, 2),
        episodes=len(episodes),
        masked=sum(episode.reward is None for episode in episodes),
        mean_reward=_mean([statistics.fmean(group) for group in scored]),
        pass_at_1=pass_at(1, tested.values(), full_reward) if tested else None,
        mean_turns=statistics.fmean(episode.turns for episode in episodes),
        failures=Counter(str(episode.failure) for episode in episodes if episode.failure),
        retried=Counter(str(failure) for episode in episodes for failure in episode.retried),
        splits=Counter(str(split) for episode in episodes for split in episode.splits),
        flagged={f"{e.task} ({e.trial})": e.touched for e in episodes if e.touched},
        rewards=rewards,
    )


def gain(start: Metrics, end: Metrics) -> Estimate | None:
    """Task by task, over those that both scored."""
    first, last = _scored(start.rewards), _scored(end.rewards)
    shared = [task for task in first if task in last]
    return _mean([statistics.fmean(last[t]) - statistics.fmean(first[t]) for t in shared])


def _scored(rewards: Rewards) -> dict[str, list[float]]:
    groups = {task: [r for r in given if r is not None] for task, given in rewards.items()}
    return {task: group for task, group in groups.items() if group}


def _mean(values: Sequence[float]) -> Estimate | None:
    """Student's interval over tasks. One task shows no spread, so its interval is a point."""
    if not values:
        return None
    mean, freedom = statistics.fmean(values), len(values) - 1
    if not freedom:
        return Estimate(mean, mean, mean)
    # Within 1% of the 97.5% quantile.
    t = {1: 12.71, 2: 4.30}.get(freedom, 1.96 + 2.37 / freedom + 3.8 / freedom**2)
    half = t * statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(mean, mean - half, mean + half)
