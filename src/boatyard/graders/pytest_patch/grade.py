"""Applies the work, runs the graded tests, and writes the reward: 1 if all pass, else 0.

This process never imports the work. If the work did not arrive it writes no reward at all,
so that a trainer sees a fault and not a failed attempt.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import canaries, confine, launch, work

TESTS = Path(__file__).resolve().parent.parent
LOGS = Path("/logs/verifier")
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
    TESTS.chmod(0o700)
    LOGS.chmod(0o700)
    try:
        verdict = _judge(suite, spec["frozen"], groups, seconds)
        _report(verdict, groups)
    finally:
        LOGS.chmod(0o777)
    return 0


def _judge(
    suite: dict[str, Any], frozen: str, groups: dict[str, list[str]], seconds: float
) -> Verdict:
    workspace = Path(suite["workspace"])
    try:
        verdict = Verdict(ignored_paths=work.apply(WORK, workspace, suite, frozen))
    except work.BadPatchError as error:
        return Verdict(problems=[f"the work cannot be applied: {error}"])
    work.restore_tests(TESTS / "hidden.patch", workspace)
    must_fail = canaries.plant(workspace, groups["fail_to_pass"])
    confine.share(workspace)

    files = {name: {test.partition("::")[0] for test in tests} for name, tests in groups.items()}
    run = launch.run(
        "runner",
        {
            **{key: suite[key] for key in ("workspace", "arguments", "protected")},
            "tests": sorted([*groups["fail_to_pass"], *groups["pass_to_pass"], *must_fail]),
            "unguarded": sorted(files["pass_to_pass"] - files["fail_to_pass"]),
        },
        variables=suite["variables"],
        seconds=seconds,
    )
    sys.stdout.buffer.write(run.output)
    if run.timed_out:
        verdict.problems.append(f"the tests did not end within {seconds:g} seconds")
        return verdict
    try:
        report = json.loads(run.report)
        verdict.outcomes = {str(test): str(outcome) for test, outcome in report["outcomes"].items()}
        verdict.problems += sorted(set(map(str, report["irregular"])) - set(suite["tolerated"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        verdict.problems.append("the test runner ended without a report")
        return verdict
    if not canaries.all_failed(must_fail, verdict.outcomes):
        verdict.problems.append("a test that must fail did not fail")
    return verdict


def _report(verdict: Verdict, groups: dict[str, list[str]]) -> None:
    failed = {
        name: [test for test in tests if verdict.outcomes.get(test) != "passed"]
        for name, tests in groups.items()
    }
    reward = int(not verdict.problems and not any(failed.values()))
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
    _write("details.json", json.dumps(details, indent=1))
    _write("reward.txt", str(reward))
    _write("reward.json", json.dumps({"reward": reward}))


def _write(name: str, text: str) -> None:
    # Where tests could not run as another user, they may have left a link or a folder here.
    path = LOGS / name
    with contextlib.suppress(FileNotFoundError):
        path.rename(LOGS / f"rejected-{os.urandom(4).hex()}")
    path.write_text(text + "\n")


if __name__ == "__main__":
    sys.exit(main())
