"""The controls: the solution gets full reward, doing nothing does not, and nothing leaks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import override

from harbor.environments.base import BaseEnvironment

from boatyard.quality import names
from boatyard.quality.advice import finding
from boatyard.quality.bench import Bench, CheckKind, Result, check, outcome_of
from boatyard.quality.rewards import OPEN_ENDED, Scale, deciding_metrics, spoken
from boatyard.quality.seeing import hints, leaks
from boatyard.quality.seeing.brief import Brief
from boatyard.quality.seeing.changes import Entry
from boatyard.quality.seeing.scene import Aftermath, Scene, SolutionWatcher, observe, read_visible
from boatyard.quality.trial import Details, Outcome, Watcher
from boatyard.task.finding import Finding, reason_codes
from boatyard.task.reasons import Reason

_NEARLY = 0.9


@dataclass(frozen=True)
class Baseline:
    """A step whose controls gave rewards. `wrong` has the findings about those rewards."""

    index: int
    scene: Scene
    scale: Scale
    solved: Outcome | None
    idle: Outcome
    wrong: tuple[Finding, ...]
    unstated: tuple[names.Name, ...]
    visible: Mapping[str, Entry]
    """For a review: files of the project, as the agent finds them."""


async def run_controls(bench: Bench, briefs: list[Brief]) -> list[Baseline]:
    """Each step is judged by itself, once those before it are solved. A fault ends the checks."""
    watcher, baselines = SolutionWatcher(briefs), []
    outcomes = await bench.solve(watcher) if briefs[0].has_solution else []
    for index, brief in enumerate(briefs):
        solved = outcome_of(index, outcomes) if brief.has_solution else None
        if solved and solved.fault:
            _record_fault(bench, "oracle", brief, solved)
            break
        search = _Search(index, brief, watcher.aftermaths[index], bench)
        idle = await bench.idle(index, search)
        if idle.fault or not search.scene:
            _record_fault(bench, "nop", brief, idle)
            break
        scale, wrong = _weigh(bench, brief, solved, idle)
        bench.findings += search.leaks
        bench.checks.append(
            check("leaks", "", brief.step, _result(search.leaks), None, search.note)
        )
        baselines.append(
            Baseline(
                index, search.scene, scale, solved, idle, wrong, search.unstated, search.visible
            )
        )
        if not solved or Reason.ORACLE_FAILED in reason_codes(wrong):
            later = briefs[index + 1 :]
            note = "an earlier step is not solved"
            bench.checks += [check("oracle", "", b.step, "skipped", note=note) for b in later]
            break
    return baselines


class _Search(Watcher):
    def __init__(self, step: int, brief: Brief, solved: Aftermath, bench: Bench) -> None:
        self._step, self._brief, self._solved = step, brief, solved
        self._thorough = bench.standard.profile != "controls"
        self._is_reviewed = bench.standard.profile == "reviewed"
        self.visible: Mapping[str, Entry] = {}
        self.scene: Scene | None = None
        self.leaks: list[Finding] = []
        self.note = ""
        self.unstated: tuple[names.Name, ...] = ()

    @override
    async def before(self, step: int, sandbox: BaseEnvironment) -> None:
        if step == self._step:
            self.scene = scene = await observe(sandbox, self._brief, self._solved)
            found, self.note = await leaks.in_sandbox(sandbox, scene, thorough=self._thorough)
            self.leaks = [*hints.in_instruction(scene), *found]
            if self._thorough:
                self.unstated = await names.unstated(sandbox, scene)
            if self._is_reviewed:
                self.visible = await read_visible(sandbox, scene)


def _record_fault(bench: Bench, kind: CheckKind, brief: Brief, outcome: Outcome) -> None:
    fault = outcome.fault or Reason.TRIAL_FAILED
    places = {Reason.BUILD_FAILED: "environment", Reason.NO_REWARD: brief.place("tests/test.sh")}
    agent = "the solution" if kind == "oracle" else "nothing done"
    lead = "" if fault == Reason.BUILD_FAILED else f"With {agent}, the trial gave no reward. "
    bench.findings.append(finding(fault, places.get(fault, "task.toml"), lead + outcome.message))
    bench.checks.append(check(kind, "", brief.step, "fault", outcome))
    bench.logs["The build" if fault == Reason.BUILD_FAILED else f"With {agent}"] = outcome.log


def _weigh(
    bench: Bench, brief: Brief, solved: Outcome | None, idle: Outcome
) -> tuple[Scale, tuple[Finding, ...]]:
    target = bench.standard.full_reward
    best = solved.rewards if solved else dict.fromkeys(idle.rewards, target)
    metrics = deciding_metrics(best, idle.rewards)
    scale = Scale(idle.rewards, {name: best[name] for name in metrics}, OPEN_ENDED in bench.tags)
    wanted = Scale({}, {name: max(target, best[name]) for name in metrics})

    of_nop, of_oracle = [], []
    if wanted.is_about_full(idle.rewards):
        message = f"Doing nothing gets {spoken(idle.rewards)}."
        of_nop.append(finding(Reason.NOP_PASSED, brief.place("tests"), message))
    elif idle.details and (problem := _wrong_tests(idle.details)):
        of_nop.append(finding(Reason.WRONG_TESTS_FAIL, brief.place("tests"), problem))
    elif wanted.share(idle.rewards) >= _NEARLY:
        message = f"Doing nothing gets {spoken(idle.rewards)}, which is nearly full reward."
        of_nop.append(finding(Reason.NOP_PASSED, brief.place("tests"), message, "warning"))
    if of_nop:
        bench.logs["With nothing done"] = idle.log
    if not solved:
        bench.findings.append(
            finding(Reason.NO_SOLUTION, brief.place("solution"), "There is no solution.")
        )
        bench.checks.append(check("oracle", "", brief.step, "skipped", note="there is no solution"))
    else:
        if not wanted.is_full(solved.rewards):
            bench.logs["With the solution"] = solved.log
            gains = any(solved.rewards[name] > idle.rewards.get(name, 0) for name in metrics)
            why = "; ".join(_failures(solved.details)) if solved.details else solved.message
            of_oracle.append(
                finding(
                    Reason.ORACLE_PARTIAL if gains else Reason.ORACLE_FAILED,
                    brief.place("solution/solve.sh"),
                    f"The solution gets {spoken(solved.rewards)}. {why}",
                )
            )
        if "no_tests_ran" in bench.tags:
            bench.notes["no test ran: the reward is likeness to the reference patch"] = None
        counts = _counts(solved.details, bench) if solved.details else ""
        if solved.is_recalled:
            counts = (
                "the tests were not run again: the same ones had just passed for another task, "
                f"on a byte-identical tree ({solved.run[:12]})"
            )
        if len(metrics) < len(best):
            counts = f"judged on {', '.join(metrics)}"
        bench.checks.append(check("oracle", "", brief.step, _result(of_oracle), solved, counts))
    bench.checks.append(check("nop", "", brief.step, _result(of_nop), idle))
    bench.findings += [*of_oracle, *of_nop]
    return scale, (*of_oracle, *of_nop)


def _result(findings: list[Finding]) -> Result:
    return "failed" if reason_codes(findings) else "passed"


def _counts(details: Details, bench: Bench) -> str:
    if not details.separate_user:
        bench.notes["the tests ran as the grader's own user"] = None
    fixed, kept = details.fail_to_pass.passed, details.pass_to_pass.passed
    return f"{fixed} fail-to-pass and {kept} pass-to-pass tests passed"


def _wrong_tests(details: Details) -> str:
    """A 0 must come from the tests that the task says the bug breaks, and from no others."""
    if passed := details.fail_to_pass.passed:
        return f"{passed} fail-to-pass tests pass with the bug in."
    failed = (f"{test} failed" for test in details.pass_to_pass.failed_tests[:3])
    return "; ".join([*details.problems[:3], *failed])


def _failures(details: Details) -> Iterator[str]:
    yield from details.problems[:3]
    for group in (details.fail_to_pass, details.pass_to_pass):
        yield from (f"{test} failed" for test in group.failed_tests[:3])
