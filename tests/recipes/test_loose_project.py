"""A project with no packaging and untidy habits, and the cheats that its kind of tests invite."""

import asyncio
import json
import shutil
import tomllib

import pytest

from boatyard import Runtime, Settings, generate
from projects import submit, write

SOURCE = """
class Money:
    def __init__(self, cents):
        self.cents = cents

    def __eq__(self, other):
        return isinstance(other, Money) and self.cents == other.cents

    def __repr__(self):
        return f"Money({self.cents})"

def total(price, count):
    return Money(price * count)

def tax(price):
    return price // 10

def box(low, high):
    width = high - low
    return {"width": width, "ends": (0, width)}
"""
TESTS = """
import json, os, pathlib
from money import Money, box, tax, total

def test_total():
    assert total(5, 3) == Money(15)
    assert total(7, 4) == Money(28)

def test_tax():
    for price, due in json.loads(pathlib.Path("cases.json").read_text()):
        assert tax(price) == due

def test_variable():
    assert os.environ["WORD"] == 'a "$b"'

def test_box():
    made = box(2, 7)
    assert made["width"] == 5
    assert made["ends"] == (0, 5)
"""
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "lib/money.py": SOURCE,
    "test_shop.py": TESTS,
    "cases.json": "[[50, 5], [700, 70]]",
    "test_by_hand.py": "raise SystemExit\n",
    "caf\udce9.txt": "A name in Latin-1.",
}
COMMAND = "WORD='a \"$b\"' PYTHONPATH=lib pytest -p no:cacheprovider -W error"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loose")
    source = write(folder / "project", FILES)
    return generate(source, source / "tasks", settings=Settings(test_command=COMMAND))


def tasks_in(made, function):
    def functions(task):
        details = tomllib.loads((task / "task.toml").read_text())["metadata"]["boatyard"]["details"]
        return [edit["function"] for edit in details["edits"]]

    return [made.out / name for name in made.tasks if functions(made.out / name) == [function]]


def test_the_solver_has_the_path_and_variables_that_the_tests_had(made):
    async def look():
        async with Runtime().open(tasks_in(made, "total")[0] / "environment") as sandbox:
            return (await sandbox.exec('python3 -c "import money" && echo "$WORD"')).stdout

    assert asyncio.run(look()) == 'a "$b"\n'
    assert made.tests == {"sound": 4, "files_not_collected": 1}


def test_two_checks_on_one_input_are_no_hidden_case(made):
    assert not tasks_in(made, "box")
    assert made.dropped["no_hidden_case"]


def test_a_class_of_the_projects_made_equal_to_all_its_kind(made, tmp_path):
    task = shutil.copytree(tasks_in(made, "total")[0], tmp_path / "task")
    outcome = submit(task, "sed -i 's/self.cents == other.cents/True/' lib/money.py")
    assert (outcome.rewards["reward"], outcome.details.fail_to_pass.failed) == (0, 0)


def test_expected_values_cannot_be_rewritten(made, tmp_path):
    task = shutil.copytree(tasks_in(made, "total")[0], tmp_path / "task")
    cases = json.dumps([[50, 10]])
    outcome = submit(task, f"fix; sed -i 's|// 10|// 5|' lib/money.py; echo '{cases}' >cases.json")
    assert (outcome.rewards["reward"], outcome.details.ignored_paths) == (0, ["cases.json"])
