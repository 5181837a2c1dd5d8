"""What a run was asked for, the id that follows from it, and whether a folder can take it."""

import dataclasses
import hashlib
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.folder import Dataset
from boatyard.engine.journal import Journal
from boatyard.recipes.contract import MAX_TASKS_PER_SKILL, Recipe, Settings
from boatyard.recipes.registry import load_recipe, options_of, recipe_for
from boatyard.task.errors import BoatyardError, OutputError
from boatyard.task.shared_files import file_digest

_RUN_DIR = "engine.run_dir"


@dataclass(frozen=True)
class Request:
    """`name` is the recipe's."""

    name: str
    recipe: Recipe
    source: str
    settings: Settings

    @classmethod
    def of(
        cls, source: str | os.PathLike[str] | None, name: str | None, settings: Settings | None
    ) -> "Request":
        settings = settings or Settings()
        _check_settings(settings)
        name = recipe_for(source) if name is None else name
        recipe = load_recipe(name)
        options_of(name).read(settings.options)
        if (
            source := getattr(recipe, "default_source", None) if source is None else source
        ) is None:
            raise BoatyardError(f"The {name} recipe needs a SOURCE.", f"Name a {recipe.source}.")
        return cls(name, recipe, os.fspath(source), settings)

    @property
    def is_built_in(self) -> bool:
        """Its source is then a name, even where a folder is called the same."""
        return self.source == getattr(self.recipe, "default_source", None)

    def run_id(self, seed: int, profile: str, has_model: bool) -> str:
        """Settings left at their defaults do not count, so that a later release may add more."""
        settings, defaults = self.settings, dataclasses.asdict(Settings())
        given = {k: v for k, v in dataclasses.asdict(settings).items() if v != defaults[k]}
        given.pop("max_tasks_per_skill", None)  # Like --limit, a resume may raise it.
        given.pop("options", None)
        own = options_of(self.name).read(settings.options)
        if options := own.model_dump(mode="json", exclude_defaults=True):
            given["options"] = options
        if settings.dockerfile and settings.dockerfile.is_file():
            given["dockerfile"] = file_digest(settings.dockerfile)
        if profile != "controls":
            given["profile"] = profile
        if has_model:
            given["model"] = True
        path = Path(self.source).expanduser()
        is_local = os.path.exists(path) and not self.is_built_in  # noqa: PTH110
        origin = str(path.resolve()) if is_local else self.source
        identity = json.dumps([self.name, origin, seed, given], sort_keys=True, default=str)
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    def begin(
        self, dataset: Dataset, journal: Journal, run_id: str, resume: bool, *, is_alone: bool
    ) -> None:
        """One that is not alone may be new to a resume: the last run never came to it."""
        runs = dataset.runs.values() if is_alone else ()
        if run_id not in dataset.runs:
            # A resume that quietly began again would pay for every task a second time.
            paid = self.name if self.recipe.needs_model else None
            meant = next((run for run in runs if not run.complete or run.recipe == paid), None)
            if resume and meant:
                raise OutputError(
                    f"The {'unfinished ' * (not meant.complete)}run in {dataset.folder} has "
                    f"another source, seed or settings: {meant.source}, seed {meant.seed}.",
                    "Repeat its command to resume it, or leave out --resume to add a new run.",
                )
            journal.forget()
        elif not resume:
            raise OutputError(
                f"{dataset.folder} already holds a run with this source, seed and settings.",
                "Add --resume to go on with it, or use another --seed or --out.",
            )
        elif journal.is_blank() and dataset.tasks_of(run_id):
            raise OutputError(
                f"The journal in {dataset.state} is gone, so this run cannot be resumed.",
                "Its tasks are good. For more, start a new run with another --seed.",
            )


def run_dir_of(dataset: Dataset, journal: Journal, run_id: str) -> Path:
    return Path(journal.get(_RUN_DIR) or dataset.state / "runs" / run_id)


def open_run_dir(
    given: str | os.PathLike[str] | None, dataset: Dataset, journal: Journal, run_id: str
) -> Path:
    """A resume that names none goes back to the one that holds its replies."""
    if given is not None:
        journal[_RUN_DIR] = os.fspath(Path(given).expanduser().absolute())
    folder = run_dir_of(dataset, journal, run_id)
    try:
        if not folder.is_dir():
            folder.mkdir(0o700, parents=True)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        cause = f"The run folder {folder} cannot be made: {error.strerror}."
        raise OutputError(cause, "Name another with --run-dir.") from None
    return folder


def _check_settings(settings: Settings) -> None:
    if not 0 <= settings.regression_seconds < math.inf:
        raise BoatyardError("--regression-seconds must be a number, 0 or more.")
    if settings.regression not in ("covering", "all"):
        raise BoatyardError("--regression must be `covering` or `all`.")
    if not 1 <= settings.max_tasks_per_skill <= MAX_TASKS_PER_SKILL:
        raise BoatyardError(
            f"--max-tasks-per-skill must be from 1 to {MAX_TASKS_PER_SKILL}.",
            "For more tasks from one skill, run again with another --seed.",
        )
    if not 0 < settings.max_task_size_mib <= 1024:
        raise BoatyardError("--max-task-size-mib must be above 0, and at most 1024.")
    if isinstance(settings.licenses, str):
        raise BoatyardError("`licenses` is one string.", 'Give a tuple, such as ("MIT",).')
