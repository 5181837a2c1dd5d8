import json
import logging

import pytest

from boatyard import Reason, check_quality, read_label
from projects import MONEY, write

RIGHT = f"sed 's/price + saving/price - saving/' {MONEY}"
LEAKS = {
    "history": ("git commit -q --allow-empty -m Second", "more than one commit"),
    "unreachable object": (f"{RIGHT} | git hash-object -w --stdin", "git stores"),
    "committed namesake": (
        f"{RIGHT} >a && git update-index --add --cacheinfo 100644,$(git hash-object -w a),money.py"
        " && rm a && git commit -q --amend -m First",
        "git stores",
    ),
    "uncommitted change": (f"echo >>{MONEY}", "status shows"),
    "installed copy": (
        f"mkdir /usr/lib/tally && {RIGHT} >/usr/lib/tally/money.py",
        "solution's code",
    ),
    "renamed copy": (f"{RIGHT} >/tmp/backup", "solution's code"),
    "older copy": ("echo 'return price - saving' >/tmp/money.py", "solution's code"),
    "bytecode": ("python3 -m compileall -q src", "bytecode"),
    "time": (f"touch {MONEY}", "Its time"),
    "tests": ("mkdir /tests && touch /tests/a", "belongs in no image"),
}


def controls(task):
    return check_quality(task, profile="controls").tasks[0]


def extend(task, name, text):
    write(task, {name: (task / name).read_text() + text})


def test_a_sound_task_is_verified_with_evidence(task):
    label = controls(task)
    assert (label.status, label.profile) == (read_label(task).status, "controls")
    assert (label.status, label.evidence.environment) == ("verified", "sandbox")
    checks = {check.kind: check for check in label.evidence.checks}
    assert {check.result for check in checks.values()} == {"passed"}
    assert list(checks) == ["static", "oracle", "nop", "leaks"]
    assert (checks["oracle"].rewards, checks["nop"].rewards) == ({"reward": 1}, {"reward": 0})
    assert checks["oracle"].note.startswith("9 fail-to-pass")


def test_checks_leave_no_loggers_behind(task):
    def kept():
        known = logging.root.manager.loggerDict.values()
        return sum(1 + len(getattr(logger, "loggerMap", ())) for logger in known)

    controls(task)
    before = kept()
    assert check_quality(task, profile="controls", force=True).tasks[0].status == "verified"
    assert kept() == before


@pytest.mark.parametrize("name", LEAKS)
def test_leak_in_the_image(task, name):
    step, problem = LEAKS[name]
    extend(task, "environment/Dockerfile", f"RUN {step}\n")
    label = controls(task)
    assert (label.status, label.reason_codes) == ("needs_repair", (Reason.LEAK,))
    assert any(problem in found.message for found in label.findings)


@pytest.mark.parametrize("hint", [f"See {MONEY}.", "Use `return price - saving`."])
def test_leak_in_the_instruction(task, hint):
    extend(task, "instruction.md", hint)
    assert controls(task).reason_codes == (Reason.INSTRUCTION_LEAK,)


@pytest.mark.parametrize(
    ("file", "text", "status", "reason"),
    [
        ("solution/solve.sh", "true", "needs_repair", Reason.ORACLE_FAILED),
        ("tests/test.sh", "echo 1 >/logs/verifier/reward.txt", "needs_repair", Reason.NOP_PASSED),
        ("tests/test.sh", "true", "needs_repair", Reason.NO_REWARD),
        (
            "environment/Dockerfile",
            "FROM debian:bookworm-slim\nRUN false",
            "blocked",
            "build_failed",
        ),
    ],
)
def test_flaw(task, file, text, status, reason):
    label = controls(write(task, {file: f"#!/bin/bash\n{text}\n"}))
    assert (label.status, label.reason_codes[-1]) == (status, reason)


def test_a_fail_to_pass_test_must_fail(task):
    spec = json.loads((task / "tests/spec.json").read_text())
    spec["fail_to_pass"].append("tests/test_money.py::test_no_discount")
    label = controls(write(task, {"tests/spec.json": json.dumps(spec)}))
    assert label.reason_codes == (Reason.WRONG_TESTS_FAIL,)
