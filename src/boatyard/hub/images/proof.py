"""Runs the controls again on one rewritten task of each image, before any label is carried."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from boatyard.quality.bench import Standard
from boatyard.quality.examine import VERSION, Examiner
from boatyard.sandbox import Runtime, cache_dir
from boatyard.task.errors import BuildError
from boatyard.task.label import Label, Status


class Prover:
    """The cache remembers each success, so that a push that is resumed runs nothing twice."""

    def __init__(self, runtime: Runtime, scratch: Path, report: Callable[[str], None]) -> None:
        # Whoever pulls the task has neither.
        self._runtime = replace(runtime, base_aliases={}, build_secrets=())
        self._scratch, self._report = scratch, report
        self._failures: dict[Path, str] = {}

    async def prove(self, copy: Path, label: Label, images: Sequence[str]) -> None:
        """Raises BuildError if this task, or the first that stood on these images, fails."""
        named = json.dumps([VERSION, self._runtime.name, sorted(images)])
        mark = cache_dir() / "proven" / hashlib.sha256(named.encode()).hexdigest()
        if mark not in self._failures and not mark.exists():
            self._report(f"Running oracle and nop of {copy.name} on the pushed image")
            standard = Standard("controls", 1, label.evidence.full_reward)
            found = await Examiner(standard, self._runtime, self._scratch, 1).examine(copy)
            if found.status == Status.VERIFIED:
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()
            else:
                first = next(each for each in found.findings if each.severity == "error")
                self._failures[mark] = (
                    f"On the pushed image, {copy.name} is not verified "
                    f"({first.code}): {first.message}"
                )
        if failure := self._failures.get(mark):
            raise BuildError(failure, "Run `boatyard quality run --force` on the local task.")
