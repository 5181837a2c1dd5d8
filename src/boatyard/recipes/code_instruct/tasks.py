"""Assembles a problem's task: the untouched project, and hidden tests of a new module."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from boatyard.author import render
from boatyard.recipes.code_instruct.problem import Problem
from boatyard.recipes.code_instruct.snippets import Snippet
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.built_project import provenance
from boatyard.recipes.parts.whole_project import whole_image
from boatyard.task.draft import Draft
from boatyard.task.patch import adding
from boatyard.toolchains.contract import Environment
from boatyard.toolchains.grader import GRADERS, packed_grader
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.testbed import suite_of

HIDDEN = "hidden_tests"
PROBLEM_TESTS, USE_TESTS = f"{HIDDEN}/test_problem.py", f"{HIDDEN}/test_use.py"
SECONDS = 60
_HERE = Path(__file__).parent
_USE_TEST = f"{USE_TESTS}::test_the_work_calls_the_library"


@dataclass(frozen=True)
class Proof:
    """`calls` are the library's functions that the solution used, each as `FILE::NAME`."""

    tests: tuple[str, ...]
    calls: tuple[str, ...]
    assertions: int


class Tasks:
    def __init__(self, project: Project, context: Context) -> None:
        self.project, self.context = project, context
        self.image = whole_image(project, context)
        self.protected = (*project.survey.protected, HIDDEN)
        self.environment = Environment(
            dockerfile="",
            files={},
            workspace=project.image.base.workspace,
            runner="pytest_patch",
            options={
                "arguments": list(project.command.arguments),
                "variables": dict(project.command.variables),
                "roots": list(project.survey.roots),
            },
            command="",
        )

    def hidden(self, problem: Problem, last: str = "demand.py") -> bytes:
        """The patch that adds the hidden tests."""
        library = sorted(path for path in self.project.repository.files if path.endswith(".py"))
        files = {
            f"{HIDDEN}/conftest.py": (GRADERS / "library_use/tracing.py").read_bytes(),
            f"{HIDDEN}/library.json": _json(library),
            PROBLEM_TESTS: as_file(problem.tests),
            USE_TESTS: (GRADERS / "library_use" / last).read_bytes(),
        }
        return b"".join(adding(path, data) for path, data in files.items())

    def draft(self, snippet: Snippet, problem: Problem, proof: Proof) -> Draft:
        project, environment = self.project, self.environment
        fix = adding(problem.path, as_file(problem.solution))
        suite = {
            "format_version": 1,
            **suite_of(environment, self.protected),
            "tolerated": project.survey.tolerated,
            "tests": [],
        }
        spec = {
            "seconds": 2 * SECONDS,
            "frozen": ".",
            "fail_to_pass": [*proof.tests, _USE_TEST],
            "pass_to_pass": [],
        }
        instruction = render(
            _HERE / "instruction.md.j2",
            problem=problem,
            project=project.name,
            workspace=environment.workspace,
        )
        mark = hashlib.sha256(project.repository.digest.encode() + fix).hexdigest()[:10]
        return Draft(
            name=f"{project.repository.name}-{mark}",
            description=f"Write a module that builds on {project.name}.",
            instruction=f"{instruction}\n",
            files={
                **{f"environment/{name}": content for name, content in self.image.items()},
                **{f"tests/{n}": path for n, path in packed_grader(environment.runner).items()},
                "tests/suite.json": _json(suite),
                "tests/spec.json": _json(spec),
                "tests/hidden.patch": self.hidden(problem),
                "solution/solve.sh": _HERE.parent / "parts/solve.sh",
                "solution/fix.patch": fix,
            },
            provenance=provenance(
                project,
                "code_instruct",
                self.context.seed,
                snippet=snippet.key,
                calls=list(proof.calls),
                assertions=proof.assertions,
            ),
            collect=(GRADERS / "patch/collect.sh").read_text(),
            verifier_seconds=4.0 * SECONDS,
        )


def as_file(code: str) -> bytes:
    return f"{code.rstrip()}\n".encode(errors="replace")


def _json(value: object) -> bytes:
    return as_file(json.dumps(value, indent=1))
