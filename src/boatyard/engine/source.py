"""One entry in a run of many."""

import os
from dataclasses import dataclass
from typing import Literal

from boatyard.author.settings import Authoring
from boatyard.recipes.contract import Settings


@dataclass(frozen=True)
class Source:
    """A source and its recipe. Each field is the argument of `generate` by that name."""

    source: str | os.PathLike[str] | None
    recipe: str | None = None
    limit: int | None = None
    seed: int = 0
    profile: Literal["controls", "hardened", "reviewed"] | None = None
    settings: Settings | None = None
    authoring: Authoring | None = None
    max_parallel_workers: int | None = None
