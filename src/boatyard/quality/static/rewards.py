"""Test scripts that can end with no reward, or that always give the same one."""

import json
import math
import re
from collections.abc import Iterator, Sequence

from boatyard.quality.static.layout import Layout, Step
from boatyard.quality.static.scripts import cleaned, started
from boatyard.quality.static.shell.endings import endings
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.quality.static.shell.state import Failure, State
from boatyard.quality.static.surroundings import StepSurroundings
from boatyard.quality.static.text import WIDE_MARKS
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_WRITE_BOTH = "Write 1 to /logs/verifier/reward.txt when the tests pass, and 0 when they fail."
_WRITE_FIRST = (
    "Write 0 to /logs/verifier/reward.txt first, and 1 over it once everything has passed."
)
_WHEN = {
    "tests": "the tests fail",
    "watched": "this command fails",
    "work": "the agent's file is missing or wrong",
    "log": "the log has no such line",
    "build": "the agent's work does not build",
    "program": "the agent's program fails",
}


def check_rewards(task: Layout) -> Iterator[Finding]:
    for step in task.steps:
        if (
            step.test in task.files
            and not step.prebuilt_verifier
            and (finding := _check(task, step))
        ):
            yield finding


def _check(task: Layout, step: Step) -> Finding | None:
    data, around = task.files.read(step.test), StepSurroundings(task, step)
    unread = task.files.sizes[step.test] > len(data) or data.startswith(WIDE_MARKS)
    if unread or re.search(r"\bln .*/logs", around.dockerfile):
        return None
    language = started(step.test, data).language
    if language == "shell":
        found = endings(step.test, cleaned(data), around)
        return _judge(step.test, sorted(found, key=_order)) if found else None
    starts_others = language != "batch" and re.search(rb"import|require|exec|system", data)
    if (
        b"reward" in data.lower()
        or around.written_elsewhere
        or (starts_others and around.image_is_opaque)
    ):
        return None
    return _no_reward(step.test, "It never writes a reward.", _WRITE_BOTH)


def _order(end: State) -> tuple[object, ...]:
    """The plainest ending first, and the same one on every run."""
    places = (end.left_at, end.written_at, *(end.misread or ()), *(end.stray or ()))
    return (
        end.mishap,
        not end.tested,
        end.failure or (),
        places,
        _content(end) or "",
        end.by_errexit,
    )


def _content(end: State) -> str | None:
    return (end.reward_txt if end.reward_json is None else end.reward_json) or None


def _judge(script: str, ends: Sequence[State]) -> Finding | None:
    healthy = [end for end in ends if not end.mishap]
    tested = [end for end in healthy if end.tested]
    grades = any(end.stray or _value(end) not in (None, "0") for end in ends)
    if not grades and any(end.ran_unseen for end in ends):
        return None
    if not any(map(_content, ends)):
        return _stray(ends) or _no_reward(script, "It never writes a reward.", _WRITE_BOTH)
    for end in healthy:
        if finding := _unreadable(end):
            return finding
    skipped = _skipped(ends)
    if skipped and skipped.severity == "error":
        return skipped
    passing = [end for end in ends if end.tested and not end.failure]
    if any(not end.mishap for end in passing) and not any(map(_content, passing)):
        return _stray(passing) or _no_reward(
            script, "It writes no reward when the tests pass.", _WRITE_BOTH
        )
    return _single_reward(script, ends, healthy, tested) or skipped


def _skipped(ends: Sequence[State]) -> Finding | None:
    """A failure of the agent's work after which no way leads to a reward."""
    failures = {end.failure: None for end in ends if end.failure and not end.mishap}
    if any(failure.kind == "tests" for failure in failures):
        failures = {failure: None for failure in failures if failure.kind != "watched"}
    for failure in sorted(failures, key=_precedence):
        after = [end for end in ends if end.failure == failure]
        if not any(map(_content, after)):
            return _stray(after) or _ends_early(failure, after[0])
    return None


def _precedence(failure: Failure) -> tuple[int, int, str]:
    return list(_WHEN).index(failure.kind), len(failure.place), failure.place


def _ends_early(failure: Failure, end: State) -> Finding:
    cause, fix = "the script ends", _WRITE_FIRST
    if end.by_errexit:
        cause = "`set -e` ends the script"
        fix = f"Run it as the condition of an `if`, or after `set +e`. Or w{_WRITE_FIRST[1:]}"
    elif end.left_at and end.left_at != failure.place:
        cause = f"the script exits at {end.left_at}"
    return Finding(
        code=Reason.NO_REWARD,
        place=failure.place,
        message=f"When {_WHEN[failure.kind]}, {cause} with no reward written. "
        "Harbor counts that as a fault, not as 0.",
        fix=fix,
        severity="warning" if failure.kind in ("build", "program") else "error",
    )


def _single_reward(
    script: str, ends: Sequence[State], healthy: Sequence[State], tested: Sequence[State]
) -> Finding | None:
    misread = next((end.misread for end in tested if end.misread), None)
    judged = tested if misread else healthy if tested else ends
    rewards = {_value(end) for end in judged} - {None}
    if len(rewards) != 1 or (reward := rewards.pop()) == UNKNOWN:
        return None
    if blank := next((end for end in tested or healthy if not _content(end)), None):
        message = f"The only reward that it writes is {reward}. Otherwise it ends with none."
        return _stray([blank]) or _no_reward(blank.left_at or script, message, _WRITE_BOTH)
    place = next(end.written_at for end in judged if _content(end))
    message, fix = f"The reward is {reward} whatever the agent did.", _WRITE_BOTH
    if misread:
        place, command = misread
        source = command if " " in command else f"`{command}`"
        message = (
            f"The status read here is that of {source}, not of the tests, "
            f"so the reward is always {reward}."
        )
        fix = "Read `$?` straight after the tests. If they feed a pipe, add `set -o pipefail`."
    return Finding(code=Reason.CONSTANT_REWARD, place=place, message=message, fix=fix)


def _value(end: State) -> str | None:
    content = _content(end)
    try:
        return content and f"{float(content):g}"
    except ValueError:
        return content


def _unreadable(end: State) -> Finding | None:
    if (content := _content(end)) is None or content == UNKNOWN:
        return None
    try:
        if end.reward_json is None:
            readable = math.isfinite(float(content))
        else:
            readable = all(math.isfinite(value) for value in json.loads(content).values())
    except (ValueError, TypeError, AttributeError, OverflowError):
        readable = False
    wanted = "one number" if end.reward_json is None else "an object that holds only numbers"
    message = f"It writes `{content[:80]}` as the reward, which Harbor cannot read."
    return None if readable else _no_reward(end.written_at, message, f"Write {wanted}.")


def _stray(ends: Sequence[State]) -> Finding | None:
    for end in ends:
        if end.stray:
            place, path = end.stray
            fix = "Write it to /logs/verifier/reward.txt, or to reward.json there."
            return _no_reward(
                place, f"It writes the reward to {path}, where Harbor does not look.", fix
            )
    return None


def _no_reward(place: str, message: str, fix: str) -> Finding:
    return Finding(code=Reason.NO_REWARD, place=place, message=message, fix=fix)
