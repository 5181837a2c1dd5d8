"""`boatyard dataset filter`, `dedupe` and `decontaminate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from boatyard.cli.dataset.outcome import DryRun, Everything, Lines, Out, Tasks, finish, target
from boatyard.cli.options import Json

Threshold = Annotated[float, typer.Option(help="How much of its wording a near copy shares.")]
_LICENCE = "SPDX ids. `A OR B` needs either, and `A AND B` both."
_AGAINST = "A folder of Harbor tasks, a .jsonl of SWE-bench rows, or a .txt list of repositories."


def filter_(
    path: Tasks,
    out: Out = None,
    status: Annotated[
        list[str] | None,
        typer.Option("--status", "--label", help="verified, unverified, needs_repair or blocked."),
    ] = None,
    profile: Annotated[
        Literal["controls", "hardened", "reviewed"] | None,
        typer.Option(help="This profile or a stricter one. Implies --status verified."),
    ] = None,
    trust_repo2rlenv: Annotated[
        bool,
        typer.Option("--trust-repo2rlenv", help="Use that tool's label where Boatyard has none."),
    ] = False,
    recipe: Annotated[list[str] | None, typer.Option(help="Such as swe_smith.")] = None,
    language: Annotated[list[str] | None, typer.Option(help="Such as python.")] = None,
    licence: Annotated[
        list[str] | None, typer.Option("--licence", "--license", "--licenses", help=_LICENCE)
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="A repository, or a source as `stats` prints it.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="A tag, difficulty or category.")] = None,
    min_pass_rate: Annotated[float | None, typer.Option(help="From 0 to 1, inclusive.")] = None,
    max_pass_rate: Annotated[float | None, typer.Option(help="From 0 to 1, inclusive.")] = None,
    model: Annotated[str | None, typer.Option(help="Count only this model's attempts.")] = None,
    agent: Annotated[str | None, typer.Option(help="Count only this agent's attempts.")] = None,
    keep_unmeasured: Annotated[
        bool, typer.Option("--keep-unmeasured", help="Keep tasks that have no pass rate.")
    ] = False,
    limit: Annotated[int | None, typer.Option(help="Keep a sample of at most this many.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Keep the tasks that meet every condition. Repeat an option, or use commas, for `any of`."""
    from boatyard.dataset.curate.filter import filter_tasks

    result = filter_tasks(
        path,
        target(out, dry_run),
        status=status or (),
        profile=profile,
        trust_repo2rlenv=trust_repo2rlenv,
        recipe=recipe or (),
        language=language or (),
        licence=licence or (),
        source=source or (),
        tag=tag or (),
        min_pass_rate=min_pass_rate,
        max_pass_rate=max_pass_rate,
        model=model,
        agent=agent,
        keep_unmeasured=keep_unmeasured,
        limit=limit,
        seed=seed,
        progress=Lines(),
    )
    finish(result, as_json, everything)


def dedupe(
    path: Tasks,
    out: Out = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Drop only tasks with the same files and settings.")
    ] = False,
    threshold: Threshold = 0.6,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Keep the best-labelled one of tasks that are identical, have one fix, or are reworded."""
    from boatyard.dataset.curate.dedupe import dedupe_tasks

    folder = target(out, dry_run)
    result = dedupe_tasks(path, folder, exact=exact, threshold=threshold, progress=Lines())
    finish(result, as_json, everything)


def decontaminate(
    path: Tasks,
    out: Out = None,
    against: Annotated[list[Path] | None, typer.Option(metavar="PATH", help=_AGAINST)] = None,
    repo: Annotated[
        list[str] | None, typer.Option(help="A repository: owner/name, a URL or pypi:NAME.")
    ] = None,
    whole_repos: Annotated[
        bool, typer.Option("--whole-repos", help="Drop all from the benchmark's repositories.")
    ] = False,
    threshold: Threshold = 0.6,
    dry_run: DryRun = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Drop the tasks that repeat a benchmark's, or come from some repositories."""
    from boatyard.dataset.curate import decontaminate as library

    result = library.decontaminate(
        path,
        target(out, dry_run),
        against=against or (),
        repos=repo or (),
        whole_repos=whole_repos,
        threshold=threshold,
        progress=Lines(),
    )
    finish(result, as_json, everything)
