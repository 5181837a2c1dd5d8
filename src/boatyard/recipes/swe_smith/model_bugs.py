"""Bugs that a model makes: by editing a function, or by writing it again from its signature."""

import ast
import contextlib
import random
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from boatyard.author import Tab, render
from boatyard.recipes.parts.fences import fenced
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.recipes.swe_smith.judging import Bug, Judge
from boatyard.recipes.swe_smith.orders import Order
from boatyard.task.reasons import Reason
from boatyard.toolchains.python.mutations import Kind, Mutation
from boatyard.toolchains.python.mutations.bodies import Body, UnfitCodeError
from boatyard.toolchains.python.mutations.telltales import changed_lines, same_code, telltale
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.survey import members

PROMPTS = Path(__file__).with_name("prompts")
MAX_CHANGED_LINES = 8

# Screening is free and a call is not, so each call proposes several.
_TRIES = 3
_AROUND_EDIT, _AROUND_REWRITE, _TESTS = 1_500, 6_000, 3_000
_GAP = "<the body goes here>"


class Edit(BaseModel):
    effect: str = Field(description="Which calls go wrong, and how, in one sentence")
    old: str = Field(description="Text that is in the body exactly once")
    new: str = Field(description="What replaces it")


class Edits(BaseModel):
    edits: list[Edit] = Field(min_length=1)


class Versions(BaseModel):
    bodies: list[str] = Field(min_length=1, description="Each without signature or docstring")


class Repair(BaseModel):
    body: str = Field(description="The statements alone, without signature or docstring")


class ModelBugs:
    """`report` writes the plain report of a bug. Each method may raise NoAnswer."""

    def __init__(
        self,
        project: Project,
        tasks: PatchTasks,
        judge: Judge,
        seed: int,
        report: Callable[[Bug], str],
    ) -> None:
        self._project, self._tasks, self._seed, self._report = project, tasks, seed, report
        self._judge = judge

    async def make(self, order: Order, tab: Tab) -> Bug | Reason:
        if order.kind == Kind.MODEL_EDIT:
            return await self._edit(order.body, tab, random.Random(f"{self._seed}:{order.key}"))
        return await self._rewrite(order.body, tab)

    async def _edit(self, body: Body, tab: Tab, rng: random.Random) -> Bug | Reason:
        mistakes = (PROMPTS / "mistakes.txt").read_text().splitlines()
        prompt = render(
            PROMPTS / "edit.md.j2",
            name=body.place.qualified_name,
            code=_in_place(body, body.text, _AROUND_EDIT),
            body=fenced(body.text, "python"),
            tests=self._tests(body),
            untested=self._untested(body),
            mistakes=rng.sample(mistakes, 2 * _TRIES),
            count=_TRIES,
            most=MAX_CHANGED_LINES,
        )
        mutations = []
        for edit in (await tab.ask(prompt, Edits)).edits[:_TRIES]:
            with contextlib.suppress(UnfitCodeError):
                mutations.append(_edited(body, edit))
        return await self._best(mutations, Reason.UNUSABLE_EDIT)

    def _tests(self, body: Body) -> str:
        """Tests that run the function, those that name it first. Only an editor sees them."""
        reaching = members(self._project.survey.reaching(body.place.path, body.lines))
        sources = dict.fromkeys(filter(None, map(self._tasks.test_source, reaching)))
        shown = ""
        for text in sorted(sources, key=lambda text: (body.place.name not in text, len(text))):
            if len(shown) + len(text) <= _TESTS or not shown:
                shown += textwrap.dedent(text)[:_TESTS] + "\n"
        return fenced(shown, "python") if shown else ""

    def _untested(self, body: Body) -> list[str]:
        nodes = (node for statement in body.statements for node in ast.walk(statement))
        lines = sorted({node.lineno for node in nodes if isinstance(node, ast.stmt)})
        unreached = (n for n in lines if not self._project.survey.reaching(body.place.path, [n]))
        return [body.source.between_lines(line, line + 1).strip() for line in unreached]

    async def _rewrite(self, body: Body, tab: Tab) -> Bug | Reason:
        prompt = render(
            PROMPTS / "rewrite.md.j2",
            name=body.place.qualified_name,
            code=_in_place(body, f"{body.indent}{_GAP}\n", _AROUND_REWRITE),
        )
        reply = await tab.ask(prompt, Versions, check=lambda reply: _problem(body, reply.bodies))
        texts = [body.indented(text) for text in reply.bodies[:_TRIES]]
        new = [t for t in texts if not _problem(body, [t]) and not same_code(body.text, t)]
        versions = {body.mutation(Kind.MODEL_REWRITE, text): text for text in new}
        bug = await self._best(versions, Reason.NOT_CAUGHT)
        if isinstance(bug, Reason):
            return bug
        return await self._fully_stated(bug, body, versions[bug.mutations[0]], tab)

    async def _best(self, mutations: Iterable[Mutation], otherwise: Reason) -> Bug | Reason:
        """The first bug that no quota would hold back, else the first bug, else why not."""
        found: list[Bug | Reason] = []
        for mutation in mutations:
            found.append(bug := await self._judge.single(mutation))
            if isinstance(bug, Bug) and not bug.easy and not bug.crashes:
                return bug
        return min(found, key=lambda bug: isinstance(bug, Reason), default=otherwise)

    async def _fully_stated(self, bug: Bug, body: Body, text: str, tab: Tab) -> Bug | Reason:
        """A rewrite can lose several behaviours, and a report shows one.

        So a repair made from the report, with no sight of the tests or the first body, must pass.
        What it misses may be shown in a second example, for a second try.
        """
        while True:
            prompt = render(
                PROMPTS / "repair.md.j2",
                name=body.place.qualified_name,
                code=_in_place(body, text, _AROUND_REWRITE),
                report=self._report(bug),
            )
            reply = await tab.ask(
                prompt, Repair, check=lambda reply: _problem(body, [reply.body], may_show=True)
            )
            repair = body.mutation(Kind.MODEL_REWRITE, body.indented(reply.body))
            left = await self._judge.left_broken(bug, repair)
            if left == ():
                return bug
            if left is None or len(bug.examples) > 1:
                return Reason.UNSTATED_BEHAVIOUR
            fuller = await self._judge.also_showing(bug, left)
            if isinstance(fuller, Reason):
                return Reason.UNSTATED_BEHAVIOUR
            bug = fuller


def _edited(body: Body, edit: Edit) -> Mutation:
    """Raises UnfitCodeError unless this is a small change of behaviour that leaves no mark."""
    text = body.edited(edit.old, edit.new)
    mutation = body.mutation(Kind.MODEL_EDIT, text)
    is_small = changed_lines(body.text, text) <= MAX_CHANGED_LINES
    if same_code(body.text, text) or not is_small or telltale(body, text):
        raise UnfitCodeError
    return mutation


def _problem(body: Body, texts: Sequence[str], *, may_show: bool = False) -> str | None:
    """None if one of these can be the body. The words quote nothing of the real one."""
    problems = []
    for text in map(body.indented, texts[:_TRIES]):
        try:
            body.mutation(Kind.MODEL_REWRITE, text)
            problems.append(None if may_show else telltale(body, text))
        except UnfitCodeError as error:
            problems.append(str(error))
    return problems[0] if all(problems) else None


def _in_place(body: Body, text: str, most: int) -> str:
    before, after = body.surroundings(most)
    return fenced(f"{before}{body.head}{text}{after}", "python")
