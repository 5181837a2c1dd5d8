"""Decides whether a mutation is a bug worth training on, and a fair one."""

import ast
import itertools
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from boatyard.recipes.contract import Settings
from boatyard.recipes.parts.built_project import editable_files
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.recipes.swe_smith.fixed_answer import fixed_answers
from boatyard.recipes.swe_smith.ordering import COMBINED_IN_MODULE, Plan
from boatyard.task.patch import FileChange
from boatyard.task.reasons import Reason
from boatyard.toolchains.python import screening
from boatyard.toolchains.python.mutations import Mutation, apply
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.screening import Example, Failure
from boatyard.toolchains.python.warm import Probe

MAX_BROKEN = 20
_FIRST_SECONDS = 1.0
_SLOW_SECONDS = 2.0
_UNDEFINED = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")


@dataclass(frozen=True)
class Bug:
    """It has an example for each mutation. `broken` is the set of tests that it breaks."""

    mutations: tuple[Mutation, ...]
    examples: tuple[Example, ...]
    broken: int
    easy: bool

    @property
    def crashes(self) -> bool:
        return any(example.crashes for example in self.examples)


class Judge:
    """`slow` are the tests that no bug is tried on. A task hides those that might show its bug."""

    def __init__(self, project: Project, tasks: PatchTasks, settings: Settings) -> None:
        self._project, self._survey, self._tasks = project, project.survey, tasks
        most = max(_SLOW_SECONDS, settings.regression_seconds / 8)
        most = math.inf if settings.regression == "all" else most
        self.slow = sum(1 << i for i, test in enumerate(self._survey.tests) if test.cost > most)
        self.aids = aids_among(frozenset(editable_files(project)))

    def changes(self, mutations: Sequence[Mutation]) -> list[FileChange]:
        sources = {m.place.path: self._project.read(m.place.path) for m in mutations}
        return [
            FileChange(path, data, apply(data, (m for m in mutations if m.place.path == path)))
            for path, data in sources.items()
        ]

    def reaching(self, mutations: Iterable[Mutation]) -> int:
        tests = 0
        for mutation in mutations:
            lines = (mutation.line, *mutation.more_lines)
            tests |= self._survey.reaching(mutation.place.path, lines)
        return tests

    async def single(self, mutation: Mutation) -> Bug | Reason:
        failures = await self.caught(mutation)
        bug = failures if isinstance(failures, Reason) else await self.shown(mutation, failures)
        return bug if isinstance(bug, Reason) else await self.confirmed(bug)

    async def combined(self, plan: Plan) -> Bug | Reason:
        """Two good bugs, each with a symptom that the other leaves as it is."""
        parts: list[Bug] = []
        for mutation in plan.mutations:
            if parts and not _apart(parts[0].mutations[0], mutation, plan.combination):
                continue
            failures = await self.caught(mutation)
            if isinstance(failures, Reason) or is_easy(failures):
                continue
            part = await self.shown(mutation, failures)
            if isinstance(part, Bug) and not part.crashes:
                parts.append(part)
            if len(parts) == 2:
                break
        else:
            return Reason.NO_COMBINATION
        one, other = parts
        mutations = (*one.mutations, *other.mutations)
        if one.examples[0].script == other.examples[0].script:
            return Reason.NO_COMBINATION
        async with self._project.probe() as probe:
            failures = await self._failures(probe, mutations, 2 * MAX_BROKEN)
        if isinstance(failures, Reason):
            return failures
        if (broken := _as_set(failures)) != one.broken | other.broken:
            return Reason.NO_COMBINATION
        examples = (*one.examples, *other.examples)
        return await self.confirmed(Bug(mutations, examples, broken, is_easy(failures)))

    async def left_broken(self, bug: Bug, repair: Mutation) -> tuple[Failure, ...] | None:
        """The bug's tests that still fail with `repair` in its place. None if it does not run."""
        async with self._project.probe() as probe:
            result = await screening.screen(probe, [repair], bug.broken, MAX_BROKEN + 1)
        ran = result.ending == "done" and all(failure.test >= 0 for failure in result.failures)
        return result.failures if ran else None

    async def also_showing(self, bug: Bug, failures: Sequence[Failure]) -> Bug | Reason:
        """The bug with one more example, cut from these tests."""
        async with self._project.probe() as probe:
            example = await screening.find_example(probe, bug.mutations[0], failures)
        if example is None or any(example.script == shown.script for shown in bug.examples):
            return Reason.UNSTATED_BEHAVIOUR
        if not example.hidden_case:
            return Reason.NO_HIDDEN_CASE
        return await self.confirmed(replace(bug, examples=(*bug.examples, example)))

    async def caught(self, mutation: Mutation) -> tuple[Failure, ...] | Reason:
        if mutation.place.path in self.aids:
            return Reason.NOT_PRODUCT
        if mutation.line in self._survey.at_import.get(mutation.place.path, ()):
            return Reason.RUNS_AT_IMPORT
        if not self.reaching([mutation]) & ~self.slow:
            return Reason.NOT_COVERED
        async with self._project.probe() as probe:
            failures = await self._failures(probe, [mutation], MAX_BROKEN)
        if isinstance(failures, Reason) or all(self._tasks.test_source(f.test) for f in failures):
            return failures
        return Reason.TESTS_NOT_HIDEABLE

    async def shown(self, mutation: Mutation, failures: Sequence[Failure]) -> Bug | Reason:
        async with self._project.probe() as probe:
            example = await screening.find_example(probe, mutation, failures)
        if example is None:
            return Reason.NO_EXAMPLE
        if not example.hidden_case:
            return Reason.NO_HIDDEN_CASE
        known = self.changes([mutation])[0].after.decode() + example.script
        sources = (self._tasks.test_source(failure.test) for failure in failures)
        if needs_erased_literal(mutation, known + str(example.expected), filter(None, sources)):
            return Reason.ERASED_LITERAL
        return Bug((mutation,), (example,), _as_set(failures), is_easy(failures))

    async def _failures(
        self, probe: Probe, mutations: Sequence[Mutation], most: int
    ) -> tuple[Failure, ...] | Reason:
        """Most edits are not caught, and a slow suite cannot be run whole for each of them."""
        reaching = self.reaching(mutations) & ~self.slow
        first = self._survey.cheapest(reaching, _FIRST_SECONDS)
        failures: tuple[Failure, ...] = ()
        for tests in filter(None, (first, reaching & ~first)):
            result = await screening.screen(probe, mutations, tests, most + 1 - len(failures))
            failures += result.failures
            errors = {failure.error for failure in failures}
            if result.ending == "hung":
                return Reason.HANGS
            if result.ending == "died" or "MemoryError" in errors:
                return Reason.EXHAUSTS_RESOURCES
            if not errors.isdisjoint(_UNDEFINED):
                return Reason.UNDEFINED_NAME
            if len(failures) > most:
                return Reason.TOO_BROAD
            if not failures:
                break
        return failures or Reason.NOT_CAUGHT

    async def confirmed(self, bug: Bug) -> Bug | Reason:
        """A fork can differ from a real start, so each example is run again as a solver would."""
        async with self._project.probe() as probe:
            if await self._a_fixed_answer_passes(probe, bug):
                return Reason.NO_HIDDEN_CASE
            for example in bug.examples:
                for mutations, outcome in (
                    (bug.mutations, example.observed),
                    ((), example.expected),
                ):
                    if await screening.observe(probe, mutations, example.script) != outcome:
                        return Reason.UNSTABLE_EXAMPLE
        return bug

    async def _a_fixed_answer_passes(self, probe: Probe, bug: Bug) -> bool:
        """Tests may only ever ask a function for one of its two answers."""
        for mutation in bug.mutations:
            others = self.reaching([mutation]) & ~self.slow & ~bug.broken
            stages = bug.broken, self._survey.cheapest(others, _FIRST_SECONDS)
            for lazy in fixed_answers(self._project.read(mutation.place.path), mutation):
                for tests in filter(None, stages):
                    result = await screening.screen(probe, [lazy], tests, 1)
                    if result.failures or result.ending != "done":
                        break
                else:
                    return True
        return False


def aids_among(files: frozenset[str]) -> frozenset[str]:
    """Those that only serve the project, in which no user of it would meet a bug."""
    product = {file for file in files if file.startswith("src/")}
    product = product or {file for file in files if not file.startswith(("scripts/", "tools/"))}
    return files - (product or files)


def is_easy(failures: Iterable[Failure]) -> bool:
    """Whether a traceback would lead to the edit."""
    return any(failure.entered for failure in failures)


def needs_erased_literal(mutation: Mutation, known: str, tests: Iterable[str]) -> bool:
    """Whether the repair needs a value or a tested message that is nowhere in `known`."""

    def is_lost(literal: str) -> bool:
        return literal.strip() not in known and repr(literal)[1:-1] not in known

    if any(map(is_lost, mutation.lost_values)):
        return True
    messages = [_words(message) for message in mutation.lost_messages if is_lost(message)]
    tested = [_words(text) for test in tests for text in _strings(test)] if messages else []
    return any(_overlap(message, text) for message in messages for text in tested)


def _strings(function: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(textwrap.dedent(function)))
    except SyntaxError:
        return [function]
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]{2,}", text.lower())


def _overlap(message: list[str], tested: list[str]) -> bool:
    """Two words in a row in common, or all of a one-word pattern."""
    if 1 in (len(message), len(tested)):
        return not set(message).isdisjoint(tested)
    return not set(itertools.pairwise(message)).isdisjoint(itertools.pairwise(tested))


def _apart(one: Mutation, other: Mutation, combination: str) -> bool:
    if combination == COMBINED_IN_MODULE:
        return one.place.path != other.place.path
    disjoint = one.end <= other.start or other.end <= one.start
    return disjoint and one.place.unit != other.place.unit


def _as_set(failures: Iterable[Failure]) -> int:
    return sum(1 << failure.test for failure in failures)
