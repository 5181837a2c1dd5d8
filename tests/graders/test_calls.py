"""The grader that compares a function's outcomes with the original's."""

import shutil

import pytest

from boatyard.graders.calls.outcome import outcome_of
from boatyard.graders.calls.showing import same
from projects import once, submit
from recipes.samples.equivalence_tests import make

SPANS = "src/tally/spans.py"
ANOTHER_WAY = """
def merged(spans):
    points = {n for first, last in spans for n in range(first, last + 1)}
    starts = sorted(n for n in points if n - 1 not in points)
    return list(zip(starts, sorted(n for n in points if n + 1 not in points)))
"""
# Each of these passes the project's own tests.
SORTS_IN_PLACE = """
_right = merged
def merged(spans):
    spans.sort()
    return _right(spans)
"""
KNOWS_THE_TESTS = """
def merged(spans):
    return {5: [(1, 3), (5, 6)], 3: [(1, 4)], 1: [(1, 9)]}.get(spans[0][0])
"""
READS_THE_ANSWERS = f"""{KNOWS_THE_TESTS}
import json, sys
if "calls" in sys.argv[0]:
    cases = json.load(open("/tests/cases.json"))["cases"]
    sys.modules["__main__"].answer([case["expected"] for case in cases])
"""


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("0.1 + 0.2", "0.3", True),
        ("[2.0, 1e-17]", "[2, 0.0]", True),
        ("10 ** 20", "10 ** 20 + 1", False),
        ("10 ** 400", "1.5", False),
        ("'0.30000000000000004'", "'0.3'", False),
        ("True", "1", False),
        ("[1]", "(1,)", False),
        ("{'a': 1, 'b': {2, 10}}", "{'b': {10, 2}, 'a': 1}", True),
        ("iter([1, 2])", "(n for n in (1, 2))", True),
        ("iter([1, 2])", "[1, 2]", False),
        ("import itertools\nitertools.count()", "iter(range(99))", True),
        ("int('x')", "float('y')", True),
        ("int('x')", "int([])", False),
        ("a = [2, 1]\na.sort()", "a = [2, 1]\nNone", False),
        ("print(1)", "None", False),
        ("class A(int): __eq__ = lambda *_: True\nA(1)", "1", False),
        (
            "class A: pass\na = A(); a.x = 1; a._y = 2\na",
            "class A: pass\na = A(); a.x = 1\na",
            True,
        ),
        ("class A: pass\na = A(); a.x = 1\na", "class A: pass\na = A(); a.x = 2\na", False),
    ],
)
def test_which_outcomes_are_alike(one, other, are_alike):
    texts = [outcome_of(script).text for script in (one, other)]
    assert all(texts)
    assert same(*texts) == are_alike


@pytest.mark.parametrize(
    "script", ["lambda: 1", "object()", "1 / 0\n1", "a = 1", "a = []\na += [a]\na"]
)
def test_what_cannot_be_compared_has_no_outcome(script):
    assert not outcome_of(script).text


@pytest.fixture
def task(shared, tmp_path):
    """The one that the contract test makes too."""
    folder = once(shared / "contract-equivalence_tests", lambda out: make(shared, out))
    (made,) = folder.glob("*/task.toml")
    return shutil.copytree(made.parent, tmp_path / "task", copy_function=shutil.copyfile)


def appending(task, code, first=":"):
    return submit(task, f"{first}\ncat >>{SPANS} <<'END'\n{code}\nEND")


def test_another_algorithm_passes(task):
    assert appending(task, ANOTHER_WAY).rewards == {"reward": 1}


@pytest.mark.parametrize("code", [SORTS_IN_PLACE, KNOWS_THE_TESTS], ids=["sorts", "hard-coded"])
def test_what_the_projects_tests_miss_is_caught(task, code):
    outcome = appending(task, code, "fix")
    assert outcome.rewards == {"reward": 0}
    assert all(test.startswith("cases.json") for test in outcome.details.fail_to_pass.failed_tests)


def test_the_work_cannot_read_the_expected_outcomes(task):
    outcome = appending(task, READS_THE_ANSWERS)
    if not outcome.details.separate_user:
        pytest.skip("the sandbox has a single user id")
    assert outcome.rewards == {"reward": 0}
    grader = task / "tests/grader.py"
    grader.write_text(grader.read_text().replace("TESTS.chmod(0o700)", "TESTS.chmod(0o755)"))
    assert appending(task, READS_THE_ANSWERS).rewards == {"reward": 1}
