"""`boatyard dataset stats`."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from boatyard.dataset.curate.entries import Entry, no_look, read_entries
from boatyard.dataset.curate.records import Records
from boatyard.dataset.curate.result import Dropped, OnProgress, unheard
from boatyard.task.config import task_digest

BANDS = ("0%", "under 25%", "25% to 75%", "over 75%", "100%")

type Counts = Mapping[str, int]


@dataclass(frozen=True)
class DatasetStats:
    """Each table counts tasks, commonest first, under "" if they state no value.

    `tasks` leaves out the `unreadable`. Unless `hashed`, a task that was edited after its check
    is counted under its old label. `repo2rlenv` counts that tool's labels, and `pass_rates`
    has a table of bands for each agent and model.
    """

    tasks: int
    hashed: bool
    statuses: Counts
    profiles: Counts
    reason_codes: Counts
    repo2rlenv: Counts
    recipes: Counts
    languages: Counts
    licences: Counts
    sources: Counts
    tags: Counts
    pass_rates: Mapping[str, Counts]
    unreadable: tuple[Dropped, ...]


def dataset_stats(
    path: str | os.PathLike[str], *, quick: bool = False, progress: OnProgress = unheard
) -> DatasetStats:
    """Counts the labels that hold now. `quick` trusts that no labelled task has been edited."""
    reading = read_entries(path, no_look, progress, hashes=not quick)
    entries, records = reading.entries, Records()
    bands: dict[str, Counter[str]] = {}
    for entry in entries:
        known, passes, attempts = records.tallies_beside(entry.path), Counter[str](), Counter[str]()
        for tally in known.get(_digest(entry), ()) if known else ():
            who = " with ".join(filter(None, (tally.agent, tally.model)))
            passes[who] += tally.passes
            attempts[who] += len(tally.rewards)
        for who, count in attempts.items():
            bands.setdefault(who, Counter())[_band(passes[who] / count)] += 1
    return DatasetStats(
        tasks=len(entries),
        hashed=not quick,
        statuses=_counts(str(e.label.status) for e in entries),
        profiles=_counts(e.label.profile for e in entries if e.label.profile),
        reason_codes=_counts(code for e in entries for code in set(e.label.reason_codes)),
        repo2rlenv=_counts(str(e.theirs.status) for e in entries if e.theirs),
        recipes=_counts(e.recipe for e in entries),
        languages=_counts(e.language for e in entries),
        licences=_counts(e.licence for e in entries),
        sources=_counts(e.origin.source for e in entries),
        tags=_counts(tag for e in entries for tag in e.tags),
        pass_rates={who: {band: bands[who][band] for band in BANDS} for who in sorted(bands)},
        unreadable=tuple(reading.unreadable),
    )


def _digest(entry: Entry) -> str:
    """A quick reading has none for a task with no label."""
    try:
        return entry.digest or task_digest(entry.path)
    except OSError:
        return ""


def _band(rate: float) -> str:
    return BANDS[sum((rate > 0, rate >= 0.25, rate > 0.75, rate >= 1))]


def _counts(values: Iterable[str]) -> Counts:
    return dict(sorted(Counter(values).items(), key=lambda item: (-item[1], item[0])))
