"""`boatyard submit`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boatyard.cli import options, transfer
from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.hub.submit import Submitted

_SHOWN = 20


def submit(
    paths: Annotated[list[Path], typer.Argument(help="Tasks, or folders with tasks below them.")],
    org: Annotated[
        str | None, typer.Option(help="Your organization on the hub.  [default: each task's own]")
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The dataset that lists them.  [default: the folder's]"),
    ] = None,
    no_dataset: Annotated[bool, typer.Option("--no-dataset", help="Publish only tasks.")] = False,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", "-t", help="A tag to give, besides `latest`.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public/--private", help="Who can see new packages.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and list. Needs no login, and sends nothing.")
    ] = False,
    image_registry: Annotated[
        str | None,
        typer.Option(metavar="HOST/NAME", help="Push each project's image, and base tasks on it."),
    ] = None,
    allow_secrets: Annotated[
        list[str] | None,
        typer.Option("--allow-secret", metavar="PATTERN", help="Files whose secrets are not real."),
    ] = None,
    concurrency: Annotated[int, typer.Option("--concurrency", "-c", help="Uploads at once.")] = 16,
    env: options.Env = "auto",
    env_options: options.EnvOptions = None,
    base_aliases: options.BaseAliases = None,
    build_secrets: options.BuildSecrets = None,
    as_json: options.Json = False,
) -> None:
    """Publish tasks, and a dataset of them, to the Harbor hub. Private by default."""
    from boatyard.cli.progress import count_display
    from boatyard.hub import submit as library

    if dataset is not None and no_dataset:
        raise typer.BadParameter("Give it or --no-dataset, not both.", param_hint="--dataset")
    with count_display("Packing tasks" if dry_run else "Submitting tasks") as progress:
        result = library.submit(
            paths,
            org=org,
            dataset=not no_dataset if dataset is None else dataset,
            tags=tags or (),
            public=public,
            dry_run=dry_run,
            image_registry=image_registry,
            allow_secrets=allow_secrets or (),
            concurrency=concurrency,
            runtime=options.runtime_from(env, env_options, base_aliases, build_secrets),
            report=transfer.report,
            progress=progress,
        )
    print(json.dumps(asdict(result), default=str) if as_json else _text(result, public, dry_run))
    raise typer.Exit(1 if result.failed else 0)


def _text(result: "Submitted", public: bool, dry_run: bool) -> str:
    counts = Counter(task.outcome for task in result.tasks)
    lines = [f"{task.name}  {task.path}" for task in result.tasks if task.outcome == "planned"]
    lines += [f"Failed: {each.path}: {each.error}" for each in result.failed[:_SHOWN]]
    if result.failed[_SHOWN:]:
        lines.append(f"{len(result.failed) - _SHOWN:,} more failed. --json lists them all.")
    lines += [f"Image: {image}" for image in result.images]
    lines += [f"Note: {note}" for note in result.notes]
    sent = counted(counts["planned" if dry_run else "published"], "task")
    how = f"{sent} as {'public' if public else 'private'}"
    summary = f"Would publish {how}" if dry_run else f"Published {how}"
    skipped = "" if dry_run else f", {counts['skipped']:,} already there"
    lines.append(f"{summary}{skipped}, {counts['failed']:,} failed.")
    if (dataset := result.dataset) and dataset.outcome != "failed":
        way = "" if dry_run else f". Run it with `harbor run -d {dataset.name}`."
        lines.append(f"Dataset: {dataset.name}{way}")
    return "\n".join(map(printable, lines))
