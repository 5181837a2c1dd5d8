"""Runs the controls again on a copy of a verified task, before its label is carried over."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from boatyard.quality.bench import Standard
from boatyard.quality.examine import VERSION, Examiner
from boatyard.sandbox import Runtime, cache_dir
from boatyard.task.label import Label, Status


class Prover:
    """The cache remembers each success, so that a push that is resumed runs nothing twice."""

    def __init__(self, runtime: Runtime, scratch: Path, report: Callable[[str], None]) -> None:
        self._runtime, self._scratch, self._report = runtime, scratch, report
        self._flaws: dict[Path, str] = {}

    async def flaw(self, copy: Path, label: Label, *changes: str) -> str:
        """Empty if there is none. The first copy with these `changes` is run for all of them."""
        named = json.dumps([VERSION, self._runtime.name, sorted(changes)])
        mark = cache_dir() / "proven" / hashlib.sha256(named.encode()).hexdigest()
        if mark not in self._flaws and not mark.exists():
            self._report(f"Running oracle and nop on the copy of {copy.name}")
            standard = Standard("controls", 1, label.evidence.full_reward)
            found = await Examiner(standard, self._runtime, self._scratch, 1).examine(copy)
            if found.status == Status.VERIFIED:
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()
            else:
                first = next(each for each in found.findings if each.severity == "error")
                self._flaws[mark] = f"{copy.name} is not verified ({first.code}): {first.message}"
        return self._flaws.get(mark, "")
