"""What the evolving recipes share: a few candidates for each parent, listed round by round."""

import asyncio
import contextlib
import functools
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import ClassVar

from pydantic import Field

from boatyard.dataset.walk import root_of
from boatyard.recipes.contract import Candidate, Context, Drop, Listed, Proposal, Settings, Work
from boatyard.recipes.evolving.child import Child, Sibling
from boatyard.recipes.evolving.parents import Parent, read_parents
from boatyard.recipes.evolving.proof import unsound_parent
from boatyard.recipes.evolving.strategies import Measure, Strategy, strategies_of
from boatyard.recipes.options import Options
from boatyard.recipes.parts.terminal.workshop import TERMINAL_FLAGS, Workshop
from boatyard.task.errors import BoatyardError
from boatyard.task.reasons import Reason


class EvolvingOptions(Options, frozen=True):
    strategies: tuple[str, ...] = ()
    variants: int = Field(1, ge=1, le=16, description="How many tasks to make from each parent.")
    learner: str = Field("", description="Count only this model's pass rates. By default, all.")


class Evolving(ABC):
    """A subclass gives its `name`, which has a table in strategies.toml, `options` and `make`."""

    name: ClassVar[str]
    options: ClassVar[type[EvolvingOptions]]
    source = "task folder"
    needs_model = True
    default_profile = "hardened"
    flags = TERMINAL_FLAGS

    @abstractmethod
    async def make(self, child: Child) -> Proposal | Drop: ...

    def preview(self, source: str, settings: Settings) -> list[Listed]:
        options = self.options.read(settings.options)

        def listed(parent: Parent) -> Listed:
            measure = Measure.of(parent.folder, options.learner)
            solved = f"Solved {measure.passes} of {measure.attempts} times. " if measure else ""
            note = f"{solved}Strategies: {', '.join(self.choices(options, measure))}."
            return Listed(parent.place, "", parent.licence, parent.digest, note=note)

        found = read_parents(source, settings)
        return [listed(each) if isinstance(each, Parent) else each for each in found]

    def choices(self, options: EvolvingOptions, measure: Measure | None) -> list[str]:
        known = strategies_of(self.name).values()
        suited = [each.name for each in known if not measure or measure.band in each.suits]
        return [*dict.fromkeys(options.strategies)] or suited

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        workshop, options = Workshop.of(context), self.options.read(context.settings.options)
        context.stage("Reading tasks")
        found = await asyncio.to_thread(read_parents, context.source, context.settings)
        unfit = {f"{x.path}@{x.reason_code}": x for x in found if isinstance(x, Listed)}
        # --out may lie within the source, where a resume would find this run's own tasks.
        parents = [
            each
            for each in found
            if isinstance(each, Parent) and f"made {each.folder.name}" not in context.memory
        ]
        parents.sort(key=lambda parent: random.Random(f"{context.seed} {parent.digest}").random())
        if options.learner and not any(Measure.of(p.folder, options.learner) for p in parents):
            raise BoatyardError(
                f"No task in {context.source} has a pass rate for {options.learner}.",
                "Measure it with `boatyard rollout -k 4`, or leave the option out.",
            )
        notes = await workshop.prepare() if parents else []
        notes += ["--dry-run lists the tasks that were not read, with the reasons"] * bool(unfit)
        family = _Family(self, workshop, options)
        candidates = [
            *(Candidate(key, functools.partial(_skip, each)) for key, each in unfit.items()),
            *(
                Candidate(
                    _key(parent, place),
                    functools.partial(family.attempt, parent, place),
                    group=parent.digest,
                )
                for place in range(options.variants)
                for parent in parents
            ),
        ]
        yield Work(
            source=f"tasks:{root_of(context.source).resolve().name}",
            candidates=candidates,
            total=len(candidates),
            notes=notes,
            is_outdated=lambda key: (
                ("@" in key and key not in unfit) or _unvetted(key) in context.memory
            ),
        )


class _Family:
    """A parent's children are made in turn, so that each can be held apart from those before."""

    def __init__(self, recipe: Evolving, workshop: Workshop, options: EvolvingOptions) -> None:
        self._recipe, self._workshop, self._options = recipe, workshop, options
        self._context, self._memory = workshop.context, workshop.context.memory
        self._faults: dict[str, Drop | None] = {}

    async def attempt(self, parent: Parent, place: int) -> Proposal | Drop:
        files = await asyncio.to_thread(lambda: dict(parent.files()))
        return await self._make(self._child(parent, place, files))

    async def _make(self, child: Child) -> Proposal | Drop:
        parent, key = child.parent, child.tab.key
        self._memory.pop(_unvetted(key), None)
        if child.strategy.keeps_setting:
            if parent.digest not in self._faults:
                self._faults[parent.digest] = await unsound_parent(self._context, parent)
            if fault := self._faults[parent.digest]:
                # A trial with no reward may have met an outage, so a resume tries it again.
                if fault.reason != Reason.ORACLE_FAILED:
                    self._memory[_unvetted(key)] = ""
                return fault
        result = await self._recipe.make(child)
        if isinstance(result, Proposal):
            self._memory[f"made {result.draft.name}"] = key
            self._memory[f"child {key}"] = child.as_sibling(result.draft).model_dump_json()
        return result

    def _child(self, parent: Parent, place: int, files: dict[str, bytes]) -> Child:
        measure = Measure.of(parent.folder, self._options.learner)
        earlier = (self._memory.get(f"child {_key(parent, n)}") for n in range(place))
        return Child(
            recipe=self._recipe.name,
            workshop=self._workshop,
            tab=self._workshop.caller.tab(_key(parent, place)),
            parent=parent,
            files=files,
            strategy=self._strategy(parent, place, measure),
            measure=measure,
            siblings=[Sibling.model_validate_json(kept) for kept in earlier if kept],
        )

    def _strategy(self, parent: Parent, place: int, measure: Measure | None) -> Strategy:
        """They take turns, from a start that follows from the seed and the parent."""
        names = self._recipe.choices(self._options, measure)
        start = random.Random(f"{self._context.seed} {parent.digest} start").randrange(len(names))
        return strategies_of(self._recipe.name)[names[(start + place) % len(names)]]


def _key(parent: Parent, place: int) -> str:
    return f"task-{parent.digest.partition(':')[2][:16]}#{place + 1}"


def _unvetted(key: str) -> str:
    return f"unvetted {key}"


async def _skip(unfit: Listed) -> Drop:
    return Drop(Reason(unfit.reason_code), f"{unfit.path}: {unfit.note}", is_skip=True)
