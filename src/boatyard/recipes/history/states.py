"""Runs the tests on both sides of a change. The controls will run both again.

Tests that may not repeat get a third run on each side here, so that one such costs only itself.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from boatyard.graders.patch.runner import file_of
from boatyard.recipes.contract import Context
from boatyard.recipes.history.eras import Era
from boatyard.recipes.history.split import Split
from boatyard.recipes.parts.suite_task import Graded, Patches
from boatyard.task.reasons import Reason
from boatyard.toolchains.python.clock_ids import clock_ids
from boatyard.toolchains.testbed import Seen, Testbed, open_testbed

# A grader gets the first of these that is ten times what the tests took, so that the clock seldom
# changes a task.
_DEADLINES = (180, 1200, 6000)
_LONGEST_RUN = 600
_HANG_SECONDS = 30
_FEW_TESTS = 20


@dataclass(frozen=True)
class Caught:
    """`failures` has what each fail-to-pass test said. `is_loadable` if all of them ran before.

    `complaints` are those of the tests that fail even with the change, and so are not graded.
    """

    graded: Graded
    failures: Mapping[str, str]
    is_loadable: bool
    complaints: str


@dataclass(frozen=True)
class Missed:
    """`blames_environment` if tests fail even with the change, which another image might mend."""

    reason: Reason
    evidence: str = ""
    blames_environment: bool = False


async def compare(
    context: Context, era: Era, split: Split, patches: Patches, read: Callable[[str], bytes]
) -> Caught | Missed:
    """`read` gives a test file, as it is with the hidden tests."""
    opened = open_testbed(era.environment, era.context, context.runtime, context.scratch)
    async with opened as testbed:
        for patch in (patches.start, patches.hidden, patches.fix):
            await testbed.apply(patch)
        return await _compare(context, testbed, split, patches, read)


async def _compare(
    context: Context, testbed: Testbed, split: Split, patches: Patches, read: Callable[[str], bytes]
) -> Caught | Missed:
    files = None if context.settings.regression == "all" else split.files

    async def run(seconds: float, *, with_inline: bool = True, explain: bool = False) -> Seen:
        inline = patches.inline if with_inline else None
        return await testbed.run(
            files, seconds=seconds, protected=patches.protected, inline=inline, explain=explain
        )

    started = time.monotonic()
    after = await run(_LONGEST_RUN)
    if files and split.nearby and 0 < len(after.passed) < _FEW_TESTS:
        # So few would not notice work that breaks everything else.
        files, started = (*files, *split.nearby), time.monotonic()
        after = await run(_LONGEST_RUN)
    took = time.monotonic() - started
    fleeting = clock_ids(after.passed, read, datetime.now(UTC))
    if after.timed_out:
        return Missed(Reason.HANGS, f"With the change, the tests took over {_LONGEST_RUN} s.")
    if not after.passed:
        return Missed(Reason.TESTS_FAIL_AFTER, _complaints(after), blames_environment=True)

    limit = _HANG_SECONDS + 5 * took
    await testbed.apply(patches.fix, reverse=True)
    before = await run(limit, explain=True)
    if before.timed_out:
        return Missed(Reason.HANGS, "Without the change, the tests do not end.")
    if not after.passed - before.passed:
        said = _complaints(after) if after.messages else "The same tests pass without the change."
        return Missed(Reason.NO_FAIL_TO_PASS, said, blames_environment=bool(after.messages))

    repeats = split.is_chancy or files is None
    before_again = await run(limit) if repeats else before
    is_loadable = after.outcomes.keys() == before.outcomes.keys()
    held: frozenset[str] = frozenset()
    if context.settings.reward == "graded" and not is_loadable:
        # Old tests that fail only because their file no longer loads are not worth any credit.
        await testbed.apply(patches.hidden, reverse=True)
        held = (await run(limit, with_inline=False)).passed
        await testbed.apply(patches.hidden)
    await testbed.apply(patches.fix)
    after_again = await run(limit) if repeats else after

    passing = (after.passed & after_again.passed) - fleeting
    fixed = sorted(passing - before.passed - before_again.passed)
    if not fixed or before_again.timed_out:
        return Missed(Reason.FLAKY, "Its tests do not do the same in two runs.")
    credited = [test for test in fixed if test not in held] or fixed
    graded = Graded(
        fail_to_pass=fixed,
        pass_to_pass=sorted(passing & before.passed & before_again.passed),
        seconds=next((each for each in _DEADLINES if each >= 10 * took), _DEADLINES[-1]),
        tolerated=sorted({*after.problems, *after_again.problems, *before.problems}),
        credited=credited if context.settings.reward == "graded" else (),
    )
    failures = {test: _message(before, test) for test in fixed}
    return Caught(graded, failures, is_loadable, _complaints(after) if after.messages else "")


def _message(seen: Seen, test: str) -> str:
    """Its own, or its file's, or that of the whole run."""
    return next(filter(None, map(seen.messages.get, (test, file_of(test), ""))), "")


def _complaints(seen: Seen) -> str:
    lines = [f"{name}: {text[:400]}" for name, text in list(seen.messages.items())[:8]]
    return "\n".join(lines) or seen.output[-1500:] or "No test ran."
