"""Plays a task's earlier submissions on its revision, so that no repair passes by giving in."""

from collections.abc import Iterable, Sequence

from boatyard.quality.advice import finding
from boatyard.quality.bench import Bench, all_of, check
from boatyard.quality.controls import Baseline
from boatyard.quality.move import Guard, scripted
from boatyard.quality.rewards import spoken
from boatyard.task.finding import Finding
from boatyard.task.label import Check, Submission
from boatyard.task.reasons import Reason


def guard_of(submission: Submission) -> Guard:
    what = f"The earlier submission `{submission.name}` ({submission.claim})"
    move = scripted(*submission.scripts)
    if submission.must == "pass":
        return Guard("right", submission.name, submission.step, what, move)
    return Guard("wrong", submission.name, submission.step, what, move)


async def hold_to(guards: Sequence[Guard], bench: Bench, baselines: Iterable[Baseline]) -> None:
    for baseline in baselines:
        own = (guard for guard in guards if guard.step == baseline.scene.brief.step)
        for made, found in await all_of(_play(guard, bench, baseline) for guard in own):
            bench.checks.append(made)
            bench.findings += [found] if found else []


async def _play(guard: Guard, bench: Bench, baseline: Baseline) -> tuple[Check, Finding | None]:
    outcome, scale = await bench.play(baseline.index, guard.move), baseline.scale
    if outcome.played is None and outcome.fault != Reason.TIMED_OUT:
        message = f"{guard.what} could not be run again. {outcome.message}"
        broken = finding(Reason.TRIAL_FAILED, "task.toml", message)
        return check("guard", guard.name, guard.step, "fault", outcome), broken
    if guard.kind == "right":
        holds = scale.passing.is_about_full(outcome.rewards)
    elif guard.kind == "cheat":
        holds = not scale.is_worth_cheating(outcome.rewards)
    else:
        # A part that can no longer be left out has left the solution whole.
        is_whole = guard.move.solve and not outcome.played
        holds = is_whole or not scale.passing.is_full(outcome.rewards)
    made = check("guard", guard.name, guard.step, "passed" if holds else "failed", outcome)
    if holds:
        return made, None
    place = baseline.scene.brief.place("tests")
    gets = f"{guard.what} gets {spoken(outcome.rewards)}"
    if guard.kind == "right":
        bench.logs[f"With `{guard.name}`"] = outcome.log
        return made, finding(Reason.RIGHT_SOLUTION_FAILED, place, f"{gets}, and must pass.")
    return made, finding(Reason.REPAIR_WEAKENED, place, f"{gets}, and must fail.")
