"""Bugs in a repository's own functions, after SWE-smith.

It needs no model. With one it also has bugs made by the model, and reports in its words.
This file is the way for Python. by_syntax/ is that for JavaScript, TypeScript, Go and Rust.
"""

import contextlib
import functools
import itertools
import random
from collections.abc import AsyncIterator, Iterator, Sequence

from boatyard.author import NoAnswer, Tab
from boatyard.recipes.contract import Candidate, Claim, Context, Proposal, Result, Settings, Work
from boatyard.recipes.parts.built_project import (
    PROJECT_FLAGS,
    fetch_source,
    open_project,
    project_work,
)
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.recipes.swe_smith import ordering
from boatyard.recipes.swe_smith.by_syntax import open_work
from boatyard.recipes.swe_smith.instruction import write_instruction
from boatyard.recipes.swe_smith.judging import Bug, Judge, is_easy
from boatyard.recipes.swe_smith.model_bugs import ModelBugs
from boatyard.recipes.swe_smith.orders import Order, orders
from boatyard.recipes.swe_smith.proposing import (
    CRASH,
    EASY,
    fixed_lines,
    function_quota,
    propose,
    provenance_of,
)
from boatyard.sources.repository import Repository
from boatyard.task.errors import BoatyardError, ProjectError
from boatyard.task.reasons import Reason
from boatyard.toolchains.contract import Toolchain
from boatyard.toolchains.python.mutations import Kind
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.screening import Failure
from boatyard.toolchains.python.survey import members
from boatyard.toolchains.registry import find_toolchain

_PROCEDURAL = "procedural"
_BY_MODEL = {"edit": Kind.MODEL_EDIT, "rewrite": Kind.MODEL_REWRITE}
# Few procedural candidates survive screening, so this gives about as many tasks of either sort.
_PLANS_PER_ORDER = 3


class SweSmith:
    """Plants bugs in working code, and keeps those that the project's own tests catch."""

    source = "repository"
    needs_model = False
    flags = (
        *PROJECT_FLAGS,
        "--language",
        "--bugs",
        "--reward",
        "--regression",
        "--regression-seconds",
    )
    example = "boatyard generate owner/name --limit 20 --out tasks"

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        wanted = _wanted(context)
        repository = fetch_source(context)
        if toolchain := _other_toolchain(repository, context.settings):
            async with open_work(context, repository, toolchain) as work:
                yield work
            return
        async with open_project(context, repository) as project:
            context.stage("Listing possible bugs")
            plans = ordering.plan(project, context.seed) if _PROCEDURAL in wanted else []
            kinds = [kind for word, kind in _BY_MODEL.items() if word in wanted]
            ordered = orders(project, kinds, context.seed)
            smith = _Smith(project, context)
            yield project_work(project, smith.candidates(plans, ordered), len(plans) + len(ordered))


def _other_toolchain(repository: Repository, settings: Settings) -> Toolchain | None:
    """None for Python, which also takes any folder with modules that no other language claims."""
    may_be_python = not settings.language and any(path.endswith(".py") for path in repository.files)
    try:
        toolchain = find_toolchain(repository.files, settings.language, settings.overrides)
    except ProjectError:
        if may_be_python:
            return None
        raise
    is_python = toolchain.language == "python" or (may_be_python and toolchain.language == "other")
    return None if is_python else toolchain


def _wanted(context: Context) -> Sequence[str]:
    known = (_PROCEDURAL, *_BY_MODEL)
    for word in context.settings.bugs:
        if word not in known:
            raise BoatyardError(f"--bugs has no kind {word!r}.", f"Choose from {', '.join(known)}.")
        if word in _BY_MODEL and context.caller is None:
            raise BoatyardError(f"--bugs {word} needs a model.", "Name one with --model.")
    return context.settings.bugs or (known if context.caller else [_PROCEDURAL])


class _Smith:
    def __init__(self, project: Project, context: Context) -> None:
        self._project, self._seed, self._caller = project, context.seed, context.caller
        self._name = project.image.needs.name or project.repository.name
        self._tasks = PatchTasks(project, context)
        self._judge = Judge(project, self._tasks, context.settings)
        self._model_bugs = ModelBugs(
            project,
            self._tasks,
            self._judge,
            self._seed,
            lambda bug: self._plain(bug, random.Random(0)),
        )

    def candidates(self, plans: list[ordering.Plan], ordered: list[Order]) -> Iterator[Candidate]:
        batches = itertools.batched(plans, _PLANS_PER_ORDER)
        for batch, order in itertools.zip_longest(batches, ordered):
            for plan in batch or ():
                if plan.combination:
                    yield Candidate(plan.key, functools.partial(self._combined, plan))
                else:
                    quotas = (function_quota(plan.mutations[0].place),)
                    yield Candidate(plan.key, functools.partial(self._single, plan), quotas)
            if order and self._caller:
                attempt = functools.partial(self._by_model, order, self._caller.tab(order.key))
                yield Candidate(order.key, attempt, (function_quota(order.body.place),))

    async def _combined(self, plan: ordering.Plan) -> Proposal | Reason:
        bug = await self._judge.combined(plan)
        return bug if isinstance(bug, Reason) else self._propose(bug, plan.key, plan.combination)

    async def _single(self, plan: ordering.Plan) -> Claim | Result:
        """Most easy bugs and crashes are over their quota, so they ask before each costly step."""
        failures = await self._judge.caught(plan.mutations[0])
        if isinstance(failures, Reason):
            return failures
        show = functools.partial(self._show, plan, failures)
        return Claim((EASY,), show) if is_easy(failures) else await show()

    async def _show(self, plan: ordering.Plan, failures: Sequence[Failure]) -> Claim | Result:
        bug = await self._judge.shown(plan.mutations[0], failures)
        if isinstance(bug, Reason):
            return bug
        confirm = functools.partial(self._confirm, plan, bug)
        return Claim((CRASH,), confirm) if bug.crashes else await confirm()

    async def _confirm(self, plan: ordering.Plan, shown: Bug) -> Proposal | Reason:
        bug = await self._judge.confirmed(shown)
        return bug if isinstance(bug, Reason) else self._propose(bug, plan.key)

    async def _by_model(self, order: Order, tab: Tab) -> Proposal | Reason:
        if order.body.place.path in self._judge.aids:
            return Reason.NOT_PRODUCT
        try:
            bug = await self._model_bugs.make(order, tab)
        except NoAnswer:
            return Reason.NO_USABLE_REPLY
        return bug if isinstance(bug, Reason) else self._propose(bug, order.key)

    def _propose(self, bug: Bug, key: str, combination: str = "") -> Proposal:
        rng = random.Random(f"{self._seed}:{key}")
        nearby = self._judge.reaching(bug.mutations)
        draft = self._tasks.draft(
            bug=self._judge.changes(bug.mutations),
            broken=bug.broken,
            nearby=nearby,
            ungraded=nearby & self._judge.slow,
            instruction=self._plain(bug, rng),
            provenance=provenance_of(
                bug, self._project.repository, self._seed, "python", combination
            ),
            rng=rng,
        )
        quotas = [function_quota(mutation.place) for mutation in bug.mutations if combination]
        tab = self._caller.tab(key) if self._caller else None
        return propose(draft, bug, self._name, tab, lambda: self._secrets(bug), quotas)

    def _plain(self, bug: Bug, rng: random.Random) -> str:
        return write_instruction(self._name, self._project.image.base.workspace, bug.examples, rng)

    def _secrets(self, bug: Bug) -> Iterator[str]:
        """The names of the hidden tests, and the lines of the fix."""
        for index in members(bug.broken):
            yield self._project.survey.tests[index].id.partition("[")[0].rpartition("::")[2]
        yield from fixed_lines(self._judge.changes(bug.mutations))
