"""The method that most recipes from history share: a change's own tests grade its source."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Sequence

from boatyard.recipes.contract import Context, Drop
from boatyard.recipes.history.making import Maker, Proof
from boatyard.recipes.history.recipe import Attempt, HistoryRecipe, Lead, Result, leads_of
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.split import Split, split
from boatyard.recipes.history.states import Missed
from boatyard.sources.history.change import Change
from boatyard.task.reasons import Reason


class RuntimeRecipe(HistoryRecipe):
    needs_tests = True

    def objection(self, repo: Repo, change: Change) -> Reason | None:
        if not repo.having("source", change.paths):
            return Reason.NO_SOURCE_CHANGE
        may_test = not self.needs_tests or getattr(repo.toolchain, "has_inline_tests", False)
        return None if may_test or repo.having("test", change.paths) else Reason.NO_TEST_CHANGE

    @contextlib.asynccontextmanager
    async def working(
        self, repo: Repo, context: Context, changes: Sequence[Change]
    ) -> AsyncIterator[Attempt]:
        maker = Maker(self, repo, context, [self.built_at(repo, change) for change in changes])
        async with contextlib.aclosing(maker.eras):
            yield functools.partial(self._attempt_split, maker)

    def built_at(self, repo: Repo, change: Change) -> Change:
        """The commit whose needs and date decide the environment."""
        return change

    def divide(self, repo: Repo, change: Change) -> Split | Reason:
        if repo.touches_secret(change, change.paths):
            return Reason.COMMITTED_SECRET
        return split(repo, repo.tree(change.base), repo.tree(change.head))

    async def attempt(self, maker: Maker, lead: Lead, change: Change, parts: Split) -> Result:
        if not parts.tests or not parts.files:
            return Reason.NO_TEST_CHANGE
        proof = await maker.prove(parts, self.built_at(maker.repo, change))
        if isinstance(proof, Missed):
            return Drop(proof.reason, proof.evidence, is_skip=True)
        return await self.conclude(maker, lead, change, proof)

    async def conclude(self, maker: Maker, lead: Lead, change: Change, proof: Proof) -> Result:
        return await maker.propose(lead, change, proof)

    async def _attempt_split(self, maker: Maker, lead: Lead, change: Change) -> Result:
        parts = await asyncio.to_thread(self.divide, maker.repo, change)
        if isinstance(parts, Reason):
            return parts
        if not parts.sources:
            return Reason.NO_SOURCE_CHANGE
        return await self.attempt(maker, lead, change, parts)


class CommitRuntime(RuntimeRecipe):
    """Plain commits that change both source and tests."""

    name = "commit_runtime"
    max_files = 10

    def leads(self, repo: Repo) -> list[Lead]:
        return leads_of(repo.commits())


class PrRuntime(RuntimeRecipe):
    """Merged pull requests that change both source and tests, after SWE-bench."""

    name = "pr_runtime"
    max_files = 20

    def leads(self, repo: Repo) -> list[Lead]:
        return leads_of(repo.pulls())
