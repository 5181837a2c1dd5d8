"""Assembles a bug's task: the solver's copy without its tests, and what the grader puts back."""

import os
import random
import re
from collections.abc import Mapping

from boatyard.graders.patch.runner import file_of
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.suite_task import Graded, Patches, draft_task
from boatyard.recipes.swe_smith.by_syntax.judging import Found
from boatyard.recipes.swe_smith.by_syntax.project import Project
from boatyard.recipes.swe_smith.by_syntax.screening import Screen
from boatyard.recipes.swe_smith.by_syntax.survey import Survey
from boatyard.recipes.swe_smith.by_syntax.units import Units
from boatyard.recipes.swe_smith.instruction import write_instruction
from boatyard.recipes.swe_smith.proposing import provenance_of
from boatyard.task.draft import Draft
from boatyard.task.patch import FileChange, make_patch
from boatyard.task.reasons import Reason
from boatyard.toolchains.syntax import language_of

# The grader gets the first that is ample, so that the clock seldom changes a task.
_DEADLINES = (600, 6000)
_AMPLE = 5
# A count, as a time that is measured would make the tasks differ between runs.
_PROCESSES_PER_SECOND = 2

type Files = Mapping[str, bytes | None]


class Tasks:
    def __init__(
        self, context: Context, project: Project, survey: Survey, screen: Screen, units: Units
    ) -> None:
        self._settings, self._seed = context.settings, context.seed
        self._project, self._survey, self._screen, self._units = project, survey, screen, units

    async def draft(self, found: Found, rng: random.Random) -> Draft | Reason:
        project, change = self._project, found.change
        gone = found.units | self._units.decoys(found.units, rng)
        shown = re.findall(r"\w+", found.bug.examples[0].script)
        start = self._units.hidden(gone, {change.path: change.after}, shown)
        solved = self._units.hidden(gone, {change.path: change.before}, shown)
        if start is None or solved is None or not await self._is_quiet(start):
            return Reason.TESTS_NOT_HIDEABLE

        files = self._graded_files(found)
        is_apart = {path: project.toolchain.role(path) == "test" for path in {*start, *files}}
        whole = {path: project.read(path) for path in is_apart}
        patches = Patches(
            start=self._patch(whole, start),
            fix=self._patch(start, {change.path: solved[change.path]}),
            hidden=self._patch(start, {path: whole[path] for path in start if is_apart[path]}),
            protected=sorted(path for path in is_apart if is_apart[path]),
            inline={
                path: project.toolchain.inline_tests(path, whole[path])[1]
                for path in files
                if not is_apart[path]
            },
        )
        needed = _AMPLE * self._survey.seconds_for(files)
        graded = Graded(
            fail_to_pass=sorted(found.broken),
            pass_to_pass=sorted(set(self._survey.tests_in(files)) - found.broken),
            seconds=next((each for each in _DEADLINES if each >= needed), _DEADLINES[-1]),
            tolerated=self._survey.tolerated,
            credited=sorted(found.broken) if self._settings.reward == "graded" else (),
        )
        repository, environment = project.repository, project.environment
        language = language_of(change.path) or project.toolchain.language
        return draft_task(
            repository,
            environment,
            patches,
            graded,
            instruction=write_instruction(
                repository.name, environment.workspace, found.bug.examples, rng
            ),
            description=f"Fix a reported bug in {repository.name}.",
            provenance=provenance_of(found.bug, repository, self._seed, language),
        )

    async def _is_quiet(self, start: Files) -> bool:
        """Whether the tests that are left still build, and pass with the bug in."""
        edited = {path: data for path, data in start.items() if data is not None}
        files = [path for path in edited if self._survey.tests_in([path])]
        if not files:
            return True
        tests = self._survey.tests_in(files)
        seen = (await self._screen.run(edited, files, tests)).seen
        return not seen.timed_out and {*files, *tests}.isdisjoint(seen.messages)

    def _graded_files(self, found: Found) -> list[str]:
        """Those with a broken test, then some that run the edited line, or else its file."""
        survey, (mutation,) = self._survey, found.bug.mutations
        if self._settings.regression == "all":
            return list(survey.processes)
        files = set(map(file_of, found.broken))
        processes = {survey.processes[file] for file in files}
        most = len(processes) + _PROCESSES_PER_SECOND * self._settings.regression_seconds
        path = mutation.place.path
        for near in (*survey.reaching(path, mutation.line), *survey.reaching(path)):
            process = survey.processes[min(near)]
            if process in processes or len(processes) + 1 <= most:
                processes.add(process)
                files.update(near)
        return sorted(files)

    def _patch(self, before: Files, after: Files) -> bytes:
        """A file that is None is not there."""
        patch = b""
        for path, new in sorted(after.items()):
            part = make_patch([FileChange(path, before[path] or b"", new or b"")])
            if part and None in (before[path], new):
                runs = os.access(self._project.repository.root / path, os.X_OK)
                word, side = (b"deleted", b"+++") if new is None else (b"new", b"---")
                mode = b"\n%s file mode %s\n" % (word, b"100755" if runs else b"100644")
                part = re.sub(rb"(?m)^%s .*" % re.escape(side), side + b" /dev/null", part, count=1)
                part = part.replace(b"\n", mode, 1)
            patch += part
        return patch
