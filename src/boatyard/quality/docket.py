"""One run's work on each task: reuse or make its label, write it, and repair the task if asked."""

import asyncio
from dataclasses import dataclass, field, replace
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from boatyard.author import BudgetSpent
from boatyard.llm.completion import ModelError
from boatyard.quality.advice import finding
from boatyard.quality.bench import Standard
from boatyard.quality.examination import FAULTS, label_for
from boatyard.quality.examine import VERSION
from boatyard.quality.inspector import Inspector
from boatyard.quality.results import TaskQuality
from boatyard.sandbox.scratch import require_space
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Evidence, Label, read_label
from boatyard.task.labelling import write_label
from boatyard.task.reasons import Reason

STRENGTH = {"controls": 1, "hardened": 2, "reviewed": 3}


@dataclass
class Docket:
    """`labelled` has the labels that are on disk. After a `stop`, no more model work begins."""

    standard: Standard
    scratch: Path
    writes: bool
    force: bool
    repairs: bool
    labelled: dict[Path, Label] = field(default_factory=dict)
    unwritten: list[str] = field(default_factory=list)
    stop: BudgetSpent | ModelError | None = None

    async def decide(self, task: Path, inspector: Inspector) -> TaskQuality:
        kept = None if self.force else await asyncio.to_thread(_still_holds, task, self.standard)
        found = kept or await self._examine(task, inspector)
        require_space(self.scratch)
        if self.writes and found.digest:
            if problem := "" if kept else await asyncio.to_thread(_write, task, found):
                self.unwritten.append(problem)
            else:
                self.labelled[task] = found
        result = TaskQuality.of(task, found, reused=bool(kept))
        if not self.repairs or self.stop:
            return result
        try:
            return await self._repair(result, found, inspector)
        except (BudgetSpent, ModelError) as error:
            self.stop = self.stop or error
            return replace(result, repair="failed", repair_note=error.cause)

    async def _examine(self, task: Path, inspector: Inspector) -> Label:
        if not (self.stop and self.standard.profile == "reviewed"):
            try:
                return await inspector.examine(task)
            except (BudgetSpent, ModelError) as error:
                self.stop = self.stop or error
        # With no digest it is not written, so the task keeps the label that it has.
        unfinished = finding(Reason.REVIEW_UNFINISHED, ".", self.stop.cause)
        return label_for(self.standard.profile, "", (unfinished,), Evidence())

    async def _repair(self, result: TaskQuality, label: Label, inspector: Inspector) -> TaskQuality:
        from boatyard.quality.repair.landing import land
        from boatyard.quality.repair.loop import can_be_repaired

        task = result.path
        if not can_be_repaired(label):
            return result
        # A task that cannot be written to is not worth paying for.
        if self.writes and task not in self.labelled:
            return replace(result, repair="failed", repair_note="Its label could not be written.")
        try:
            async with inspector.repaired(task, label) as revision:
                if isinstance(revision, str):
                    return replace(result, repair="failed", repair_note=revision)
                if not self.writes:
                    return replace(result, repair="not_written", repair_note=revision.summary)
                # Not in a thread: Ctrl-C must not take the revision away while it is copied.
                if not land(task, label.digest, revision.folder, revision.label):
                    return replace(result, repair="failed", repair_note="It changed meanwhile.")
        except OSError as error:
            require_space(self.scratch)
            return replace(result, repair="failed", repair_note=str(error))
        self.labelled[task] = revision.label
        mended = TaskQuality.of(task, revision.label)
        return replace(mended, repair="repaired", repair_note=revision.summary)


def _still_holds(task: Path, standard: Standard) -> Label | None:
    """A fault may have passed, and a later Boatyard may know more cheats."""
    try:
        label = read_label(task)
    except (BoatyardError, OSError):
        return None
    evidence = label.evidence
    review = evidence.review if standard.profile == "reviewed" and not label.reason_codes else None
    holds = (
        STRENGTH.get(label.profile, 0) >= STRENGTH[standard.profile]
        and (evidence.boatyard, evidence.full_reward) == (VERSION, standard.full_reward)
        and (standard.profile == "controls" or evidence.repeats >= standard.repeats)
        and (review is None or review.rollouts >= standard.rollouts)
        and FAULTS.isdisjoint(label.reason_codes)
    )
    return label if holds else None


def _write(task: Path, label: Label) -> str:
    """Returns why it could not."""
    try:
        if task_digest(task) != label.digest:
            return f"that of {task}, which changed while it was checked."
        write_label(task, label)
    except (OSError, BoatyardError, TOMLKitError) as error:
        return f"that of {task}: {error}"
    return ""
