"""`boatyard generate --config`, for a file that lists several sources or recipes."""

from collections.abc import Mapping, Sequence
from typing import Any

import typer

import boatyard
from boatyard.cli import options
from boatyard.cli.authoring import authoring_from
from boatyard.cli.flag_groups import built
from boatyard.cli.settings import settings_from
from boatyard.cli.source import chosen
from boatyard.cli.stopping import resumable
from boatyard.task.errors import BoatyardError
from boatyard.task.text import printable

type Flags = Mapping[str, Any]


def generate_many(entries: Sequence[Flags]) -> None:
    """Each entry has every flag of `generate`, and those of the whole run are the same in all."""
    from boatyard.cli.progress import sources_display
    from boatyard.cli.summary import json_of, summaries_text

    run, sources = entries[0], [_source(number, entry) for number, entry in enumerate(entries, 1)]
    if run["dry_run"]:
        _list(sources, run["as_json"])
    if (out := run["out"]) is None:
        raise typer.BadParameter("Name the folder to add tasks to.", param_hint="--out")
    where = (run[name] for name in ("env", "env_options", "base_aliases", "build_secrets"))
    with resumable("tasks", out), sources_display(len(sources)) as show:
        summaries = boatyard.generate_many(
            sources,
            out,
            resume=run["resume"],
            workers=run["workers"],
            runtime=options.runtime_from(*where),
            progress=show,
            run_dir=run["run_dir"],
            ray=run["ray"],
        )
    print(json_of(summaries) if run["as_json"] else summaries_text(summaries))
    raise typer.Exit(0 if summaries.retained_tasks else 1)


def _source(number: int, flags: Flags) -> "boatyard.Source":
    try:
        settings = built(settings_from, flags)
        named = (flags["source"], flags["repo"], flags["input_root"], flags["recipe"])
        source, recipe = chosen(*named, settings, None)
        return boatyard.Source(
            *(source, recipe, flags["limit"], flags["seed"], flags["profile"], settings),
            authoring=built(authoring_from, flags),
            max_parallel_workers=flags["max_parallel_workers"],
        )
    except typer.BadParameter as error:
        raise BoatyardError(f"Source {number}: {error.format_message()}") from None
    except BoatyardError as error:
        raise BoatyardError(f"Source {number}: {error.cause}", error.next_step) from None


def _list(sources: Sequence["boatyard.Source"], as_json: bool) -> None:
    from boatyard.cli.summary import json_of
    from boatyard.engine.many import plan_many

    planned = plan_many(sources)
    lines = (f"{each.source} ({each.recipe}): {each.limit or 'all'}" for each in planned)
    print(json_of({"sources": planned}) if as_json else "\n".join(map(printable, lines)))
    raise typer.Exit
