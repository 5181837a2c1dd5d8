"""Checks one task to a standard, and says what its label should be."""

import asyncio
import os
import tempfile
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from harbor.models.task.task import Task

from boatyard.author import BudgetSpent
from boatyard.llm.completion import ModelError
from boatyard.quality.admission import Reading, Runtimes, load, obstacles, read_task
from boatyard.quality.advice import finding, plain, whole
from boatyard.quality.bench import Bench, Standard, check
from boatyard.quality.controls import Baseline, run_controls
from boatyard.quality.examination import Examination, label_for
from boatyard.quality.guards import hold_to
from boatyard.quality.hardening import harden
from boatyard.quality.move import Guard
from boatyard.quality.recall import Recall
from boatyard.quality.seeing.brief import read_briefs
from boatyard.sandbox import Runtime
from boatyard.sandbox.scratch import require_space
from boatyard.task.errors import BoatyardError, OutputError
from boatyard.task.finding import Finding, reason_codes
from boatyard.task.label import Evidence, Label, Review
from boatyard.task.reasons import Reason

if TYPE_CHECKING:
    from boatyard.author import Caller

VERSION = version("boatyard")
_HARBOR = version("harbor")


class Examiner:
    """`runtime` is as the user gave it, so that `auto` can choose for each task.

    Its methods raise only if no task at all can go on: nothing can run here, the disk is full, the
    budget is spent, or the model's server fails.
    """

    def __init__(
        self,
        standard: Standard,
        runtime: Runtime,
        scratch: Path,
        workers: int,
        passed_variables: Collection[str] = (),
        *,
        caller: "Caller | None" = None,
    ) -> None:
        if standard.profile == "reviewed" and caller is None:
            raise BoatyardError("The `reviewed` profile needs a model.", "Name one with --model.")
        self._standard, self._runtimes, self._scratch = standard, Runtimes(runtime), scratch
        self._turns, self._passed = asyncio.Semaphore(workers), passed_variables
        self._reviewer = caller if standard.profile == "reviewed" else None
        self._recall = Recall()
        if caller:
            caller.secrets.add(map(os.environ.get, passed_variables))

    async def examine(self, task: Path) -> Label:
        return (await self.study(task)).label

    async def study(self, task: Path, guards: Sequence[Guard] = ()) -> Examination:
        return await self._study(task, guards, self._standard.profile)

    async def rehearse(self, task: Path, guards: Sequence[Guard] = ()) -> Examination:
        """`study` with no review, so it costs nothing."""
        profile = self._standard.profile
        return await self._study(task, guards, "hardened" if profile == "reviewed" else profile)

    async def _study(self, task: Path, guards: Sequence[Guard], profile: str) -> Examination:
        reading = await asyncio.to_thread(read_task, task)
        if not reading.is_fit_to_run:
            return Examination(self._label(profile, reading))
        runtime = await self._runtimes.choose(task)
        if isinstance(runtime, Finding):
            return Examination(self._label(profile, reading, runtime))
        if isinstance(loaded := load(task), Finding):
            # The static checks may have said why Harbor refuses it, and said it better.
            is_known = loaded.code == Reason.INVALID_CONFIG and reason_codes(reading.findings)
            return Examination(self._label(profile, reading, *([] if is_known else [loaded])))
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as scratch:
            # Stronger profiles repeat the oracle on purpose.
            runs = await self._recall.runs_like(loaded) if profile == "controls" else None
            bench = Bench(loaded, self._standard, runtime, Path(scratch), self._turns, runs)
            baselines: list[Baseline] = []
            try:
                baselines = await self._try(bench, loaded, guards)
                if profile == "reviewed":
                    await self._review(bench, reading, baselines)
            except (BudgetSpent, ModelError, OutputError):
                raise
            except Exception as error:  # One task's oddity must not end the run.
                require_space(self._scratch)
                message = f"The checks broke down, which may be a bug in Boatyard: {error!r}"
                bench.findings.append(finding(Reason.TRIAL_FAILED, ".", message))
        found = [f.model_copy(update={"message": self._hidden(f.message)}) for f in bench.findings]
        logs = {title: whole(self._hidden(log)) for title, log in bench.logs.items()}
        label = self._label(profile, reading, *found, bench=bench)
        return Examination(label, logs, bench.guards, baselines)

    async def _try(self, bench: Bench, task: Task, guards: Sequence[Guard]) -> list[Baseline]:
        bench.findings += obstacles(task, self._passed)
        baselines = [] if bench.findings else await run_controls(bench, read_briefs(task))
        if baselines and self._standard.profile != "controls":
            await harden(bench, baselines)
        await hold_to(guards, bench, [b for b in baselines if not reason_codes(b.wrong)])
        return baselines

    async def _review(self, bench: Bench, reading: Reading, baselines: Sequence[Baseline]) -> None:
        from boatyard.quality.review.reviewer import review

        if self._reviewer is None or reason_codes((*reading.findings, *bench.findings)):
            note = "only a task that passes the other checks is reviewed"
            bench.checks.append(check("review", "", "", "skipped", note=note))
            return
        tab = self._reviewer.tab(f"review {bench.folder.name} {reading.digest}")
        bench.review = self._discreet(await review(bench, baselines, tab))

    def _hidden(self, text: str) -> str:
        """What a sandbox printed goes into the task's label."""
        for name in self._passed:
            text = text.replace(os.environ.get(name) or f"${name}", f"${name}")
        return text

    def _discreet(self, review: Review) -> Review:
        submissions = tuple(
            each.model_copy(
                update={
                    "claim": plain(self._hidden(each.claim)),
                    "scripts": tuple(whole(self._hidden(script)) for script in each.scripts),
                }
            )
            for each in review.submissions
        )
        return review.model_copy(update={"submissions": submissions})

    def _label(
        self, profile: str, reading: Reading, *found: Finding, bench: Bench | None = None
    ) -> Label:
        static = check("static", "", "", "failed" if reason_codes(reading.findings) else "passed")
        checks = bench.checks if bench else ()
        evidence = Evidence(
            environment=bench.runtime.name if bench else "",
            harbor=_HARBOR,
            boatyard=VERSION,
            repeats=1 if profile == "controls" else self._standard.repeats,
            full_reward=self._standard.full_reward,
            notes=tuple(bench.notes if bench else ()),
            checks=(static, *(c.model_copy(update={"note": self._hidden(c.note)}) for c in checks)),
            review=bench.review if bench else None,
        )
        return label_for(profile, reading.digest, (*reading.findings, *found), evidence)
