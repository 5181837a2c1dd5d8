"""Applies the work, runs the graded tests, and writes the reward.

This process never imports the work. If the work did not arrive it writes no reward at all,
so that a trainer sees a fault and not a failed attempt.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import confine, services, work
from .results import LOGS, write_results
from .runner import file_of, open_runner

TESTS = Path(__file__).resolve().parents[2]
WORK = Path("/logs/artifacts/work.patch")
FORMAT_VERSION = 1
_MAX_LISTED = 200


@dataclass
class Verdict:
    """Any problem scores 0. So does any graded test that has no record of passing."""

    problems: list[str] = field(default_factory=list)
    ignored_paths: list[str] = field(default_factory=list)
    outcomes: dict[str, str] = field(default_factory=dict)


def main() -> int:
    suite = json.loads((TESTS / "suite.json").read_bytes())
    spec = json.loads((TESTS / "spec.json").read_bytes())
    groups = {
        "fail_to_pass": spec["fail_to_pass"],
        "pass_to_pass": [suite["tests"][index] for index in spec["pass_to_pass"]],
    }
    if not WORK.is_file():
        print(f"{WORK} did not arrive, so there is nothing to grade.", file=sys.stderr)
        return 1

    workspace = Path(suite["workspace"])
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(workspace)]
    seconds = float(os.environ.get("GRADER_SECONDS") or spec["seconds"])
    services.start()
    TESTS.chmod(0o700)
    LOGS.chmod(0o700)
    try:
        verdict = _judge(suite, spec, groups, seconds)
        services.stop()
        if verdict is None:
            print("These tests have already run on this very tree.", file=sys.stderr)
            return 1
        report(verdict, groups, spec.get("credited"))
    finally:
        LOGS.chmod(0o777)
    return 0


def _judge(
    suite: dict[str, Any], spec: dict[str, Any], groups: dict[str, list[str]], seconds: float
) -> Verdict | None:
    # A run that a checker asks about may stand for other tasks', whichever files they guard.
    seen = os.environ.pop("GRADER_SEEN", None)
    runner = open_runner({**suite, "fail_to_pass": groups["fail_to_pass"], "guard_all": bool(seen)})
    try:
        verdict = Verdict(ignored_paths=work.apply(WORK, runner, spec["frozen"]))
    except work.BadPatchError as error:
        return Verdict(problems=[f"the work cannot be applied: {error}"])
    work.restore_tests(TESTS / "hidden.patch", runner.workspace)
    runner.splice(spec.get("inline", {}))
    if seen and _name_run(runner.workspace, groups, seconds) in seen.split():
        return None
    must_fail = runner.plant(groups["fail_to_pass"])
    confine.share(runner.workspace)

    tests = sorted([*groups["fail_to_pass"], *groups["pass_to_pass"], *must_fail])
    results = runner.run(sorted(set(map(file_of, tests))), tests, seconds)
    sys.stdout.buffer.write(results.output)
    if results.timed_out:
        verdict.problems.append(f"the tests did not end within {seconds:g} seconds")
        return verdict
    verdict.outcomes = results.outcomes
    verdict.problems += sorted(set(results.problems) - set(suite["tolerated"]))
    if not all_failed(must_fail, verdict.outcomes):
        verdict.problems.append("a test that must fail did not fail")
    return verdict


def _name_run(workspace: Path, groups: dict[str, list[str]], seconds: float) -> str:
    """A checker may list the runs that it has seen. For one of those, no reward is written."""
    import hashlib  # Only checks pay for it.

    try:
        contents = work.contents_of(workspace)
    except subprocess.CalledProcessError:
        return ""
    fixed, kept = groups["fail_to_pass"], groups["pass_to_pass"]
    # Files with fail-to-pass tests get canaries that are named after those tests. The nop control
    # vouches for the canaries, but only in a file where a test passes.
    vouched = set(map(file_of, kept))
    namesakes = [test for test in fixed if file_of(test) not in vouched]
    facts = [contents, sorted([*fixed, *kept]), namesakes, seconds]
    run = f"{contents[:12]}-{hashlib.sha256(json.dumps(facts).encode()).hexdigest()}"
    (LOGS / "run.txt").write_text(run)
    return run


def all_failed(canaries: Sequence[str], outcomes: Mapping[str, str]) -> bool:
    """Those in a file that would not load need no record. Parameters give one several ids."""
    seen: dict[str, set[str]] = {canary: set() for canary in canaries}
    for test, outcome in outcomes.items():
        seen.get(test if test in seen else test.partition("[")[0], set()).add(outcome)
    passing = {file_of(test) for test, outcome in outcomes.items() if outcome == "passed"}
    return all(
        "passed" not in found and ("failed" in found or file_of(canary) not in passing)
        for canary, found in seen.items()
    )


def report(verdict: Verdict, groups: dict[str, list[str]], credited: list[str] | None) -> None:
    """With `credited` tests, partial work gets their pass rate times that of all the others."""

    def failing(tests: Sequence[str]) -> list[str]:
        return [test for test in tests if verdict.outcomes.get(test) != "passed"]

    def rate(tests: Sequence[str]) -> float:
        return 1 - len(failing(tests)) / len(tests) if tests else 1

    failed = {name: failing(tests) for name, tests in groups.items()}
    reward: float = int(not verdict.problems and not any(failed.values()))
    if credited and not reward and not verdict.problems:
        others = {*groups["fail_to_pass"], *groups["pass_to_pass"]}.difference(credited)
        reward = rate(credited) * rate(list(others))
    details = {
        "format_version": FORMAT_VERSION,
        "reward": reward,
        "problems": verdict.problems[:_MAX_LISTED],
        "ignored_paths": verdict.ignored_paths[:_MAX_LISTED],
        "separate_user": confine.can_switch_user(),
        **{
            name: {
                "passed": len(tests) - len(failed[name]),
                "failed": len(failed[name]),
                "failed_tests": failed[name][:_MAX_LISTED],
            }
            for name, tests in groups.items()
        },
    }
    write_results(reward, details)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Python's own way out is slow.
