"""Runs a model's generator, scorer and programs in a sandbox, through the grader's own code."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter

from boatyard.graders.score.running import CALL_SECONDS, PATIENCE
from boatyard.recipes.contract import Context
from boatyard.recipes.frontiersmith.records import Harness, Problem
from boatyard.recipes.parts.one_file import ask_sandbox, grader_files
from boatyard.recipes.parts.unsound import Unsound

# A sampled program keeps well within the limit, so that a slower machine gives it the same score.
MOST_OF_LIMIT = 1 / 3
MAX_CASE_CHARACTERS = 500_000


class _Reply(BaseModel):
    value: float | None = None
    text: object = None
    problem: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Arena:
    """`seconds` is the task's limit of CPU time for one case."""

    context: Context
    base: str
    seconds: float

    async def cases(self, problem: Problem, harness: Harness, seeds: Sequence[int]) -> list[str]:
        """The harness's author never saw the violations, so they are a test of its scorer."""
        outputs = [problem.example_output, *(v.output for v in problem.violations), ""]
        jobs = [("objective", problem.example_input, output) for output in outputs]
        example, *wrong = await self._observe(harness, jobs)
        if example.value is None:
            raise Unsound(f"On the example, the scorer {example.problem}.")
        if abs(example.value - problem.example_objective) > 1e-6 * max(1, abs(example.value)):
            raise Unsound(f"The scorer gives the example {example.value:g}.")
        rules = [*(violation.rule for violation in problem.violations), "There must be output."]
        if missed := [r for r, reply in zip(rules, wrong, strict=True) if reply.value is not None]:
            raise Unsound(f"The scorer accepts outputs that break these rules: {'; '.join(missed)}")
        drawn = await self._observe(harness, [("generate", seed) for seed in (*seeds, seeds[0])])
        if drawn[-1].problem:
            raise Unsound(f"The generator {drawn[-1].problem}.")
        *cases, again = (reply.text if isinstance(reply.text, str) else "" for reply in drawn)
        if not all(0 < len(case) <= MAX_CASE_CHARACTERS for case in cases):
            raise Unsound(f"A case must be a string of 1 to {MAX_CASE_CHARACTERS} characters.")
        if again != cases[0] or len(set(cases)) < len(cases):
            raise Unsound("The same seed must give the same case, and another seed another.")
        return cases

    async def values(self, harness: Harness, program: str, cases: Sequence[str]) -> list[float]:
        """The objective of each case. The first few are run twice."""
        again = cases[:3]
        replies = await self._observe(harness, [("solve", c) for c in (*cases, *again)], program)
        if replies[-1].problem:
            start = (*cases, *again)[len(replies) - 1][:300]
            raise Unsound(f"On one case, {replies[-1].problem}. That case starts:\n{start}")
        if max(reply.seconds for reply in replies) > MOST_OF_LIMIT * self.seconds:
            raise Unsound("It is too slow. Have it do a third of the work.")
        values = [reply.value or 0 for reply in replies]
        if values[len(cases) :] != values[: len(again)]:
            raise Unsound("Two runs on one case gave different results. Seed every random choice.")
        return values[: len(cases)]

    async def _observe(
        self, harness: Harness, jobs: Sequence[tuple[object, ...]], program: str = ""
    ) -> list[_Reply]:
        request = {
            **harness.model_dump(),
            "program": program,
            "seconds": self.seconds,
            "jobs": jobs,
        }
        most = round(len(jobs) * PATIENCE * (self.seconds + 1 + CALL_SECONDS))
        command = "python3 -B -m grader.score.observe"
        reply = await ask_sandbox(self.context, command, grader_files("score"), request, most)
        return TypeAdapter(list[_Reply]).validate_json(reply)
