"""Spares the oracle's tests where the very same ones have passed on the very same tree.

Each planted bug's solution gives back the untouched project, and bugs in one file are mostly
graded by the same tests. The solution still runs, and its work is still collected and applied.
"""

import hashlib
import os
from collections import OrderedDict
from dataclasses import dataclass, replace
from pathlib import Path

from boatyard.quality.trial import Outcome
from boatyard.task.reasons import Reason
from boatyard.task.shared_files import file_digest
from boatyard.toolchains.grader import packed_grader

# These decide only the tree and the list of tests, both of which the grader names.
_OWN = ("environment/task.patch", "tests/hidden.patch", "tests/spec.json")
_MAX_PROJECTS, _MAX_RUNS = 64, 256


@dataclass(frozen=True)
class Runs:
    """Those that passed, among tasks with one image and one grader."""

    passed: dict[str, Outcome]

    @property
    def variables(self) -> dict[str, str]:
        return {"GRADER_SEEN": " ".join(["none", *self.passed])}

    def settle(self, outcome: Outcome) -> Outcome:
        if outcome.fault == Reason.NO_REWARD and (known := self.passed.get(outcome.run)):
            return replace(known, notes=outcome.notes, is_recalled=True)
        if outcome.run and outcome.rewards == {"reward": 1} and len(self.passed) < _MAX_RUNS:
            self.passed[outcome.run] = outcome
        return outcome


class Recall:
    def __init__(self) -> None:
        self._projects: OrderedDict[str, Runs] = OrderedDict()

    def runs_like(self, key: str) -> Runs:
        runs = self._projects.setdefault(key, Runs({}))
        self._projects.move_to_end(key)
        if len(self._projects) > _MAX_PROJECTS:
            self._projects.popitem(last=False)
        return runs


def surroundings_of(task: Path, settings: str) -> str | None:
    """A digest of all else that a run depends on. None unless its grader is this release's own."""
    grader = packed_grader("pytest_patch")
    files = {
        path.relative_to(task).as_posix(): path
        for part in ("environment", "tests")
        for path in sorted((task / part).rglob("*"))
        if not path.is_dir()
    }
    if any(path.is_symlink() for path in files.values()) or not all(
        (own := files.get(f"tests/{name}")) and own.read_bytes() == path.read_bytes()
        for name, path in grader.items()
    ):
        return None
    parts = (f"{name} {file_digest(path)}" for name, path in files.items() if name not in _OWN)
    return hashlib.sha256(os.fsencode("\n".join([settings, *parts]))).hexdigest()
