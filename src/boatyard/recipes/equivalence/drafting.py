"""Assembles the task: the function stubbed, its examples shown, and its cases with the grader."""

import ast
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from boatyard.author import render
from boatyard.graders.calls.adapter import CASES, FORMAT_VERSION, case_id
from boatyard.graders.calls.showing import MAX_ITEMS
from boatyard.recipes.contract import Context, Proposal
from boatyard.recipes.equivalence.examining import Exam
from boatyard.recipes.equivalence.functions import Target
from boatyard.recipes.parts.built_project import provenance
from boatyard.recipes.parts.fences import fenced
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.recipes.parts.stubs import stub_of, stubbed
from boatyard.task.draft import Draft
from boatyard.toolchains.grader import packed_grader
from boatyard.toolchains.python.cases import Case
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.screening import screen
from boatyard.toolchains.python.survey import members
from boatyard.toolchains.python.unparsing import unparse

_RUNNER = "calls"


class Drafter:
    def __init__(self, recipe: str, project: Project, context: Context) -> None:
        self._recipe, self._project, self._context = recipe, project, context
        self._tasks = PatchTasks(project, context)

    async def propose(
        self, target: Target, exam: Exam, specification: str, details: Mapping[str, JsonValue]
    ) -> Proposal:
        project, repository, body = self._project, self._project.repository, target.body
        reaching = project.survey.reaching(body.place.path, body.lines)
        broken = await self._broken(target, reaching)
        instruction = render(
            Path(__file__).with_name("instruction.md.j2"),
            name=target.name,
            path=body.place.path,
            project=project.name,
            workspace=project.image.base.workspace,
            is_documented=ast.get_docstring(body.function) is not None,
            specification=specification,
            examples=transcript(exam.shown),
            has_tests=bool(broken),
            has_iterators=any("iterator" in case.text for case in exam.shown),
            most_items=MAX_ITEMS,
        )
        origin = provenance(
            project,
            self._recipe,
            self._context.seed,
            function=target.key,
            shown_cases=len(exam.shown),
            hidden_cases=len(exam.hidden),
            branch_coverage=round(exam.coverage, 3),
            mutants=exam.mutants,
            mutants_caught=exam.caught,
            **details,
        )
        draft = self._tasks.draft(
            bug=stubbed([body]),
            broken=broken,
            ungraded=reaching & ~broken,
            shown=reaching,
            nearby=0,
            instruction=f"{instruction}\n",
            provenance=origin,
            rng=None,
            description=f"Implement {target.name} in {repository.name}.",
        )
        # Another recipe may stub the same function, and its task needs another name.
        mark = hashlib.sha256(f"{self._recipe} {draft.name}".encode()).hexdigest()[:10]
        draft = replace(draft, name=f"{repository.name}-{mark}")
        return Proposal(_with_cases(draft, [*exam.shown, *exam.hidden]))

    async def _broken(self, target: Target, reaching: int) -> int:
        """Of the quickest tests that run the function, those that fail without it."""
        tests, settings = self._project.survey.tests, self._context.settings
        left, chosen = settings.regression_seconds, 0
        for index in sorted(members(reaching), key=lambda index: tests[index].cost):
            if (left := left - tests[index].cost) >= 0 or settings.regression == "all":
                chosen |= 1 << index
        async with self._project.probe() as probe:
            screening = await screen(probe, [stub_of(target.body)], chosen, stop_after=len(tests))
        return sum(1 << failure.test for failure in screening.failures if failure.test >= 0)


def transcript(cases: Sequence[Case]) -> str:
    """As at a Python prompt, with the imports first."""
    imports, calls = set(), []
    for case in cases:
        lines = []
        for statement in ast.parse(case.script).body:
            line = ">>> " + unparse(statement).strip().replace("\n", "\n... ")
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                imports.add(line)
            else:
                lines.append(line)
        calls.append("\n".join([*lines, case.text]))
    return fenced("\n\n".join(["\n".join(sorted(imports)), *calls]).strip(), "pycon")


def _with_cases(draft: Draft, cases: Sequence[Case]) -> Draft:
    def table(name: str) -> dict[str, JsonValue]:
        content = draft.files[f"tests/{name}"]
        return dict(json.loads(content.read_bytes() if isinstance(content, Path) else content))

    spec = table("spec.json")
    assert isinstance(spec["fail_to_pass"], list)
    spec["fail_to_pass"] += map(case_id, range(len(cases)))
    listed = [{"script": case.script, "expected": case.text} for case in cases]
    tables = {
        "suite.json": table("suite.json") | {"runner": _RUNNER},
        "spec.json": spec,
        CASES: {"format_version": FORMAT_VERSION, "cases": listed},
    }
    files = {name: f"{json.dumps(each, indent=1)}\n".encode() for name, each in tables.items()}
    added = {
        f"tests/{name}": file
        for name, file in (packed_grader("pytest_patch", _RUNNER) | files).items()
    }
    return replace(draft, files={**draft.files, **added})
