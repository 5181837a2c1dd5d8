"""`boatyard generate`."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import boatyard
from boatyard.cli import options

_SOURCE = "A folder, a git URL, owner/name or pypi:NAME[==VERSION]."


def generate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to add tasks to.")],
    source: Annotated[str | None, typer.Argument(help=_SOURCE, show_default=False)] = None,
    repo: Annotated[
        str | None, typer.Option("--repo", "--input-root", help="Another way to name SOURCE.")
    ] = None,
    recipe: Annotated[str, typer.Option(help="See `boatyard recipes`.")] = "swe_smith",
    limit: Annotated[
        int | None, typer.Option(help="Stop at this many tasks.  [default: try every candidate]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the order of candidates.")] = 0,
    profile: options.Profile = "controls",
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, or to a higher --limit.")
    ] = False,
    ref: Annotated[str | None, typer.Option(help="A git branch, tag or commit.")] = None,
    base_image: Annotated[str | None, typer.Option(help="The image to build on.")] = None,
    install_command: Annotated[
        str | None, typer.Option(help="A shell command that installs the project in place.")
    ] = None,
    test_command: Annotated[
        str | None, typer.Option(help="A pytest or unittest command that runs the tests.")
    ] = None,
    dockerfile: Annotated[
        Path | None, typer.Option(help="A Dockerfile to build on; its context is the project.")
    ] = None,
    regression: Annotated[
        Literal["covering", "all"],
        typer.Option(help="Which passing tests are graded: those that cover the file, or all."),
    ] = "covering",
    regression_seconds: Annotated[
        float, typer.Option(help="The time budget for covering tests.")
    ] = 2.0,
    workers: options.Workers = None,
    env: options.Env = "auto",
    env_options: options.EnvOptions = None,
    base_aliases: options.BaseAliases = None,
    as_json: options.Json = False,
) -> None:
    """Turn a repository into verified tasks."""
    from boatyard.cli.progress import progress_display

    if (source is None) == (repo is None):
        raise typer.BadParameter(f"Name one. {_SOURCE}", param_hint="SOURCE")
    settings = boatyard.Settings(
        ref, base_image, install_command, test_command, dockerfile, regression, regression_seconds
    )
    try:
        with progress_display(limit) as show:
            summary = boatyard.generate(
                source or repo or "",
                out,
                recipe=recipe,
                limit=limit,
                seed=seed,
                profile=profile,
                workers=workers,
                resume=resume,
                settings=settings,
                runtime=options.runtime_from(env, env_options, base_aliases),
                progress=show,
            )
    except KeyboardInterrupt:
        print(f"Stopped. The tasks in {out} are whole; add --resume to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
    print(
        json.dumps(dataclasses.asdict(summary), default=str) if as_json else _text(summary, limit)
    )
    raise typer.Exit(0 if summary.retained_tasks else 1)


def _text(summary: "boatyard.Summary", limit: int | None) -> str:
    count = summary.retained_tasks
    lines = [
        f"{count} verified task{'s' * (count != 1)} from {summary.source} in {summary.out} "
        f"({summary.seconds:.0f} s)",
        "Tests: " + ", ".join(f"{n} {kind.replace('_', ' ')}" for kind, n in summary.tests.items()),
        f"Candidates: {summary.candidates} tried, {sum(summary.dropped.values())} dropped",
        *(f"{number:>8}  {reason}" for reason, number in summary.dropped.items()),
        *(f"Note: {note}" for note in summary.notes),
    ]
    if count < (limit or 1):
        lines.append(
            "No candidates are left. docs/reasons.md explains why they were dropped."
            if summary.candidates
            else "The tests run no function that can be edited: none in a plain UTF-8 file of the "
            "project's, outside its docs, examples and vendored code."
        )
    return "\n".join(lines)
