"""`boatyard pull`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boatyard.cli import options, transfer
from boatyard.task.text import printable

if TYPE_CHECKING:
    from boatyard.hub.incoming.pull import Pulled

_SHOWN = 10


def pull(
    dataset: Annotated[
        str,
        typer.Argument(
            help="owner/name[@REV] on the Hugging Face Hub, a git URL[@REV], gh://owner/name, "
            "harbor://NAME[@VERSION], or the path or URL of a registry.json."
        ),
    ],
    folder: Annotated[Path | None, typer.Argument(help="The same as --out.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where the tasks go.  [default: the dataset's name]")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this task. May be repeated.")
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Move your tasks that differ to .boatyard/superseded."),
    ] = False,
    registry: Annotated[
        str | None,
        typer.Option(
            "--registry",
            "--registry-url",
            metavar="FILE|URL",
            help="The registry.json in which to find harbor://NAME.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fetch published tasks, and check their digests. Run it again to resume."""
    if folder and out:
        raise typer.BadParameter("Name the folder once.", param_hint="--out")
    with transfer.transferring(as_json):
        from boatyard.hub.incoming.pull import pull

        result = pull(
            dataset,
            out or folder,
            tasks=task or (),
            force=force,
            registry=registry,
            report=transfer.report,
        )
    print(json.dumps(dataclasses.asdict(result), default=str) if as_json else _text(result))
    raise typer.Exit(1 if result.failed or result.kept else 0)


def _text(result: "Pulled") -> str:
    kept = "Yours differs, and was kept. With --force, it is set aside."
    problems = [*result.failed.items(), *((name, kept) for name in result.kept)]
    lines = [f"{name}: {why}" for name, why in problems[:_SHOWN]]
    if len(problems) > _SHOWN:
        lines.append(f"... and {len(problems) - _SHOWN:,} more, which --json lists")
    keys = ("added", "replaced", "unchanged", "kept", "failed")
    lines += [
        *(f"Note: {note}" for note in result.notes),
        f"Tasks: {transfer.counts({key: getattr(result, key) for key in keys})}",
        f"Folder: {result.folder}, at {result.revision}",
    ]
    return "\n".join(map(printable, lines))
