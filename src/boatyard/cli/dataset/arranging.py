"""`boatyard dataset split`, `merge` and `flatten`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from boatyard.cli.dataset.outcome import DryRun, Everything, Lines, Out, Tasks, finish, target
from boatyard.cli.options import Json

_BY = (
    "parent: copies, parents and children, and tasks of one skill, seed or family stay together. "
    "repository: so do all of a project's."
)


def split(
    path: Tasks,
    out: Out = None,
    by: Annotated[Literal["repository", "parent"], typer.Option(help=_BY)] = "repository",
    test: Annotated[float, typer.Option(help="The share of tasks for DIR/test.")] = 0.2,
    validation: Annotated[float, typer.Option(help="The share for DIR/validation.")] = 0.0,
    seed: Annotated[int, typer.Option(help="Chooses the groups.")] = 0,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Divide tasks into DIR/train and DIR/test, with relatives on one side."""
    from boatyard.dataset.curate.split import split_tasks

    folder = target(out, dry_run)
    result = split_tasks(
        path, folder, by=by, test=test, validation=validation, seed=seed, progress=Lines()
    )
    finish(result, as_json, everything, in_parts=True)


def merge(
    paths: Annotated[list[Path], typer.Argument(help="Tasks, or folders with tasks below them.")],
    out: Out = None,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Join datasets, with their manifests and pass rates."""
    from boatyard.dataset.curate.merge import merge_datasets

    finish(merge_datasets(paths, target(out, dry_run), progress=Lines()), as_json, everything)


def flatten(
    path: Tasks,
    out: Out = None,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Put nested tasks directly in one folder, where `harbor run -p` looks."""
    from boatyard.dataset.curate.merge import flatten_dataset

    finish(flatten_dataset(path, target(out, dry_run), progress=Lines()), as_json, everything)
