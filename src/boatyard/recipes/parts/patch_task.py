"""Assembles a task in which a Python project is broken, and hidden tests grade the repair."""

import hashlib
import json
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.graders import patch as patch_grader
from boatyard.graders.pytest_patch.protection import is_protected
from boatyard.recipes.contract import Context
from boatyard.task.draft import Draft, Provenance
from boatyard.task.patch import FileChange, adding, make_patch
from boatyard.toolchains.grader import packed_grader
from boatyard.toolchains.python.hiding import TestFile
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.survey import members

_COLLECT = Path(patch_grader.__file__).parent / "collect.sh"
_RUNNER = "pytest_patch"
_DECOYS = (2, 5)
# The bug is in neither, and either may hold the values that tests expect.
_DATA = r"(?<!\.py)$"
_AIDS = r"(^|[/_])(tests?|testing|fixtures?|snapshots?)[/_.]"


@dataclass(frozen=True)
class NewTests:
    """A test file that the project lacks, and the ids of those in it that the bug breaks."""

    path: str
    data: bytes
    broken: Sequence[str]


class PatchTasks:
    """Sets of tests are numbers, as in the survey."""

    def __init__(self, project: Project, context: Context) -> None:
        self._project, self._survey, self._settings = project, project.survey, context.settings
        self._runtime = context.runtime
        self._files: dict[str, TestFile | None] = {}
        self._own = frozenset(project.repository.files)
        self._suite = context.scratch / "suite.json"
        self._suite_table = {
            "format_version": 1,
            "workspace": project.image.base.workspace,
            "runner": _RUNNER,
            "arguments": project.command.arguments,
            "variables": dict(project.command.variables),
            "protected": self._survey.protected,
            "roots": self._survey.roots,
            "tolerated": self._survey.tolerated,
            "tests": [self._survey.tests[index].id for index in members(self._survey.sound)],
        }
        self._suite.write_bytes(self._suite_with())
        self._numbers = {index: n for n, index in enumerate(members(self._survey.sound))}

    def test_source(self, index: int) -> str | None:
        """None for a test that cannot be hidden, such as one written outside a test file."""
        test = self._survey.tests[index]
        file = self._test_file(test.file)
        hideable = file and test.line in file and file.with_users(test.line)
        return file.text(test.line) if file and hideable else None

    def stands_alone(self, index: int) -> bool:
        """Whether a test's function can be hidden with no other going with it."""
        test = self._survey.tests[index]
        file = self._test_file(test.file)
        return bool(file and test.line in file and file.with_users(test.line) == {test.line})

    def draft(
        self,
        *,
        bug: Sequence[FileChange],
        broken: int,
        nearby: int,
        instruction: str,
        provenance: Provenance,
        rng: random.Random | None,
        shown: int = 0,
        ungraded: int = 0,
        new: NewTests | None = None,
        description: str = "",
    ) -> Draft:
        """`broken` are the tests that `bug` breaks; `nearby` are the first to grade beside them.

        The broken and the `ungraded` are hidden, but for the `shown`. An `rng` adds decoys.
        """
        hidden = self._hide((broken | ungraded) & ~shown, rng)
        regression = self._regression(bug, broken | ungraded, nearby)
        fixed = [self._survey.tests[index].id for index in members(broken)]
        cost = sum(self._survey.tests[index].cost for index in (*members(broken), *regression))
        spec = {
            "seconds": 60 + round(20 * cost),
            "frozen": _DATA if any(re.search(_AIDS, c.path) for c in bug) else f"{_DATA}|{_AIDS}",
            "fail_to_pass": [*fixed, *new.broken] if new else fixed,
            "pass_to_pass": [self._numbers[index] for index in regression],
        }
        if self._settings.reward == "graded":
            spec["credited"] = spec["fail_to_pass"]
        fix = make_patch(change.reversed() for change in bug)
        environment = self._project.image.files(
            self._project.pins, make_patch([*bug, *hidden]), self._survey.roots
        )
        if isinstance(dockerfile := environment["Dockerfile"], bytes):
            environment["Dockerfile"] = self._runtime.mount_secrets(dockerfile.decode()).encode()
        name, content = self._project.repository.name, self._project.repository.digest
        return Draft(
            name=f"{name}-{hashlib.sha256(content.encode() + fix).hexdigest()[:10]}",
            description=description or f"Fix a reported bug in {name}.",
            instruction=instruction,
            files={
                **{f"environment/{file}": content for file, content in environment.items()},
                **{f"tests/{file}": path for file, path in packed_grader(_RUNNER).items()},
                "tests/suite.json": self._suite_with(new.path) if new else self._suite,
                "tests/spec.json": json.dumps(spec, separators=(",", ":")).encode() + b"\n",
                # New tests come first, as a reviewer is shown only the start of a long file.
                "tests/hidden.patch": (adding(new.path, new.data) if new else b"")
                + make_patch(change.reversed() for change in hidden),
                "solution/solve.sh": Path(__file__).parent / "solve.sh",
                "solution/fix.patch": fix,
            },
            provenance=provenance,
            collect=_COLLECT.read_text(),
            verifier_seconds=180.0 + round(20 * cost),
        )

    def _suite_with(self, *protected: str) -> bytes:
        suite = self._suite_table | {"protected": (*self._survey.protected, *protected)}
        return json.dumps(suite, indent=1).encode() + b"\n"

    def _test_file(self, path: str) -> TestFile | None:
        if path not in self._files:
            self._files[path] = None
            if path in self._own and is_protected(path, self._survey.protected):
                try:
                    self._files[path] = TestFile(self._project.read(path))
                except (SyntaxError, ValueError, RecursionError):
                    return None
        return self._files[path]

    def _hide(self, broken: int, rng: random.Random | None) -> list[FileChange]:
        """A few passing tests go too, so that a gap does not point at the bug."""
        lines: dict[str, set[int]] = defaultdict(set)
        for test in (self._survey.tests[index] for index in members(broken)):
            if file := self._test_file(test.file):
                lines[test.file].update(file.with_users(test.line) or ())
        passing = sorted({(t.file, t.line) for t in (self._survey.tests[i] for i in self._numbers)})
        wanted = 0
        if rng:
            rng.shuffle(passing)
            wanted = min(rng.randint(*_DECOYS), len(passing) // 4)
        for path, line in passing:
            file = self._test_file(path) if wanted else None
            if (
                file
                and line in file
                and line not in lines[path]
                and file.with_users(line) == {line}
            ):
                lines[path].add(line)
                wanted -= 1
        return [
            FileChange(path, file.data, file.without(hidden))
            for path, hidden in lines.items()
            if (file := self._test_file(path))
        ]

    def _regression(self, bug: Sequence[FileChange], broken: int, nearby: int) -> list[int]:
        if self._settings.regression == "all":
            return list(members(self._survey.sound & ~broken))
        covering = 0
        for change in bug:
            covering |= self._survey.reaching(change.path)
        tests, left, chosen = self._survey.tests, self._settings.regression_seconds, []
        for group in (nearby, covering & ~nearby):
            # No one test may take over an eighth of the budget, and crowd out many quick ones.
            for index in sorted(members(group & ~broken), key=lambda index: tests[index].cost):
                if tests[index].cost <= min(left, self._settings.regression_seconds / 8):
                    chosen.append(index)
                    left -= tests[index].cost
        return sorted(chosen)
