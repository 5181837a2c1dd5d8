"""One problem's contest: its harness, a baseline and independent solvers, written and then run."""

import random
from dataclasses import dataclass
from pathlib import Path

from boatyard.author import NoAnswer, Tab, render
from boatyard.quality.bench import all_of
from boatyard.recipes.contract import Drop
from boatyard.recipes.frontiersmith.arena import MOST_OF_LIMIT, Arena
from boatyard.recipes.frontiersmith.records import Harness, Problem, Program, Review, unfit
from boatyard.recipes.parts.unsound import Unsound
from boatyard.task.reasons import Reason

PROMPTS = Path(__file__).with_name("prompts")
EXAMPLES = 2
_TRIES = 3


@dataclass(frozen=True)
class Entry:
    """`values` has an objective for each case."""

    program: Program
    values: list[float]


@dataclass(frozen=True)
class Results:
    """The last EXAMPLES of `cases` are for showing. `solvers` are those that proved sound."""

    harness: Harness
    cases: list[str]
    baseline: Entry
    solvers: list[Entry]


class Contest:
    """Solvers see the statement alone: not the harness, the baseline, or one another."""

    def __init__(self, tab: Tab, arena: Arena, problem: Problem) -> None:
        self._tab, self._arena, self._problem = tab, arena, problem

    async def hold(self, solvers: int, cases: int, rng: random.Random) -> Results | Drop:
        seeds = rng.sample(range(1 << 31), cases + EXAMPLES)
        try:
            harness, drawn = await self._harness(seeds)
            plain, *replies = await all_of(map(self._first, range(solvers + 1)))
            programs = {n: reply for n, reply in enumerate(replies, 1) if reply}
            if not plain or len(programs) < 2:
                return Drop(Reason.NO_USABLE_REPLY, "Too few programs were written.")
            review = await self._review(harness, [*programs.values()])
            if len(set(review.ideas)) < 2:
                idea = programs[min(programs)].strategy
                return Drop(Reason.NO_SPREAD, f"Every solver had one idea: {idea}")
            if review.faults:
                harness, drawn = await self._harness(seeds, harness, "\n".join(review.faults))
        except Unsound as unsound:
            return Drop(Reason.MALFORMED_DRAFT, str(unsound))
        # One at a time, so that none slows another.
        if isinstance(baseline := await self._entry(0, plain, harness, drawn), str):
            return Drop(Reason.MALFORMED_DRAFT, f"The baseline fails. {baseline}")
        entries = [await self._entry(n, each, harness, drawn) for n, each in programs.items()]
        sound = [entry for entry in entries if isinstance(entry, Entry)]
        if len(sound) < 2:
            why = next(entry for entry in entries if isinstance(entry, str))
            return Drop(Reason.NO_SPREAD, f"Fewer than 2 solvers are sound. {why}")
        return Results(harness, drawn, baseline, sound)

    async def _harness(
        self, seeds: list[int], last: Harness | None = None, fault: str = ""
    ) -> tuple[Harness, list[str]]:
        for _ in range(_TRIES):
            prompt = self._prompt("harness", last=last, fault=fault)
            last = await self._tab.ask(
                prompt, Harness, check=lambda given: unfit(given.generator) or unfit(given.scorer)
            )
            try:
                return last, await self._arena.cases(self._problem, last, seeds)
            except Unsound as unsound:
                fault = str(unsound)
        raise Unsound(fault)

    async def _program(self, number: int, last: Program | None = None, fault: str = "") -> Program:
        """Number 0 is the baseline."""
        aim = MOST_OF_LIMIT * self._arena.seconds / 2
        prompt = self._prompt("program", number=number, aim=aim, last=last, fault=fault)
        return await self._tab.ask(prompt, Program, check=lambda given: unfit(given.code))

    async def _first(self, number: int) -> Program | None:
        try:
            return await self._program(number)
        except NoAnswer:
            return None

    async def _entry(
        self, number: int, program: Program, harness: Harness, cases: list[str]
    ) -> Entry | str:
        fault = ""
        for _ in range(_TRIES):
            try:
                program = await self._program(number, program, fault) if fault else program
                return Entry(program, await self._arena.values(harness, program.code, cases))
            except NoAnswer:
                break
            except Unsound as unsound:
                fault = str(unsound)
        return fault

    async def _review(self, harness: Harness, solvers: list[Program]) -> Review:
        def check(review: Review) -> str | None:
            return None if len(review.ideas) == len(solvers) else "Give one idea for each solver."

        prompt = self._prompt("review", harness=harness, solvers=solvers)
        return await self._tab.ask(prompt, Review, check=check)

    def _prompt(self, name: str, **values: object) -> str:
        return render(PROMPTS / f"{name}.md.j2", problem=self._problem, **values)
