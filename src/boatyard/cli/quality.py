"""`boatyard quality run`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import boatyard
from boatyard.author.settings import Authoring
from boatyard.cli import options
from boatyard.cli.authoring import with_authoring
from boatyard.cli.stopping import stoppable
from boatyard.task.text import counted, printable

_MOST_LISTED = 25


@with_authoring
def run(
    path: Annotated[Path, typer.Argument(help="A task, or a folder with tasks below it.")],
    profile: options.Profile = "hardened",
    repair: Annotated[
        bool, typer.Option("--repair", help="Have a model mend what fails. Originals are kept.")
    ] = False,
    no_label: Annotated[bool, typer.Option("--no-label", help="Write nothing.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Also run tasks whose labels still hold.")
    ] = False,
    repeats: Annotated[int, typer.Option(help="Runs of oracle and nop, when hardened.")] = 3,
    rollouts: Annotated[int, typer.Option(help="Blind learner rollouts, when reviewed.")] = 2,
    full_reward: options.FullReward = 1.0,
    pass_env: options.PassEnv = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    env: options.Env = "auto",
    env_options: options.EnvOptions = None,
    base_aliases: options.BaseAliases = None,
    build_secrets: options.BuildSecrets = None,
    as_json: options.Json = False,
    run_dir: Annotated[
        Path | None,
        typer.Option(
            help="Keep the model's replies here.  [default: the cache, until the run ends]"
        ),
    ] = None,
    *,
    authoring: Authoring,
) -> None:
    """Run tasks to learn whether their rewards can be trusted, and label them."""
    from pydantic_core import to_jsonable_python

    from boatyard.cli.progress import count_display

    kept = "" if no_label else "The labels so far are kept; run again to go on."
    with stoppable(kept), count_display("Checking tasks") as show:
        quality = boatyard.check_quality(
            path,
            profile=profile,
            label=not no_label,
            force=force,
            repeats=repeats,
            full_reward=full_reward,
            pass_env=pass_env or (),
            workers=workers,
            runtime=options.runtime_from(env, env_options, base_aliases, build_secrets),
            progress=show,
            repair=repair,
            rollouts=rollouts,
            authoring=authoring,
            run_dir=run_dir,
            ray=ray,
        )
    print(json.dumps(to_jsonable_python(quality)) if as_json else _text(quality))
    raise typer.Exit(int(any(task.status != "verified" for task in quality.tasks)))


def _text(quality: "boatyard.Quality") -> str:
    from boatyard.cli.findings import findings_text

    tasks = quality.tasks
    statuses = ", ".join(
        f"{n} {name}" for name, n in Counter(t.status for t in tasks).most_common()
    )
    reused = sum(task.reused for task in tasks)
    lines = [
        findings_text({str(task.path): task.findings for task in tasks}),
        *map(printable, _repairs(quality)),
        *(f"Note: {printable(note)}" for note in quality.notes),
        f"{counted(len(tasks), 'task')} in {quality.seconds:.0f} s: {statuses}"
        + (f" ({reused} unchanged, and not run again)" if reused else ""),
        _played(quality),
        f"Model: {quality.spend}" if quality.spend else "",
    ]
    return "\n".join(filter(None, lines))


def _played(quality: "boatyard.Quality") -> str:
    checks = (check for task in quality.tasks for check in task.evidence.checks)
    played = Counter(check.kind for check in checks if check.result != "skipped")
    if not played["cheat"]:
        return ""
    return (
        f"Played: {played['cheat']} cheats and {played['variant']} honest variants. "
        "`boatyard quality show TASK` lists each."
    )


def _repairs(quality: "boatyard.Quality") -> Iterator[str]:
    titles = {
        "repaired": "Repaired, with the originals kept in .boatyard-originals beside them",
        "not_written": "Would be repaired without --no-label",
        "failed": "Not repaired, and left as they were",
    }
    for result, title in titles.items():
        if tasks := [task for task in quality.tasks if task.repair == result]:
            yield f"{title}:"
            for task in tasks[:_MOST_LISTED]:
                yield f"  {task.path}: {' '.join(task.repair_note.split())}"
            if len(tasks) > _MOST_LISTED:
                yield f"  ... and {len(tasks) - _MOST_LISTED:,} more, which --json lists"
