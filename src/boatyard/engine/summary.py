"""What a run reports: as it goes, and at its end."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Progress:
    """`total` is the number of candidates, and is 0 until the source has been prepared."""

    stage: str
    retained: int = 0
    tried: int = 0
    total: int = 0


@dataclass(frozen=True)
class Summary:
    """The counts cover the whole run, resumed parts included; `seconds` covers this call."""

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
