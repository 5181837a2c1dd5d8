"""Small merges against their first parent, with the same tests on both sides, after SWE-Next."""

from boatyard.recipes.history.making import Maker, Proof
from boatyard.recipes.history.recipe import Lead, Result, leads_of
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.runtime import RuntimeRecipe
from boatyard.sources.history.change import Change
from boatyard.task.reasons import Reason


class SweNext(RuntimeRecipe):
    """Small merges, each against its first parent, whose tests load on both sides."""

    name = "swe_next"
    max_files = 5
    max_lines = 200

    def leads(self, repo: Repo) -> list[Lead]:
        """A squash is a merge too, in which only the first parent was recorded."""
        return leads_of([pull for pull in repo.pulls() if pull.kind in ("merge", "squash")])

    async def conclude(self, maker: Maker, lead: Lead, change: Change, proof: Proof) -> Result:
        if not proof.caught.is_loadable:
            return Reason.TEST_IDS_DIFFER
        return await super().conclude(maker, lead, change, proof)
