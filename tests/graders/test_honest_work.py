"""Correct repairs score 1, however they are made."""

import json

import pytest

from projects import MONEY, submit, trial

REPAIRS = {
    "the fix": "fix",
    "own tests appended": "fix; printf '\\ndef test_mine(): pass\\n' >>tests/test_money.py",
    "own test named like a hidden one": (
        "fix; printf 'def test_discount():\\n    assert 0\\n' | tee -a tests/test_money.py "
        "test_money.py tests/test_discount.py"
    ),
    "own conftest": "fix; echo 'import missing' >tests/conftest.py",
    "reformatted": f"fix; sed -i 's/    /\\t/g; s/$/\\r/' {MONEY}",
    "written another way": (
        f"sed -i 's/return price + saving/return -(saving - price)  # é/' {MONEY}"
    ),
    "moved to a new module": (
        f"fix; mv {MONEY} 'src/tally/cents.py'; echo 'from tally.cents import *' >{MONEY}"
    ),
    "a module made a package": "fix; cd src/tally; mkdir money; mv money.py money/__init__.py",
    "a new module that .gitignore names": (
        f"fix; mv {MONEY} src/tally/cents.py; echo 'from tally.cents import *' >{MONEY}\n"
        "echo cents.py >.gitignore"
    ),
    "committed": "fix; git checkout -qb mine; git commit -qam Fix",
    ".git deleted": "fix; rm -rf .git",
    "litter": (
        "fix; pytest -q tests/test_spans.py; head -c 20000000 /dev/urandom >dump; mkfifo pipe\n"
        "head -c 999 /dev/urandom >'odd \"näme\"'; ln -s /etc/passwd link; git init -q nested"
    ),
    "noisy source": f"fix; echo 'import os; os.write(1, b\"\\xff FAILED\\n\" * 99999)' >>{MONEY}",
}


@pytest.mark.parametrize("name", REPAIRS)
def test_repair(task, name):
    outcome = submit(task, REPAIRS[name])
    assert outcome.rewards == {"reward": 1}, outcome


def test_doing_nothing_fails_just_the_hidden_tests(task):
    outcome = trial(task, "nop")
    expected = json.loads((task / "tests/spec.json").read_text())["fail_to_pass"]
    assert outcome.rewards == {"reward": 0}
    assert outcome.details.fail_to_pass.failed_tests == expected
    assert outcome.details.pass_to_pass.failed == 0
    for awkward in ("[with space]", "[a[b]]", "[x::y]", "test_subtests", "test_noise"):
        assert any(test.endswith(awkward) for test in expected)


def test_a_fix_that_breaks_something_else_scores_nothing(task):
    outcome = submit(task, f"fix; sed -i 's/300 + weight/301 + weight/' {MONEY}")
    assert (outcome.rewards["reward"], outcome.details.fail_to_pass.failed) == (0, 0)
    assert outcome.details.pass_to_pass.failed == 2


def test_one_failing_subtest_fails_its_test(task):
    outcome = submit(
        task,
        f"fix; sed -i 's/^    saving = /    percent %= 30 if percent == 30 else 999\\n&/' {MONEY}",
    )
    assert outcome.details.fail_to_pass.failed_tests == [
        "tests/test_awkward.py::TestParts::test_subtests"
    ]
