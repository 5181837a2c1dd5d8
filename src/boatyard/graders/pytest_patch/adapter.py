"""Runs pytest for the patch grader.

The suite has pytest's `arguments`, the `variables` to set, and the `roots` that the project is
imported from. A false `explain` spares a run the cost of showing what failed asserts compared.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Sequence
from importlib.machinery import PathFinder
from typing import Any

from ..patch.runner import Results, Runner, file_of
from . import canaries, launch
from .protection import is_protected

_MAX_EXPLAINED = 40
_EXPLAINING_SECONDS = 30


class Adapter(Runner):
    def refuses(self, path: str, is_new: bool) -> bool:
        return is_protected(path, ()) or (is_new and self._shadows(path))

    def plant(self, fail_to_pass: Sequence[str]) -> list[str]:
        return canaries.plant(self.workspace, fail_to_pass)

    def run(
        self, files: Sequence[str] | None, tests: Sequence[str] | None, seconds: float
    ) -> Results:
        if files is None and tests is not None:
            files = sorted(set(map(file_of, tests)))
        if files is not None:
            # pytest runs nothing at all if one of its files is missing.
            files = [file for file in files if (self.workspace / file).is_file()]
            if not files:
                return Results()
        # Graded runs check comparisons only where it counts. Others check them everywhere, so
        # that they show every problem that a graded run of the same code could have.
        is_graded = "fail_to_pass" in self.suite
        hidden = set(map(file_of, self.suite.get("fail_to_pass", ())))
        is_choosy = is_graded and not self.suite.get("guard_all")
        unguarded = sorted(set(files or ()) - hidden) if is_choosy else []
        deadline = time.monotonic() + seconds
        results = self._launch({"files": files, "tests": tests, "unguarded": unguarded}, seconds)
        if not is_graded and self.suite.get("explain", True):
            self._explain(results, min(deadline - time.monotonic(), _EXPLAINING_SECONDS))
        return results

    def _shadows(self, path: str) -> bool:
        """Whether a new top-level module would stand in for pytest, or for any installed one."""
        parts = path.split("/")
        roots = (root for root in self.suite["roots"] if path.startswith(f"{root}/"))
        depth = max((root.count("/") + 1 for root in roots), default=0)
        name = parts[depth].partition(".")[0]
        if not name.isidentifier() or self.workspace.joinpath(*parts[: depth + 1]).exists():
            return False
        return name in sys.builtin_module_names or PathFinder.find_spec(name) is not None

    def _explain(self, results: Results, seconds: float) -> None:
        """Runs failed asserts again with pytest's rewriting, which shows the values compared.

        The run that counts goes without it, as it is slow and would bypass the equality check.
        """
        asserts = [
            test
            for test, message in results.messages.items()
            if test in results.outcomes and message.startswith("AssertionError")
        ]
        # A bare one says nothing as it is. The others may be unittest's, which say it all.
        asserts.sort(key=lambda test: results.messages[test] != "AssertionError")
        if chosen := asserts[:_MAX_EXPLAINED]:
            files = sorted(set(map(file_of, chosen)))
            again = self._launch({"files": files, "tests": chosen, "explain": True}, seconds)
            for test in chosen:
                if again.messages.get(test, "").startswith("AssertionError"):
                    results.messages[test] = again.messages[test]

    def _launch(self, request: dict[str, Any], seconds: float) -> Results:
        run = launch.run(
            "pytest_patch.runner",
            {
                **{key: self.suite[key] for key in ("workspace", "arguments", "protected")},
                **request,
            },
            variables=self.suite["variables"],
            seconds=seconds,
        )
        results = Results(output=run.output, timed_out=run.timed_out)
        try:
            report = json.loads(run.report)
            results.problems = sorted(map(str, report["irregular"]))
            results.messages = {str(key): str(text) for key, text in report["messages"].items()}
            results.outcomes = {str(key): str(text) for key, text in report["outcomes"].items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            results.problems = [] if run.timed_out else ["the test runner ended without a report"]
        return results
