"""`boatyard generate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import boatyard
from boatyard.author.settings import Authoring
from boatyard.cli import options
from boatyard.cli.authoring import with_authoring
from boatyard.cli.config import with_config
from boatyard.cli.flag_groups import with_flags
from boatyard.cli.generate_many import generate_many
from boatyard.cli.settings import settings_from
from boatyard.cli.source import SOURCE, chosen
from boatyard.cli.stopping import resumable


@with_config(generate_many)
@with_authoring
@with_flags("settings", settings_from)
def generate(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to add tasks to.")
    ] = None,
    source: Annotated[str | None, typer.Argument(help=SOURCE, show_default=False)] = None,
    repo: Annotated[str | None, typer.Option(help="Another way to name SOURCE.")] = None,
    input_root: Annotated[
        str | None, typer.Option(metavar="DIR", help="SOURCE as a skill, a family or a hub.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(help="See `boatyard recipes`.  [default: skill or swe_smith]")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="Stop at this many tasks.  [default: try every candidate]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the order of candidates.")] = 0,
    profile: Annotated[
        Literal["controls", "hardened", "reviewed"] | None,
        typer.Option(help="The checks to pass.  [default: controls; hardened if it needs a model]"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, or to a higher --limit.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="List the skills, seeds or changes to try, and those skipped. Runs nothing.",
        ),
    ] = False,
    max_parallel_workers: Annotated[
        int | None,
        typer.Option(help="Candidates in hand at once.  [default: --workers + 1; 4 with a model]"),
    ] = None,
    run_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where a model's replies are kept.  [default: in --out]"),
    ] = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    env: options.Env = "auto",
    env_options: options.EnvOptions = None,
    base_aliases: options.BaseAliases = None,
    build_secrets: options.BuildSecrets = None,
    as_json: options.Json = False,
    *,
    settings: "boatyard.Settings",
    authoring: Authoring,
) -> None:
    """Turn a repository, its history, Agent Skills or seeds into verified tasks."""
    from boatyard.cli.progress import progress_display
    from boatyard.cli.summary import json_of, listing_parts, listing_text, summary_text

    source, recipe = chosen(source, repo, input_root, recipe, settings, out if resume else None)
    if dry_run:
        from boatyard.engine.generate import preview

        listed = preview(source, recipe=recipe, settings=settings)
        print(json_of(listing_parts(listed)) if as_json else listing_text(listed))
        raise typer.Exit(0 if any(not each.reason_code for each in listed) else 1)
    if out is None:
        raise typer.BadParameter("Name the folder to add tasks to.", param_hint="--out")
    with resumable("tasks", out), progress_display(limit) as show:
        summary = boatyard.generate(
            source,
            out,
            recipe=recipe,
            limit=limit,
            seed=seed,
            profile=profile,
            workers=workers,
            resume=resume,
            settings=settings,
            runtime=options.runtime_from(env, env_options, base_aliases, build_secrets),
            progress=show,
            authoring=authoring,
            max_parallel_workers=max_parallel_workers,
            run_dir=run_dir,
            ray=ray,
        )
    print(json_of(summary) if as_json else summary_text(summary, limit))
    raise typer.Exit(0 if summary.retained_tasks else 1)
