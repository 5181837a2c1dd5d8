"""One task that is to be made from a parent: what its author is told, and what it is held to."""

import asyncio
import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, JsonValue

from boatyard.author import Tab, render
from boatyard.recipes.contract import Drop, Proposal
from boatyard.recipes.evolving.likeness import NEAR_COPY, Wording, likeness, wording
from boatyard.recipes.evolving.parents import Parent, shown
from boatyard.recipes.evolving.proof import demands, prove
from boatyard.recipes.evolving.strategies import Measure, Strategy
from boatyard.recipes.parts.design import Design
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.stand_in import SHORTCUT
from boatyard.recipes.parts.terminal.assembly import slug
from boatyard.recipes.parts.terminal.submission import Form, Submission
from boatyard.recipes.parts.terminal.workshop import Workshop
from boatyard.recipes.parts.terminal.writing import Commission, write_task
from boatyard.recipes.parts.unsound import Unsound
from boatyard.task.draft import Draft, Provenance
from boatyard.task.reasons import Reason

FORM = Form(metrics=(2, 10))
PROMPTS = Path(__file__).with_name("prompts")


class Sibling(BaseModel, frozen=True):
    """A child that has been made. `novelty` is the wording by which it departs from its parent."""

    name: str
    strategy: str
    description: str
    novelty: frozenset[int]


@dataclass(frozen=True)
class Child:
    """`files` are the parent's."""

    recipe: str
    workshop: Workshop
    tab: Tab
    parent: Parent
    files: Mapping[str, bytes]
    strategy: Strategy
    measure: Measure | None
    siblings: Sequence[Sibling]

    def prompt(self, name: str, **values: object) -> str:
        seen = [*self.files] if self.strategy.sees_files else ["instruction.md"]
        return render(
            PROMPTS / f"{name}.md.j2",
            parent=shown({name: self.files.get(name, b"") for name in seen}),
            strategy=self.strategy,
            demands=demands(self.strategy, self.parent),
            measure=self.measure,
            siblings=self.siblings,
            **values,
        )

    async def write(self, design: Design | None = None) -> Proposal | Drop:
        context, strategy = self.workshop.context, self.strategy

        async def vet(submission: Submission, draft: Draft) -> Draft:
            if design:
                design.hold(submission)
            self._refuse_copy(draft)
            return self._with_credits(await prove(context, self.parent, strategy, draft))

        rules = self.workshop.rules(FORM)
        brief = self.prompt("brief", design=design, rules=rules, shortcut=SHORTCUT)
        stem, axes = slug(design.title if design else strategy.name), {"strategy": strategy.name}
        with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
            inputs = {}
            if strategy.sees_files:
                inputs["parent"] = await asyncio.to_thread(self._lay_out, Path(folder, "parent"))
            commission = Commission(brief, FORM, stem, self._origin(), axes, inputs, vet=vet)
            return await write_task(self.workshop, commission, self.tab)

    def as_sibling(self, draft: Draft) -> Sibling:
        own, parents = _wording(draft), wording(self.files)
        return Sibling(
            name=draft.name,
            strategy=self.strategy.name,
            description=draft.description,
            novelty=own ^ parents if self.strategy.keeps_setting else own - parents,
        )

    def _refuse_copy(self, draft: Draft) -> None:
        """One that keeps its parent's setting may read like it, as running shows the difference."""
        alike = likeness(_wording(draft), wording(self.files))
        if alike >= NEAR_COPY and not self.strategy.keeps_setting:
            said = f"Its instruction and solution are {alike:.0%} the parent's. Write a new task."
            raise Unsound(said, reason=Reason.LIKE_PARENT)
        novelty = self.as_sibling(draft).novelty
        for sibling in self.siblings:
            if likeness(novelty, sibling.novelty) >= NEAR_COPY:
                said = f"It repeats a task that was already made: {sibling.description}"
                raise Unsound(said, reason=Reason.DUPLICATE)

    def _lay_out(self, folder: Path) -> Path:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder

    def _with_credits(self, draft: Draft) -> Draft:
        notices = {path.name: path.read_bytes() for path in self.parent.notices}
        draft = dataclasses.replace(draft, files={**draft.files, **notices})
        kept = map(self.parent.details.get, ("assets", "parent_assets"))
        assets = [asset for each in kept if isinstance(each, list) for asset in each]
        return noting(draft, parent_assets=assets) if assets else draft

    def _origin(self) -> Provenance:
        parent, context = self.parent, self.workshop.context
        details: dict[str, JsonValue] = {
            "strategy": self.strategy.name,
            "parent": parent.folder.name,
            "parent_digest": parent.digest,
            "ancestor": str(parent.details.get("ancestor", parent.folder.name)),
            "model": self.workshop.caller.model.name,
        }
        if source := parent.details.get("ancestor_source", parent.source):
            details["ancestor_source"] = str(source)
        if self.measure:
            details["parent_pass_rate"] = round(self.measure.passes / self.measure.attempts, 3)
        return Provenance(
            recipe=self.recipe,
            source=f"task:{parent.folder.name}",
            revision=parent.digest,
            licence=parent.licence,
            seed=context.seed,
            language="",
            transfer="files",
            tags=(self.strategy.name,),
            details=details,
        )


def _wording(draft: Draft) -> Wording:
    return wording({**draft.files, "instruction.md": draft.instruction.encode()})
