"""One run of a recipe: replays its journal, then records each verdict and lands each task."""

import contextlib
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable

from boatyard.author import Caller
from boatyard.author.errors import BudgetSpent
from boatyard.dataset.folder import Dataset
from boatyard.dataset.manifest import RunEntry
from boatyard.engine.attempts import attempt_entries
from boatyard.engine.journal import Journal, Verdict
from boatyard.engine.pipeline import Checked, Pipeline
from boatyard.engine.quotas import Quotas
from boatyard.engine.site import BREAKDOWNS, Site
from boatyard.engine.summary import Progress
from boatyard.quality.advice import plain
from boatyard.recipes.contract import Candidate, Drop
from boatyard.sandbox.scratch import require_space
from boatyard.task.draft import Draft
from boatyard.task.errors import BoatyardError, OutputError, ProjectError, SandboxError
from boatyard.task.label import Label, Status
from boatyard.task.reasons import Reason

# If this many drafts fail their checks before any passes, the fault is not in the drafts.
_HOPELESS = 12
_UNCHECKED = Label()

# The user can do something about these, so the summary shows one of each.
_MENDABLE = (Reason.NO_ENVIRONMENT, Reason.TESTS_FAIL_AFTER)


class Run:
    """`stopped` says why it ended before its limit and its last candidate."""

    def __init__(
        self, entry: RunEntry, site: Site, dataset: Dataset, journal: Journal, caller: Caller | None
    ) -> None:
        self._entry, self._site, self._caller = entry, site, caller
        self._dataset, self._journal = dataset, journal
        self._quotas = Quotas()
        self._failed_checks = self._failed_drafts = self._decided = 0
        self.tasks = dataset.tasks_of(entry.id)
        self.dropped: Counter[str] = Counter()
        self.problems: dict[str, str] = {}
        self.superseded: list[str] = []
        self.tried = 0
        self.stopped = ""

    async def go(self, limit: int | None, report: Callable[[Progress], None]) -> None:
        site, thrifty = self._site, self._caller is not None

        def room() -> float:
            return (limit or math.inf) - len(self.tasks)

        def update() -> None:
            report(Progress("Making tasks", len(self.tasks), self._decided, site.outline.total))

        by_key = site.outline.goes_by_key
        candidates = await (self._replay_by_key() if by_key else self._replay())
        pipeline = Pipeline(
            candidates,
            self._quotas,
            self._check,
            room,
            site.width,
            thrifty=thrifty,
            eager=thrifty and by_key,
        )
        self._dataset.record(self._status(complete=False))
        update()
        async with contextlib.aclosing(pipeline.results()) as results:
            async for candidate, result in results:
                if isinstance(result, BudgetSpent):
                    self.stopped = f"{result.cause} {result.next_step}"
                    if not by_key:  # Verdicts that go by position can have no gap.
                        break
                else:
                    self._conclude(candidate, result)
                    update()
        self._dataset.record(self._status(complete=not self.stopped))

    async def _check(self, draft: Draft) -> Label:
        """A second seed finds many bugs of the first again, and none of those can land."""
        return _UNCHECKED if self._dataset.is_taken(draft.place) else await self._site.check(draft)

    async def _replay(self) -> AsyncIterator[Candidate]:
        """Returns the candidates that have no verdict yet."""
        candidates = self._site.candidates()
        for verdict in self._journal.verdicts(set(self.tasks)):
            candidate = await anext(candidates, None)
            if candidate is None or candidate.key != verdict.candidate:
                raise OutputError(
                    "This run was begun by a version of its recipe that lists other candidates.",
                    "Its tasks are good. For more, start a new run with another --seed.",
                )
            self._recall(verdict)
        return candidates

    async def _replay_by_key(self) -> AsyncIterator[Candidate]:
        verdicts = {v.candidate: v for v in self._journal.verdicts(set(self.tasks))}
        outdated = {key: verdicts.pop(key) for key in await self._site.outdated([*verdicts])}
        if outdated:
            self.superseded = [v.task for v in outdated.values() if v.task in self.tasks]
            self._dataset.supersede(self._entry.id, outdated, self.superseded)
            self.tasks = [task for task in self.tasks if task not in self.superseded]
            for key in outdated:
                self._journal.revoke(key)
        for verdict in verdicts.values():
            self._recall(verdict)
        return (each async for each in self._site.candidates() if each.key not in verdicts)

    def _recall(self, verdict: Verdict) -> None:
        if verdict.quotas is not None:
            self._quotas.admit(verdict.quotas)
        self._count(verdict)

    def _conclude(self, candidate: Candidate, result: Checked | Drop | Reason | None) -> None:
        require_space(self._site.scratch)
        verdict = self._verdict(candidate.key, result)
        attempts = attempt_entries(self._entry.id, verdict, result, self._caller)
        if isinstance(result, Checked) and verdict.task:
            position = self._journal.record(verdict)
            self._dataset.add(result.draft, result.label, self._status(complete=False), *attempts)
            self._journal.settle(position)
            self.tasks.append(verdict.task)
        else:
            # The manifest comes first: an attempt that is made again replaces its own entry.
            if attempts:
                self._dataset.record(self._status(complete=False), *attempts)
            self._journal.record(verdict)
        self._count(verdict)
        if isinstance(result, Drop) and result.reason in _MENDABLE:
            self.problems.setdefault(result.reason, plain(result.note))
        if isinstance(result, Drop) and not result.is_skip:
            self._failed_drafts += 1
            if self._failed_drafts >= _HOPELESS and not self.tasks:
                raise BoatyardError(
                    f"The first {_HOPELESS} attempts failed; the last, {result.reason}: "
                    f"{plain(result.note)}",
                    "The manifest's `attempts` say why. Go on with --resume, perhaps with another "
                    "--model.",
                )

    def _verdict(self, key: str, result: Checked | Drop | Reason | None) -> Verdict:
        if not isinstance(result, Checked):
            return Verdict(key, result.reason if isinstance(result, Drop) else result or "")
        if result.label is _UNCHECKED or self._dataset.is_taken(result.draft.place):
            return Verdict(key, Reason.NAME_TAKEN, quotas=result.quotas)
        if result.label.status != Status.VERIFIED:
            self._note_failure(result.label)
            return Verdict(key, result.label.reason_codes[0], quotas=result.quotas)
        return Verdict(key, task=result.draft.place, quotas=result.quotas)

    def _note_failure(self, label: Label) -> None:
        first = next(found for found in label.findings if found.severity == "error")
        reason, problem = first.code, f"{first.place}: {first.message}"
        if reason in BREAKDOWNS:
            # A fault says nothing of the task, and a verdict would be final.
            raise SandboxError(
                f"A trial broke down ({reason}): {problem}",
                "Run `boatyard doctor`, mend what it shows, then go on with --resume.",
            )
        self.problems.setdefault(reason, problem)
        self._failed_checks += 1
        if self._failed_checks >= _HOPELESS and not self.tasks:
            raise ProjectError(
                f"The first {_HOPELESS} tasks failed their checks; the last, {reason}: {problem}",
                "Change the environment with --install-command, --test-command or --dockerfile.",
            )

    def _count(self, verdict: Verdict) -> None:
        self._decided += 1
        self.tried += bool(verdict.reason or verdict.task)
        if verdict.reason:
            self.dropped[str(verdict.reason)] += 1

    def _status(self, *, complete: bool) -> RunEntry:
        dropped = dict(sorted(self.dropped.items()))
        return self._entry.model_copy(update={"complete": complete, "dropped": dropped})
