"""Runs a mutant's tests, and says which it breaks. This only chooses; it proves nothing."""

from collections.abc import Mapping, Sequence
from itertools import chain

from boatyard.recipes.swe_smith.by_syntax.project import Project, Run
from boatyard.recipes.swe_smith.by_syntax.survey import LONGEST_RUN, Survey
from boatyard.task.reasons import Reason

_FIRST_PROCESSES = 3
_ENOUGH = 0.9
_SLACK_SECONDS = 3
_SLOWER = 3


class Screen:
    def __init__(self, project: Project, survey: Survey) -> None:
        self._project, self._survey = project, survey
        self._usual: dict[tuple[str, ...], float] = {}

    def stages(self, path: str, line: int) -> tuple[list[str], list[str]]:
        """The few test files that would likeliest notice an edit here, and the rest that could."""
        processes = self._survey.reaching(path, line)
        tests = [files.total() for files in processes]
        enough = (n for n in range(1, _FIRST_PROCESSES) if sum(tests[:n]) >= _ENOUGH * sum(tests))
        count = next(enough, _FIRST_PROCESSES)
        return sorted(chain(*processes[:count])), sorted(chain(*processes[count:]))

    async def broken(self, edited: Mapping[str, bytes], files: Sequence[str]) -> set[str] | Reason:
        tests = self._survey.tests_in(files)
        seen = (await self.run(edited, files, tests)).seen
        if seen.timed_out:
            return Reason.HANGS
        if not seen.outcomes:
            return Reason.DOES_NOT_COMPILE
        broken = set(tests) - seen.passed
        # A subtest has no outcome once its test has stopped. Any other was lost with its process.
        failed = [test for test in broken if seen.outcomes.get(test) == "failed"]
        starts = (*(f"{test}/" for test in failed), *(f"{test} > " for test in failed))
        if any(not test.startswith(starts) for test in broken.difference(failed)):
            return Reason.TOO_BROAD
        if any("ReferenceError" in seen.messages.get(test, "") for test in failed):
            return Reason.UNDEFINED_NAME
        return broken

    async def run(
        self,
        edited: Mapping[str, bytes],
        files: Sequence[str],
        tests: Sequence[str] | None,
        *,
        logs: bool = False,
    ) -> Run:
        """The deadline is short. One that is missed is checked against the correct code's time."""
        project, key = self._project, tuple(files)
        seconds = _deadline(self._usual.get(key, self._survey.seconds_for(files)))
        run = await project.run(edited, files, seconds, tests=tests, logs=logs)
        if not run.seen.timed_out:
            return run
        # A new last line makes a compiler do the work that it did for the edit.
        touched = {path: project.read(path) + b"\n" for path in edited}
        usual = await project.run(touched, files, LONGEST_RUN, tests=self._survey.tests_in(files))
        if 2 * usual.seconds < seconds:
            return run
        self._usual[key] = usual.seconds
        return await project.run(edited, files, _deadline(usual.seconds), tests=tests, logs=logs)


def _deadline(usual: float) -> float:
    return _SLACK_SECONDS + _SLOWER * usual
