"""`boatyard dataset filter`."""

import hashlib
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from boatyard.dataset.curate.entries import PROFILES, Entry, Verdict, no_look, read_entries
from boatyard.dataset.curate.output import Output
from boatyard.dataset.curate.repositories import Repos, parse_repo
from boatyard.dataset.curate.result import Curated, Dropped, OnProgress, Why, unheard
from boatyard.dataset.pass_rates import Tally
from boatyard.sources.licence import UNKNOWN
from boatyard.sources.skills.licensing import allows, spdx
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Status

type Names = str | Iterable[str]
type Objection = tuple[Why, str]


def filter_tasks(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    status: Names = (),
    profile: str | None = None,
    trust_repo2rlenv: bool = False,
    recipe: Names = (),
    language: Names = (),
    licence: Names = (),
    source: Names = (),
    tag: Names = (),
    min_pass_rate: float | None = None,
    max_pass_rate: float | None = None,
    model: str | None = None,
    agent: str | None = None,
    keep_unmeasured: bool = False,
    limit: int | None = None,
    seed: int = 0,
    progress: OnProgress = unheard,
) -> Curated:
    """Keeps the tasks that meet every condition, each by any of its values.

    `profile` also takes stricter ones, and implies `verified` unless `status` is given. Pass
    rates are over all attempts by `model` and `agent`. With no `out`, nothing is written.
    """
    labels = _Labels(_names(status) or _names("verified" if profile else ()), profile)
    rates = _Rates(min_pass_rate, max_pass_rate, model, agent, keep_unmeasured)
    facts = _Facts(*map(_names, (recipe, language, licence, source, tag)))
    if limit is not None and limit < 1:
        raise BoatyardError("--limit must be at least 1.")
    output = Output(out, [path])
    reading = read_entries(path, no_look, progress)
    kept, dropped, passed_over = [], reading.unreadable, 0
    for entry in reading.entries:
        theirs = entry.theirs if entry.label == Verdict() else None
        objection = labels.objection(theirs if theirs and trust_repo2rlenv else entry.label)
        passed_over += bool(objection and theirs and not labels.objection(theirs))
        objection = objection or facts.objection(entry)
        if not objection and rates.is_asked:
            objection = rates.objection(output.records.tallies([entry]))
        if objection:
            dropped.append(Dropped(entry.path, *objection))
        else:
            kept.append(entry)
    if limit is not None:
        kept.sort(key=lambda e: hashlib.sha256(os.fsencode(f"{seed} {e.name}")).digest())
        note = f"It is not among the {limit:,} that the seed chose."
        dropped += [Dropped(entry.path, Why.LIMIT, note) for entry in kept[limit:]]
    notes = [
        f"{passed_over:,} would pass by Repo2RLEnv's label, which Boatyard does not vouch for. "
        "--trust-repo2rlenv counts it."
    ] * bool(passed_over)
    return output.write({"": {e.name: e for e in kept[:limit]}}, dropped, notes, progress)


def _names(given: Names) -> set[str]:
    values = [given] if isinstance(given, str) else given
    return {name.strip().lower() for value in values for name in value.split(",") if name.strip()}


@dataclass(frozen=True)
class _Labels:
    statuses: Collection[str]
    profile: str | None

    def __post_init__(self) -> None:
        if unknown := set(self.statuses).difference(Status):
            raise BoatyardError(f"There is no status {min(unknown)!r}.", f"{_one_of(Status)}.")
        if self.profile not in (None, *PROFILES):
            raise BoatyardError(f"There is no profile {self.profile!r}.", f"{_one_of(PROFILES)}.")

    def objection(self, label: Verdict) -> Objection | None:
        if self.statuses and label.status not in self.statuses:
            why = f" ({', '.join(label.reason_codes)})" * bool(label.reason_codes)
            return Why.STATUS, f"Its status is {label.status}{why}."
        if self.profile and label.depth < PROFILES.index(self.profile):
            return Why.PROFILE, _stated("profile", label.profile)
        return None


class _Facts:
    def __init__(
        self,
        recipes: set[str],
        languages: set[str],
        licences: set[str],
        sources: set[str],
        tags: set[str],
    ) -> None:
        self._recipes, self._languages, self._tags = recipes, languages, tags
        self._licences = {spdx(name) or name for name in licences}
        self._sources, self._repos = sources, Repos(filter(None, map(parse_repo, sources)))
        self._allowed: dict[str, bool] = {}

    def objection(self, entry: Entry) -> Objection | None:
        tags, source = {tag.lower() for tag in entry.tags}, entry.origin.source
        if self._recipes and entry.recipe.lower() not in self._recipes:
            return Why.RECIPE, _stated("recipe", entry.recipe)
        # Tasks written elsewhere often have their language only among their tags.
        spoken = {entry.language.lower()} if entry.language else tags
        if self._languages and self._languages.isdisjoint(spoken):
            return Why.LANGUAGE, _stated("language", entry.language)
        if self._licences and not self._allows(entry.licence or UNKNOWN):
            return Why.LICENCE, _stated("licence", entry.licence)
        is_named = source.lower() in self._sources or self._repos.match(entry.origin.repos)
        if self._sources and not is_named:
            return Why.SOURCE, _stated("source", source)
        if self._tags and self._tags.isdisjoint(tags):
            return Why.TAG, f"It is tagged {', '.join(entry.tags)}." if tags else "It has no tags."
        return None

    def _allows(self, licence: str) -> bool:
        if licence not in self._allowed:
            stated = licence[:200]
            self._allowed[licence] = allows(self._licences, spdx(stated) or stated)
        return self._allowed[licence]


@dataclass(frozen=True)
class _Rates:
    least: float | None
    most: float | None
    model: str | None
    agent: str | None
    keep_unmeasured: bool

    def __post_init__(self) -> None:
        if not 0 <= (self.least or 0) <= (1 if self.most is None else self.most) <= 1:
            raise BoatyardError(
                "Pass rates run from 0 to 1, and the least must not be above the most.",
                "For example: --min-pass-rate 0.1 --max-pass-rate 0.9",
            )
        if not self.is_asked and (self.model or self.agent or self.keep_unmeasured):
            raise BoatyardError(
                "--model, --agent and --keep-unmeasured apply only to pass rates.",
                "Add --min-pass-rate or --max-pass-rate.",
            )

    @property
    def is_asked(self) -> bool:
        return self.least is not None or self.most is not None

    def objection(self, tallies: Sequence[Tally]) -> Objection | None:
        own = [t for t in tallies if self.model in (None, t.model)]
        own = [t for t in own if self.agent in (None, t.agent)]
        passes, attempts = sum(t.passes for t in own), sum(len(t.rewards) for t in own)
        if not attempts:
            others = ", ".join(sorted({f"{t.agent} with {t.model}" for t in tallies}))
            note = f"It was tried only by {others}." if others else "It has no pass rate."
            return None if self.keep_unmeasured else (Why.PASS_RATE, note)
        if (self.least or 0) <= passes / attempts <= (1 if self.most is None else self.most):
            return None
        return Why.PASS_RATE, f"It was solved in {passes:,} of {attempts:,} attempts."


def _stated(what: str, value: str) -> str:
    return f"Its {what} is {value}." if value else f"It states no {what}."


def _one_of(names: Iterable[str]) -> str:
    return f"Name one of {', '.join(names)}"
