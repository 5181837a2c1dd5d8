"""`boatyard push`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from boatyard.cli import options, transfer
from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.hub.outgoing.push import Pushed


def push(
    path: Annotated[Path, typer.Argument(help="A task, or a folder with tasks below it.")],
    dataset: Annotated[str, typer.Argument(help="owner/name on the Hugging Face Hub.")],
    public: Annotated[
        bool,
        typer.Option("--public/--private", help="For a new dataset. A public one needs --public."),
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite tasks there that differ from these.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the tasks there that are not among these.")
    ] = False,
    layout: Annotated[
        Literal["auto", "folders", "archives"],
        typer.Option(help="Only folders suit Repo2RLEnv and Harbor. auto uses them if they fit."),
    ] = "auto",
    allow_secret: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Files, by path in a task, whose keys are not real."),
    ] = None,
    image_registry: Annotated[
        str | None,
        typer.Option(
            metavar="HOST/PATH", help="Push shared images there, and base the tasks on them."
        ),
    ] = None,
    base_alias: options.BaseAliases = None,
    build_secret: options.BuildSecrets = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and plan, but change nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Publish tasks on the Hugging Face Hub. Run it again to resume."""
    with transfer.transferring(as_json):
        from boatyard.hub.outgoing.push import push

        result = push(
            path,
            dataset,
            public=public,
            replace=replace,
            prune=prune,
            layout=layout,
            allow_secrets=allow_secret or (),
            image_registry=image_registry,
            runtime=options.runtime_from("auto", None, base_alias, build_secret),
            dry_run=dry_run,
            report=transfer.report,
        )
    print(json.dumps(dataclasses.asdict(result)) if as_json else _text(result))
    raise typer.Exit(1 if result.without_image else 0)


def _text(result: "Pushed") -> str:
    groups = {key: getattr(result, key) for key in ("added", "replaced", "unchanged", "removed")}
    lines = [
        *(f"Note: {note}" for note in result.notes),
        *(f"Image: {image}" for image in result.images),
        f"Tasks: {transfer.counts(groups)}, in {counted(result.commits, 'commit')}",
        f"Dataset: {result.url} ({'private' if result.private else 'public'})",
        "This was a dry run: nothing was sent."
        if result.dry_run
        else f"Get it with: boatyard pull {result.dataset}@{result.revision}",
    ]
    return "\n".join(map(printable, lines))
