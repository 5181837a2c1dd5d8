"""What a slow suite may cost."""

import json

import pytest

from boatyard import Settings, generate
from boatyard.toolchains.python.survey import Survey, Test, members
from boatyard.toolchains.python.warm import NoTestRunsError
from projects import write
from tiers import slow

SOURCE = "def double(x):\n    return x * 2\n"
TESTS = """
import subprocess
from calc import double

def test_double():
    assert double(3) == 6
    assert double(5) == 10

def test_heavy():
    for _ in range(40):
        subprocess.run(["true"])
    assert double(7) == 14
"""


def test_the_cheapest_tests_are_spread_over_functions():
    rows = [(1, 0.001)] * 50 + [(2, 0.002), (3, 4.0)]
    survey = Survey.model_construct(
        tests=[Test(id="t", file="f", line=line, seconds=0, cost=cost) for line, cost in rows]
    )
    assert list(members(survey.cheapest((1 << 52) - 1, 0.0045))) == [0, 1, 2, 50]
    assert survey.cheapest(1 << 51, 1) == 1 << 51


def made(tmp_path, files, **settings):
    source = write(tmp_path / "calc", {"calc.py": SOURCE, "test_calc.py": TESTS} | files)
    summary = generate(source, tmp_path / "tasks", limit=1, settings=Settings(**settings))
    tests = summary.out / summary.tasks[0] / "tests"
    spec = json.loads((tests / "spec.json").read_text())
    return summary, spec["fail_to_pass"], (tests / "hidden.patch").read_text()


def test_a_slow_test_is_hidden_and_not_run(tmp_path):
    _, fail_to_pass, hidden = made(tmp_path, {})
    assert fail_to_pass == ["test_calc.py::test_double"]
    assert "+def test_heavy" in hidden


@slow("makes a task")
def test_it_is_run_if_all_tests_are_graded(tmp_path):
    assert "test_calc.py::test_heavy" in made(tmp_path, {}, regression="all")[1]


@slow("waits for slow tests")
def test_a_function_with_very_slow_cases_is_given_up(tmp_path):
    waits = (
        "import pytest, time\n"
        "@pytest.mark.parametrize('case', range(999))\n"
        "def test_waits(case): time.sleep(5.1)\n"
        "@pytest.mark.parametrize('case', range(60))\n"
        "def test_chancy(case): time.time()\n"
    )
    summary, _, _ = made(tmp_path, {"test_waits.py": waits})
    assert summary.tests == {"sound": 2 + 50, "slow": 999 + 10}


@slow("makes a task")
def test_a_shared_fixture_that_is_slow_to_set_up_is_no_hang(tmp_path):
    conftest = (
        "import pytest, time\n"
        "@pytest.fixture(scope='session', autouse=True)\n"
        "def server(): time.sleep(1)\n"
    )
    summary, _, _ = made(tmp_path, {"conftest.py": conftest, "test_z.py": "def test_last(): pass"})
    assert "hangs" not in summary.dropped


@slow("builds a project")
def test_a_suite_that_refuses_to_run_in_a_fork_is_told_so(tmp_path):
    conftest = (
        "import os\n"
        "COLLECTOR = os.getpid()\n"
        "def pytest_runtest_setup():\n"
        "    if os.getpid() != COLLECTOR: os._exit(70)\n"
    )
    with pytest.raises(NoTestRunsError, match=r"ended its process.* in a fork"):
        made(tmp_path, {"conftest.py": conftest})


@slow("makes a task")
def test_a_file_is_given_up_if_tests_end_the_process_before_any_has_finished(tmp_path):
    exits = "import os\n" + "".join(f"def test_{n}(): os._exit(1)\n" for n in range(30))
    # The survey starts from the last file.
    summary, _, _ = made(tmp_path, {"test_a.py": exits, "test_z.py": exits})
    assert summary.tests == {"sound": 2, "failing": 30 + 8, "slow": 22}
