"""Turns one change into a task that its own tests grade."""

import asyncio
import functools
import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from boatyard.author import Tab
from boatyard.recipes.contract import Context, Proposal, Quota
from boatyard.recipes.history import instruction
from boatyard.recipes.history.eras import Anchor, Era, Eras, find_anchors
from boatyard.recipes.history.mending import Mender
from boatyard.recipes.history.recipe import HistoryRecipe, Lead, Result
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.split import Split
from boatyard.recipes.history.states import Caught, Missed, compare
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.suite_task import Patches, draft_task
from boatyard.sources.history.change import Change
from boatyard.task.draft import Draft
from boatyard.task.errors import ProjectError, SourceError
from boatyard.task.reasons import Reason


@dataclass(frozen=True)
class Proof:
    era: Era
    split: Split
    patches: Patches
    caught: Caught


class Maker:
    """`changes` are those whose commits need an environment."""

    def __init__(
        self, recipe: HistoryRecipe, repo: Repo, context: Context, changes: Sequence[Change]
    ) -> None:
        self.repo, self.context, self._recipe = repo, context, recipe
        self.anchors, self.eras = find_anchors(repo, changes), Eras(repo, context)
        self._mender = context.caller and Mender(repo, context, context.caller, self.eras)

    async def prove(self, split: Split, change: Change, *, may_mend: bool = True) -> Proof | Missed:
        """In the change's shared image; failing that, in a more recent one, or a mended one."""
        anchor, *recent = self.anchors[change.head]
        result = await self.prove_in(split, anchor)
        if recent and isinstance(result, Missed) and result.blames_environment:
            result = await self.prove_in(split, recent[0])
        if may_mend and self._mender and isinstance(result, Missed) and _is_broken(result):

            async def trouble(install: str) -> str:
                tried = await self.prove_in(split, anchor, install)
                return tried.evidence if isinstance(tried, Missed) and _is_broken(tried) else ""

            if install := await self._mender.mend(anchor, result.evidence, trouble):
                result = await self.prove_in(split, anchor, install)
        return result

    async def prove_in(self, split: Split, anchor: Anchor, install: str = "") -> Proof | Missed:
        try:
            era = await self.eras.at(anchor, install)
        except (ProjectError, SourceError) as error:
            return Missed(Reason.NO_ENVIRONMENT, str(error), blames_environment=True)
        patches = await asyncio.to_thread(split.patches, self.repo, era.tree)
        read = functools.partial(self.repo.data, split.tested)
        try:
            caught = await compare(self.context, era, split, patches, read)
        except ProjectError as error:
            return Missed(Reason.TESTS_FAIL_AFTER, str(error), blames_environment=True)
        return Proof(era, split, patches, caught) if isinstance(caught, Caught) else caught

    async def propose(self, lead: Lead, change: Change, proof: Proof) -> Result:
        material = self.material(change, proof)
        rng = random.Random(f"{self.context.seed}:{lead.key}")
        text = await asyncio.to_thread(instruction.write_instruction, material, rng)
        if isinstance(text, Reason):
            return text
        draft, quotas = self.draft(lead, change, proof, text), (_once(proof),)
        if self.context.caller is None:
            return Proposal(draft, quotas)
        tab = self.context.caller.tab(lead.key)
        return Proposal(draft, quotas, finish=functools.partial(_reworded, draft, material, tab))

    def material(self, change: Change, proof: Proof) -> instruction.Material:
        split, environment = proof.split, proof.era.environment
        return instruction.Material(
            project=self.repo.history.name,
            workspace=environment.workspace,
            change=change,
            sources=split.sources,
            tests=split.tests,
            docs=split.docs,
            failures=proof.caught.failures,
            command=environment.command,
            has_services=bool(self.context.settings.services),
            known=self.repo.finder(split.start),
        )

    def draft(self, lead: Lead, change: Change, proof: Proof, text: str) -> Draft:
        era = proof.era
        details: dict[str, JsonValue] = {
            **lead.details,
            "versions_as_of": era.anchor.day.isoformat(),
            **({"environment": "mended"} if era.is_mended else {}),
            **({"environment_notes": [*era.environment.notes]} if era.environment.notes else {}),
        }
        provenance = self._recipe.provenance(
            *(self.repo, self.context, replace(lead, details=details), change),
            *(era.repository.licence, self.repo.toolchain.language),
        )
        return draft_task(
            *(era.repository, era.environment, proof.patches, proof.caught.graded),
            instruction=text,
            description=f"Resolve an issue in {era.repository.name}.",
            provenance=provenance,
        )


def _is_broken(missed: Missed) -> bool:
    return missed.reason in (Reason.NO_ENVIRONMENT, Reason.TESTS_FAIL_AFTER)


def _once(proof: Proof) -> Quota:
    """A fix that was also picked onto another branch gives one task."""
    lines = proof.patches.fix.splitlines()
    edits = b"\n".join(line for line in lines if line.startswith((b"+", b"-")))
    return Quota(hashlib.sha256(edits).hexdigest()[:24], Reason.DUPLICATE, most=1)


async def _reworded(draft: Draft, material: instruction.Material, tab: Tab) -> Draft:
    text = await instruction.reword(tab, material, draft.instruction, random.Random(tab.key))
    draft = noting(draft, report="model" if text else "template")
    return replace(draft, instruction=text or draft.instruction)
