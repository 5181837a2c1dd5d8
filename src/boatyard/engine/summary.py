"""What a run reports: as it goes, and at its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from boatyard.task.usage import Usage

ENDINGS = DONE, STOPPED, FAILED = "Done", "Stopped", "Failed"


@dataclass(frozen=True)
class Progress:
    """`total` is the number of candidates, and is 0 until the source has been prepared.

    `run_dir` is given once, at the start of a run that has a model. In a run of many, `source`
    says which one this is about, and its last `stage` is one of `ENDINGS`.
    """

    stage: str
    retained: int = 0
    tried: int = 0
    total: int = 0
    run_dir: Path | None = None
    source: str = ""


@dataclass(frozen=True)
class Summary:
    """The counts cover the whole run, resumed parts included; `seconds` covers this call.

    `cost` is all that the run's folder has paid for, failed attempts included, and `task_costs`
    each task's own. `stopped` says why a run that can be resumed ended early.
    """

    out: Path
    recipe: str
    source: str
    retained_tasks: int
    tasks: tuple[str, ...]
    candidates: int
    dropped: Mapping[str, int]
    tests: Mapping[str, int]
    notes: tuple[str, ...]
    cost_usd: float
    seconds: float
    cost: Usage = field(default_factory=Usage)
    task_costs: Mapping[str, Usage] = field(default_factory=dict)
    run_dir: Path | None = None
    stopped: str = ""


@dataclass(frozen=True)
class SourceSummary:
    """One row of a run of many. One that has an `error` keeps the tasks that it made before."""

    source: str
    recipe: str
    retained_tasks: int
    dropped: Mapping[str, int]
    cost_usd: float
    seconds: float
    notes: tuple[str, ...] = ()
    stopped: str = ""
    error: str = ""
    next_step: str = ""


@dataclass(frozen=True)
class Summaries:
    """The totals of a run of many, and its `sources` in the order in which they were given."""

    out: Path
    retained_tasks: int
    dropped: Mapping[str, int]
    cost_usd: float
    seconds: float
    sources: tuple[SourceSummary, ...]
