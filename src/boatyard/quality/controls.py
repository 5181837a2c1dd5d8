"""The `controls` profile: the solution scores 1, doing nothing scores 0, and nothing leaks."""

from importlib.metadata import version
from pathlib import Path

from harbor.environments.base import BaseEnvironment
from pydantic import JsonValue

from boatyard.quality import leaks
from boatyard.quality.trial import Inspection, TrialOutcome, run_trial
from boatyard.sandbox import Runtime
from boatyard.task.label import Label, Status, task_digest
from boatyard.task.reasons import Reason

_HARBOR = version("harbor")


async def run_controls(task: Path, runtime: Runtime, scratch: Path) -> Label:
    """Stops at the first failed check; the label's evidence then has a `problem`."""
    digest = task_digest(task)
    found = set(leaks.in_instruction(task))
    evidence: dict[str, JsonValue] = {"environment": runtime.name, "harbor": _HARBOR}

    def label(status: Status, *reasons: Reason, problem: str = "") -> Label:
        return Label(
            status=status,
            profile="controls",
            reason_codes=reasons,
            digest=digest,
            evidence=evidence | ({"problem": problem[:500]} if problem else {}),
        )

    async def look_for_leaks(sandbox: BaseEnvironment) -> None:
        found.update(await leaks.in_sandbox(task, sandbox))

    nop = await _trial(task, "nop", runtime, scratch, look_for_leaks)
    if nop.reward is None:
        return label(Status.BLOCKED, _fault(nop), problem=f"{nop.error}: {nop.message}")
    evidence |= {"nop_reward": nop.reward, "leaks": len(found), "notes": list(nop.notes)}
    if found:
        return label(Status.NEEDS_REPAIR, Reason.LEAK, problem="; ".join(sorted(found)))
    if nop.reward != 0:
        return label(Status.NEEDS_REPAIR, Reason.NOP_PASSED)
    if wrong := _wrong_tests(nop):
        return label(Status.NEEDS_REPAIR, Reason.WRONG_TESTS_FAIL, problem=wrong)

    oracle = await _trial(task, "oracle", runtime, scratch)
    if oracle.reward is None:
        return label(Status.BLOCKED, _fault(oracle), problem=f"{oracle.error}: {oracle.message}")
    evidence["oracle_reward"] = oracle.reward
    if oracle.reward != 1:
        return label(Status.NEEDS_REPAIR, Reason.ORACLE_FAILED, problem=_failures(oracle))
    for group in ("fail_to_pass", "pass_to_pass"):
        if group in oracle.details:
            evidence[group] = oracle.details[group]["passed"]
    if "separate_user" in oracle.details:
        evidence["tests_ran_as_separate_user"] = oracle.details["separate_user"]
    return label(Status.VERIFIED)


async def _trial(
    task: Path, agent: str, runtime: Runtime, scratch: Path, inspect: Inspection | None = None
) -> TrialOutcome:
    """A fault says nothing of the task, so it gets a second try. A reward never does."""
    outcome = await run_trial(task, agent, runtime, scratch, inspect)
    return await run_trial(task, agent, runtime, scratch, inspect) if outcome.error else outcome


def _fault(outcome: TrialOutcome) -> Reason:
    return Reason.BUILD_FAILED if "Build" in outcome.error else Reason.TRIAL_FAILED


def _wrong_tests(nop: TrialOutcome) -> str:
    """A 0 must come from the tests that the task says the bug breaks, and from no others."""
    if passed := nop.details.get("fail_to_pass", {}).get("passed"):
        return f"{passed} fail-to-pass tests pass with the bug in"
    return _failures(nop, ("pass_to_pass",))


def _failures(
    outcome: TrialOutcome, groups: tuple[str, ...] = ("fail_to_pass", "pass_to_pass")
) -> str:
    failed = [t for group in groups for t in outcome.details.get(group, {}).get("failed_tests", [])]
    return "; ".join([*outcome.details.get("problems", []), *(f"{t} failed" for t in failed)][:3])
