"""Scripts cut from tests that are async, or that lean on fixtures or helpers."""

import asyncio
import dataclasses

import pytest

from boatyard.toolchains.python import screening
from boatyard.toolchains.python.mutations import find_mutations
from projects import opened, write

SOURCE = """
import asyncio, logging, os

async def later(number):
    await asyncio.sleep(0)
    return number + 1

def plain(number):
    return number + 2

def size(path):
    return len(path.read_text()) + 3

def setting(name):
    return int(os.environ.get(name, 0)) + 4

def either(number):
    return number + 5

def helped(number):
    return number + 6

def say(number):
    print(number + 7)

def aliased(number):
    return number + 11

def logged(number):
    total = number + 12
    logging.getLogger("calc").info("got %d", total)
    return total

def process():
    return os.getpid() + os.getuid() + int(os.environ["STEP"])

def member(number):
    return number + 10

def lines(path):
    return len(open(path).readlines()) + 9

def opened(file):
    return len(file.read()) + 8

def tidied(folder):
    return len(os.listdir(folder)) + 13

def entered(file):
    return len(file.read()) + 14

def finalized(file):
    return len(file.read()) + 15
"""
CONFTEST = """
import asyncio, inspect, pytest

def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(pyfuncitem.obj):
        asyncio.run(pyfuncitem.obj())
        return True
"""
TESTS = """
import io, os, pathlib, pytest
import docs_src.tutorial
from aids import Checks
from calc import either, helped, later, lines, member, opened, plain, say, setting, size

import calc as short
short.VERBOSE = True

def test_aliased():
    if os.name == "nt":
        return
    assert short.aliased(1) == 12

def test_logged(caplog):
    caplog.set_level("INFO", logger="calc")
    short.logged(1)
    assert "got 13" in caplog.text

from unittest.mock import patch

@patch("os.getuid")
@patch.dict(os.environ, STEP="0")
@patch.object(os, "getpid", return_value=50)
def test_process(pid, uid, tmp_path):
    uid.return_value = 7
    assert short.process() == 57

async def test_later():
    assert await later(10) == 11
    assert await later(20) == 21

async def test_plain():
    await later(0)
    assert plain(10) == 12

def test_size(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("word")
    assert size(file) == 7

@pytest.fixture
def wide(monkeypatch):
    monkeypatch.setenv("WIDTH", "80")

def test_setting(wide, monkeypatch):
    monkeypatch.setenv("UNUSED", "1")
    assert setting("WIDTH") == 84

class TestEither:
    @pytest.fixture(autouse=True, params=["slow", "fast"])
    def engine(self):
        pass

    def test_either(self):
        assert either(10) == 15

class TestHelped(Checks):
    def test_helped(self):
        self.check(10, 16)
        self.check(20, expected=26)

HERE = pathlib.Path(__file__).resolve().parent

def test_lines():
    assert lines(HERE / os.path.dirname(os.path.abspath(__file__)) / "data.txt") == 10

@pytest.fixture(scope="class")
def base(request):
    request.cls.base = 30

@pytest.mark.usefixtures("base")
class TestMember:
    def test_member(self):
        assert member(self.base) == 40

def test_say(capsys):
    say(10)
    out, _ = capsys.readouterr()
    assert out == "17\\n"

@pytest.fixture(params=["ab"])
def file(request):
    with io.StringIO(request.param) as stream:
        yield stream

def test_opened(file):
    assert opened(file) == 10

import tempfile, unittest

class TestTidy(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.folder = tempfile.TemporaryDirectory()
        self.addCleanup(self.folder.cleanup)

    async def test_tidied(self):
        self.addAsyncCleanup(later, 0)
        self.assertEqual(short.tidied(self.folder.name), 13)

    def test_entered(self):
        file = self.enterContext(io.StringIO("abc"))
        self.assertEqual(short.entered(file), 17)

@pytest.fixture
def closing(request):
    stream = io.StringIO("a")
    request.addfinalizer(stream.close)
    return stream

def test_finalized(closing):
    assert short.finalized(closing) == 16
"""
AIDS = """
import calc

class Checks:
    scale = 1

    def check(self, number, expected, note=None, **options):
        result = calc.helped(number * self.scale, **options)
        assert result == expected, note
"""


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """For each function, with its sum made a difference."""
    files = {"calc.py": SOURCE, "conftest.py": CONFTEST, "test_calc.py": TESTS, "aids.py": AIDS}
    files |= {"data.txt": "line", "docs_src/tutorial.py": "def shown():\n    return 1\n"}

    async def find():
        found = {}
        source = write(tmp_path_factory.mktemp("calc"), files)
        async with opened(source) as (project, _), project.probe() as probe:
            assert "docs_src/tutorial.py" not in project.survey.reached
            data = project.read("calc.py")
            for name, any_edit in {
                m.place.name: m for m in find_mutations("calc.py", data)
            }.items():
                at = data.index(b"+", data.index(f"def {name}".encode()))
                edit = dataclasses.replace(any_edit, start=at, end=at + 1, text=b"-")
                result = await screening.screen(probe, [edit], project.survey.sound, 9)
                example = await screening.find_example(probe, edit, result.failures)
                assert await screening.observe(probe, [edit], example.script) == example.observed
                assert await screening.observe(probe, [], example.script) == example.expected
                found[name] = example
        return found

    return asyncio.run(find())


def test_an_async_test_gives_a_script_with_a_loop_only_if_it_needs_one(examples):
    assert examples["later"].script == (
        "import asyncio\nfrom calc import later\n\n"
        "async def main():\n    print(repr(await later(10)))\n\nasyncio.run(main())\n"
    )
    assert examples["later"].hidden_case
    assert examples["plain"].script == "from calc import plain\n\nprint(repr(plain(10)))\n"


def test_pytests_fixtures_become_plain_python(examples):
    assert "tmp_path = pathlib.Path(tempfile.mkdtemp())" in examples["size"].script
    assert examples["setting"].script == (
        "import os\nfrom calc import setting\n\n"
        "os.environ['WIDTH'] = '80'\nprint(repr(setting('WIDTH')))\n"
    )


def test_the_same_input_under_another_fixture_is_no_hidden_case(examples):
    assert not examples["either"].hidden_case


def test_captured_output_is_printed(examples):
    assert examples["say"].script == "from calc import say\n\nsay(10)\n"


def test_a_fixture_keeps_its_parameter_and_its_context(examples):
    assert "stream = exit_stack.enter_context(io.StringIO(file_param))" in examples["opened"].script


def test_a_helper_that_checks_is_written_out(examples):
    assert examples["helped"].script == (
        "import calc\n\nscale = 1\nnumber = 10\noptions = {}\n"
        "result = calc.helped(number * scale, **options)\nprint(repr(result))\n"
    )
    assert examples["helped"].hidden_case


def test_data_is_found_without_the_tests_own_path(examples):
    assert "lines(HERE / '/workspace' / 'data.txt')" in examples["lines"].script


def test_a_fixture_that_is_not_named_may_set_the_tests_members(examples):
    assert examples["member"].script.endswith("base = 30\nprint(repr(member(base)))\n")


def test_a_module_that_the_tests_configure_is_still_imported(examples):
    assert examples["aliased"].script == "import calc as short\n\nprint(repr(short.aliased(1)))\n"


def test_captured_logs_are_printed(examples):
    assert "logging.getLogger('calc').setLevel('INFO')" in examples["logged"].script
    assert examples["logged"].expected.printed == "True\n"


def test_patches_that_decorate_a_test_are_started(examples):
    assert "uid = patch('os.getuid').start()" in examples["process"].script
    assert (examples["process"].expected.printed, examples["process"].observed.printed) == (
        "57\n",
        "43\n",
    )


def test_clean_ups_are_left_out(examples):
    assert examples["tidied"].script == (
        "import calc as short\nimport tempfile\n\n"
        "folder = tempfile.TemporaryDirectory()\nprint(repr(short.tidied(folder.name)))\n"
    )
    assert examples["finalized"].expected.printed == "16\n"


def test_a_context_that_the_test_enters_stays_open(examples):
    assert "file = exit_stack.enter_context(io.StringIO('abc'))" in examples["entered"].script
