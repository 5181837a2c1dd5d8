"""`boatyard dataset stats`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boatyard.cli.dataset import outcome
from boatyard.cli.options import Json
from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.dataset.curate.stats import DatasetStats

_QUICK = "Read only task.toml, and trust that no task was edited after its check."


def stats(
    path: outcome.Tasks,
    quick: Annotated[bool, typer.Option("--quick", help=_QUICK)] = False,
    everything: outcome.Everything = False,
    as_json: Json = False,
) -> None:
    """Count tasks by label, recipe, language, licence, source, tag and pass rate."""
    from boatyard.dataset.curate.stats import dataset_stats

    found = dataset_stats(path, quick=quick, progress=outcome.Lines())
    if as_json:
        print(json.dumps({**vars(found), "unreadable": outcome.dropped_json(found.unreadable)}))
    else:
        print("\n".join(map(printable, _text(path, found, everything))).rstrip())
    raise typer.Exit(1 if found.unreadable else 0)


def _text(path: Path, found: "DatasetStats", everything: bool) -> Iterator[str]:
    yield f"{counted(found.tasks, 'task')} in {path}"
    if not found.hashed:
        yield "Files were not read: a task that was edited after its check has its old label here."
    yield ""
    sections = {
        "Status": found.statuses,
        "Profile": found.profiles,
        "Reason codes": found.reason_codes,
        "Repo2RLEnv's labels, which Boatyard does not vouch for": found.repo2rlenv,
        "Recipe": found.recipes,
        "Language": found.languages,
        "Licence": found.licences,
        "Source": found.sources,
        "Tags": found.tags,
        **{f"Pass rate of {who}": bands for who, bands in found.pass_rates.items()},
    }
    for title, counts in sections.items():
        if any(counts):
            rows = [f"{count:>9,}  {name or '(not stated)'}" for name, count in counts.items()]
            yield from (title, *outcome.shortened(rows, everything), "")
    yield from outcome.dropped_text(found.unreadable, everything)
