"""Procedural bugs in a repository's own functions, after SWE-smith. Needs no model."""

import contextlib
import functools
import hashlib
import random
from collections.abc import AsyncIterator, Sequence

from boatyard.recipes.contract import Candidate, Context, Proposal, Quota, Work
from boatyard.recipes.parts.built_project import open_project
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.recipes.swe_smith import ordering
from boatyard.recipes.swe_smith.instruction import write_instruction
from boatyard.recipes.swe_smith.judging import Bug, Judge
from boatyard.task.draft import Provenance
from boatyard.task.reasons import Reason
from boatyard.toolchains.python.mutations import Mutation
from boatyard.toolchains.python.project import Project

MAX_PER_FUNCTION = 3
EASY_SHARE = 0.15
CRASH_SHARE = 0.25


class SweSmith:
    source = "repository"
    needs_model = False

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        async with open_project(context) as project:
            context.stage("Listing possible bugs")
            plans = ordering.plan(project, context.seed)
            smith = _Smith(project, context)
            survey = project.survey
            yield Work(
                source=project.repository.source,
                candidates=map(smith.candidate, plans),
                total=len(plans),
                counts={"sound": survey.sound.bit_count(), **survey.left_out},
                notes=tuple(f"{line} could not be installed" for line in project.pins.left_out),
            )


class _Smith:
    def __init__(self, project: Project, context: Context) -> None:
        self._project, self._seed = project, context.seed
        self._tasks = PatchTasks(project, context)
        self._judge = Judge(project, self._tasks)

    def candidate(self, plan: ordering.Plan) -> Candidate:
        quotas = () if plan.combination else (_function_quota(plan.mutations[0]),)
        return Candidate(plan.key, functools.partial(self._attempt, plan), quotas)

    async def _attempt(self, plan: ordering.Plan) -> Proposal | Reason:
        judge = self._judge
        bug = await (judge.combined(plan) if plan.combination else judge.single(plan.mutations[0]))
        if isinstance(bug, Reason):
            return bug
        rng = random.Random(f"{self._seed}:{plan.key}")
        name = self._project.image.needs.name or self._project.repository.name
        workspace = self._project.image.base.workspace
        draft = self._tasks.draft(
            bug=judge.changes(bug.mutations),
            broken=bug.broken,
            nearby=judge.reaching(bug.mutations),
            instruction=write_instruction(name, workspace, bug.examples, rng),
            provenance=self._provenance(bug, plan.combination or bug.mutations[0].kind),
            rng=rng,
        )
        quotas = [_function_quota(mutation) for mutation in bug.mutations if plan.combination]
        quotas += _symptom_quotas(bug)
        if bug.easy:
            quotas.append(Quota("easy", Reason.EASY_QUOTA, share=EASY_SHARE))
        if any(example.crashes for example in bug.examples):
            quotas.append(Quota("crash", Reason.CRASH_QUOTA, share=CRASH_SHARE))
        return Proposal(draft, tuple(quotas))

    def _provenance(self, bug: Bug, kind: str) -> Provenance:
        repository = self._project.repository
        return Provenance(
            recipe="swe_smith",
            source=repository.source,
            revision=repository.revision,
            licence=repository.licence,
            seed=self._seed,
            language="python",
            transfer="patch",
            secret_place=True,
            tags=(str(kind), "easy") if bug.easy else (str(kind),),
            details={
                "kind": str(kind),
                "edits": [
                    {"kind": str(m.kind), "file": m.place.path, "function": m.place.qualified_name}
                    for m in bug.mutations
                ],
            },
        )


def _function_quota(mutation: Mutation) -> Quota:
    return Quota(f"function:{mutation.place}", Reason.FUNCTION_FULL, most=MAX_PER_FUNCTION)


def _symptom_quotas(bug: Bug) -> Sequence[Quota]:
    """Two tasks never show the same script with the same wrong result."""
    shown = (f"{example.script}{example.observed}".encode() for example in bug.examples)
    return [
        Quota(hashlib.sha256(text).hexdigest()[:24], Reason.DUPLICATE, most=1) for text in shown
    ]
