"""All that decides one run, checked before any work begins."""

import os
from dataclasses import dataclass
from pathlib import Path

from boatyard.author.remote import for_cluster
from boatyard.author.settings import Authoring
from boatyard.dataset.workers import MAX_WORKERS
from boatyard.engine.request import Request
from boatyard.engine.source import Source
from boatyard.quality.bench import Standard
from boatyard.quality.run import standard_for
from boatyard.recipes.registry import recipe_for
from boatyard.task.errors import BoatyardError, OutputError

_AGENTS = 4


@dataclass(frozen=True)
class Order:
    """`authoring` is None for a run with no model. `agents` is `--max-parallel-workers`."""

    id: str
    request: Request
    seed: int
    limit: int | None
    standard: Standard
    authoring: Authoring | None
    agents: int | None

    @classmethod
    def of(cls, asked: Source, out: Path | None, resume: bool, *, is_remote: bool) -> "Order":
        name = asked.recipe
        if name is None:
            name = recipe_for(asked.source, resumed=out if resume else None)
        request = Request.of(asked.source, name, asked.settings)
        recipe, authoring = request.recipe, asked.authoring or Authoring()
        standard = standard_for(asked.profile or getattr(recipe, "default_profile", "controls"))
        _check(request, out, asked.limit, asked.max_parallel_workers)
        has_model = bool(recipe.needs_model or authoring.model or standard.profile == "reviewed")
        if has_model:
            authoring = for_cluster(authoring) if is_remote else authoring.resolve()
        return cls(
            request.run_id(asked.seed, standard.profile, has_model),
            *(request, asked.seed, asked.limit, standard),
            authoring=authoring if has_model else None,
            agents=asked.max_parallel_workers,
        )

    def usual_agents(self, workers: int) -> int:
        """One more than can be checked at once, so that screening fills the checks' waits."""
        return _AGENTS if self.request.recipe.needs_model else workers + 1


def _check(request: Request, folder: Path | None, limit: int | None, agents: int | None) -> None:
    if limit is not None and limit < 1:
        raise BoatyardError("--limit must be at least 1.", "Leave it out to try every candidate.")
    if agents is not None and not 1 <= agents <= MAX_WORKERS:
        raise BoatyardError(f"--max-parallel-workers must be from 1 to {MAX_WORKERS}.")
    source = os.path.realpath(Path(request.source).expanduser())
    if folder and os.path.realpath(folder) == source and not request.is_built_in:
        raise OutputError(
            "--out is the source itself.", "Name another folder; one inside it will do."
        )
