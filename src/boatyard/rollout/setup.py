"""What decides how episodes are run. These are plain values, so they can be sent to a worker."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from boatyard.dataset.workers import worker_count
from boatyard.llm.model import Model
from boatyard.rollout.failures import FailurePolicy
from boatyard.sandbox.runtime import Runtime
from boatyard.task.errors import BoatyardError

MAX_WORKERS = 4096
EPISODES_PER_CPU = 8
type Sampling = Mapping[str, JsonValue]
"""Fields of a chat request, such as `temperature` and `max_tokens`."""


@dataclass(frozen=True)
class Agent:
    """The `--agent`, `--agent-*` and `--max-turns` flags.

    `name` is `shell`, `command`, one of Harbor's agents, or `module:Class`.
    """

    name: str = "shell"
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    install: str | None = None
    max_turns: int = 50
    timeout_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.max_turns < 1:
            raise BoatyardError("--max-turns must be at least 1.")
        _require_positive("--agent-timeout", self.timeout_seconds)


@dataclass(frozen=True)
class Judge:
    """The `--judge-*` flags: a model that scores each episode against its task's rubric."""

    model: Model
    weight: float = 0.2

    def __post_init__(self) -> None:
        _require_positive("--judge-weight", self.weight)


@dataclass(frozen=True)
class RolloutSettings:
    """What `rollout` and `train` share. `workers` is how many episodes run at once."""

    agent: Agent = field(default_factory=Agent)
    policy: FailurePolicy = field(default_factory=FailurePolicy)
    runtime: Runtime = field(default_factory=Runtime)
    workers: int | None = None
    requests_per_minute: float | None = None
    starts_per_second: float | None = None
    pass_env: tuple[str, ...] = ()
    full_reward: float = 1.0
    with_skill: bool = False
    judge: Judge | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise BoatyardError(f"--workers must be from 1 to {MAX_WORKERS}.")
        _require_positive("--requests-per-minute", self.requests_per_minute)
        _require_positive("--starts-per-second", self.starts_per_second)
        _require_positive("--full-reward", self.full_reward)

    @property
    def player(self) -> str:
        """The name under which pass rates are kept."""
        return self.agent.name + "+skill" * self.with_skill

    @property
    def at_once(self) -> int:
        """By default eight a core, since episodes mostly wait for the model."""
        return self.workers or EPISODES_PER_CPU * worker_count(None)


def _require_positive(flag: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise BoatyardError(f"{flag} must be a number above 0.")
