import asyncio
import json

import pytest

from boatyard import Reason, Runtime, task_digest
from boatyard.quality.controls import run_controls
from projects import MONEY, write

RIGHT = f"sed 's/price + saving/price - saving/' {MONEY}"
LEAKS = {
    "history": ("git commit -q --allow-empty -m Second", "more than one commit"),
    "unreachable object": (f"{RIGHT} | git hash-object -w --stdin", "outside its commit"),
    "uncommitted change": (f"echo >>{MONEY}", "git status"),
    "installed copy": (f"mkdir /usr/lib/tally && {RIGHT} >/usr/lib/tally/money.py", "correct code"),
    "renamed copy": (f"{RIGHT} >/tmp/backup", "correct code"),
    "older copy": ("echo 'return price - saving' >/tmp/money.py", "correct code"),
    "bytecode": ("python3 -m compileall -q src", "bytecode"),
    "time": (f"touch {MONEY}", "time of"),
    "tests": ("mkdir /tests && touch /tests/a", "/tests is in the image"),
}


def controls(task):
    return asyncio.run(run_controls(task, Runtime("sandbox"), task.parent))


def extend(task, name, text):
    write(task, {name: (task / name).read_text() + text})


def test_a_sound_task_is_verified_with_evidence(task):
    label = controls(task)
    assert (label.status, label.profile, label.digest) == (
        "verified",
        "controls",
        task_digest(task),
    )
    seen = [label.evidence[key] for key in ("oracle_reward", "nop_reward", "leaks", "fail_to_pass")]
    assert seen == [1, 0, 0, 9]


@pytest.mark.parametrize("name", LEAKS)
def test_leak_in_the_image(task, name):
    step, problem = LEAKS[name]
    extend(task, "environment/Dockerfile", f"RUN {step}\n")
    label = controls(task)
    assert (label.status, label.reason_codes) == ("needs_repair", (Reason.LEAK,))
    assert problem in label.evidence["problem"]


@pytest.mark.parametrize("hint", [f"See {MONEY}.", "Use `return price - saving`."])
def test_leak_in_the_instruction(task, hint):
    extend(task, "instruction.md", hint)
    assert controls(task).reason_codes == (Reason.LEAK,)


@pytest.mark.parametrize(
    ("file", "text", "status", "reason"),
    [
        ("solution/solve.sh", "true", "needs_repair", Reason.ORACLE_FAILED),
        ("tests/test.sh", "echo 1 >/logs/verifier/reward.txt", "needs_repair", Reason.NOP_PASSED),
        ("tests/test.sh", "true", "blocked", Reason.TRIAL_FAILED),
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
    assert (label.status, label.reason_codes) == (status, (reason,))


def test_a_fail_to_pass_test_must_fail(task):
    spec = json.loads((task / "tests/spec.json").read_text())
    spec["fail_to_pass"].append("tests/test_money.py::test_no_discount")
    label = controls(write(task, {"tests/spec.json": json.dumps(spec)}))
    assert label.reason_codes == (Reason.WRONG_TESTS_FAIL,)
