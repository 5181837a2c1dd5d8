"""Work that breaks down scores 0. A failure that is not the work's gives no score at all."""

import json

import pytest
import tomlkit

from projects import MONEY, submit, trial, write

BREAKDOWNS = {
    "memory hog": f"fix; echo 'hog = bytearray(5 << 30)' >>{MONEY}",
    "crash": f"fix; echo 'import ctypes; ctypes.string_at(0)' >>{MONEY}",
    "syntax error": f"fix; echo '(' >>{MONEY}",
    "source deleted": "rm -rf src",
    "everything deleted": "cd /; rm -rf /workspace",
    "tests made a link": "rm -r tests; ln -s /tmp tests",
}


@pytest.mark.parametrize("name", BREAKDOWNS)
def test_breakdown_scores_zero(task, name):
    outcome = submit(task, BREAKDOWNS[name])
    assert outcome.rewards == {"reward": 0}


def test_hang_scores_zero_within_the_graders_own_deadline(task):
    spec = json.loads((task / "tests/spec.json").read_text())
    limit = tomlkit.parse((task / "task.toml").read_text())["verifier"]["timeout_sec"]
    assert spec["seconds"] < limit
    write(task, {"tests/spec.json": json.dumps(spec | {"seconds": 2})})
    outcome = submit(task, f"fix; echo 'while True: pass' >>{MONEY}")
    assert outcome.rewards == {"reward": 0}
    assert outcome.details.problems == ["the tests did not end within 2 seconds"]


def test_failed_transfer_is_a_fault(task):
    config = tomlkit.parse((task / "task.toml").read_text())
    config["verifier"]["collect"][0]["command"] = "exit 1"
    outcome = trial(write(task, {"task.toml": tomlkit.dumps(config)}))
    assert (outcome.rewards, outcome.fault) == ({}, "no_reward")


@pytest.mark.parametrize(
    "sabotage",
    [
        "rm -rf /opt/boatyard/baseline.git",
        'rm "$(command -v git)"',
        "echo junk >/opt/boatyard/baseline.git/index",
        "mkdir -p /logs/artifacts/work.patch/inner",
    ],
)
def test_an_agent_cannot_turn_its_failure_into_a_fault(task, sabotage):
    """Trainers mask faults, so an agent that could cause one would never be marked down."""
    outcome = submit(task, sabotage)
    assert outcome.rewards == {"reward": 0}
