"""What the recipes from history share: list changes, filter them, and attempt those left."""

import asyncio
import contextlib
import functools
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from boatyard.recipes.contract import Candidate, Context, Drop, Listed, Proposal, Settings, Work
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.selection import is_aside, objection_to_message
from boatyard.recipes.parts.built_project import PROJECT_FLAGS
from boatyard.sandbox.scratch import scratch_folder
from boatyard.sources.history.change import Change
from boatyard.sources.secrets import redact
from boatyard.task.draft import Provenance
from boatyard.task.reasons import Reason


@dataclass(frozen=True)
class Lead:
    """A candidate. One with no `change` has a `reason`. `details` go into its task's metadata."""

    key: str
    change: Change | None
    reason: Reason | None = None
    details: Mapping[str, JsonValue] = field(default_factory=dict)


type Result = Proposal | Drop | Reason
type Attempt = Callable[[Lead, Change], Awaitable[Result]]

CHOOSING_FLAGS = (
    "--since",
    "--until",
    "--pr",
    "--exclude-author",
    "--require-issue",
    "--forge",
    "--max-files",
    "--max-lines",
)


class HistoryRecipe(ABC):
    """`max_files` leaves out docs. `max_lines` counts source alone, added and removed."""

    source = "repository"
    needs_model = False
    name: str
    max_files: int
    max_lines = 2000
    flags: tuple[str, ...] = (
        *CHOOSING_FLAGS,
        *PROJECT_FLAGS,
        "--language",
        "--reward",
        "--regression",
    )

    @property
    def example(self) -> str:
        model = " --model MODEL" * self.needs_model
        return f"boatyard generate owner/name --recipe {self.name}{model} --limit 20 --out tasks"

    @abstractmethod
    def leads(self, repo: Repo) -> list[Lead]:
        """Newest first."""

    @abstractmethod
    def objection(self, repo: Repo, change: Change) -> Reason | None:
        """Called for every change of a long history, so it reads no file."""

    @abstractmethod
    def working(
        self, repo: Repo, context: Context, changes: Sequence[Change]
    ) -> AbstractAsyncContextManager[Attempt]:
        """`changes` are those with no objection. The attempt gets each with its full text."""

    def sources(self, repo: Repo, change: Change) -> list[str]:
        return repo.having("source", change.paths)

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        context.stage("Reading the history")
        # Nothing else is running yet, and a fetch on another thread could not be interrupted.
        into, pin = context.scratch / "history", context.memory.get("pin")
        with contextlib.closing(Repo(context.source, context.settings, into, pin)) as repo:
            context.memory["pin"] = repo.history.tip
            async with self._work(repo, context) as work:
                yield work

    @contextlib.asynccontextmanager
    async def _work(self, repo: Repo, context: Context) -> AsyncIterator[Work]:
        leads = self._filtered(repo)
        if context.seed:
            random.Random(context.seed).shuffle(leads)
        changes = [lead.change for lead in leads if lead.change and not lead.reason]
        async with self.working(repo, context, changes) as attempt:
            yield Work(
                source=repo.history.source,
                candidates=(
                    Candidate(
                        lead.key, functools.partial(self._attempt, repo, context, attempt, lead)
                    )
                    for lead in leads
                ),
                total=len(leads),
                notes=repo.notes,
                # A forge may list more on a resume, so verdicts go by key. A build that failed
                # may have met an outage, so a resume tries it again.
                is_outdated=lambda key: _unbuilt(key) in context.memory,
            )

    def preview(self, source: str, settings: Settings) -> list[Listed]:
        with (
            scratch_folder() as scratch,
            contextlib.closing(Repo(source, settings, scratch / "history")) as repo,
        ):
            leads = self._filtered(repo)
        return [
            Listed(
                lead.key,
                name=redact(lead.change.title) if lead.change else "",
                reason_code=lead.reason or "",
            )
            for lead in leads
        ]

    def provenance(
        self, repo: Repo, context: Context, lead: Lead, change: Change, licence: str, language: str
    ) -> Provenance:
        return Provenance(
            recipe=self.name,
            source=repo.history.source,
            revision=change.head,
            licence=licence,
            seed=context.seed,
            language=language,
            transfer="patch",
            tags=(change.kind,),
            details={
                "kind": change.kind,
                "base": change.base,
                "date": change.date.date().isoformat(),
                **({} if change.number is None else {"pull_request": change.number}),
                **({"subdir": repo.history.subdir} if repo.history.subdir else {}),
                **lead.details,
            },
        )

    def _filtered(self, repo: Repo) -> list[Lead]:
        excluded = {name.lower() for name in repo.settings.exclude_authors}

        def objection(change: Change) -> Reason | None:
            if not change.base:
                return Reason.MISSING_COMMIT
            if excluded & {change.author.lower(), change.email.lower()}:
                return Reason.NOT_SELECTED
            if reason := self.objection(repo, change) or objection_to_message(change):
                return reason
            files = sum(not is_aside(path) for path in change.paths)
            is_large = files > (repo.settings.max_files or self.max_files)
            return Reason.CHANGE_TOO_LARGE if is_large else None

        return [
            replace(lead, reason=objection(lead.change)) if lead.change else lead
            for lead in self.leads(repo)
        ]

    async def _attempt(self, repo: Repo, context: Context, attempt: Attempt, lead: Lead) -> Result:
        if lead.reason or not lead.change:
            return lead.reason or Reason.MISSING_COMMIT
        change = await asyncio.to_thread(self._read, repo, lead.change)
        result = change if isinstance(change, Reason) else await attempt(lead, change)
        context.memory.pop(_unbuilt(lead.key), None)
        if isinstance(result, Drop) and result.reason == Reason.NO_ENVIRONMENT:
            context.memory[_unbuilt(lead.key)] = ""
        # Few get this far, so the manifest can list each.
        return Drop(result, is_skip=True) if isinstance(result, Reason) else result

    def _read(self, repo: Repo, change: Change) -> Change | Reason:
        if reason := repo.history.obstacle(change):
            return reason
        lines = repo.history.lines(change, self.sources(repo, change))
        if lines > (repo.settings.max_lines or self.max_lines):
            return Reason.CHANGE_TOO_LARGE
        change = repo.described(change)
        if repo.settings.require_issue and not change.issues:
            return Reason.NOT_SELECTED
        return objection_to_message(change) or change


def _unbuilt(key: str) -> str:
    return f"unbuilt {key}"


def leads_of(changes: Sequence[Change]) -> list[Lead]:
    return [Lead(change.head, change) for change in changes]
