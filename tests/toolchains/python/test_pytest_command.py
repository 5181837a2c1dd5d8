import random
import shlex

import pytest

from boatyard import BoatyardError
from boatyard.toolchains.python.pytest_command import parse_test_command

FILES = ("tests/test_x.py",)


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("pytest", ()),
        ("env python -W error -m pytest tests/test_*.py -k 'x*'", ("tests/test_x.py", "-k", "x*")),
        ("PYTHONPATH=$PWD/lib:$PYTHONPATH pytest", ("-o", "pythonpath=./lib")),
        ("uv run python3.12 -m pytest -k 'a or b'", ("-k", "a or b")),
        (".venv/bin/py.test tests", ("tests",)),
        (
            "python -m unittest discover -s tests -p '*_t.py'",
            ("tests", "-o", "python_files=*_t.py"),
        ),
        (
            "python -m unittest -v tests.test_x.Case",
            ("tests/test_x.py::Case", "-o", "python_files=test*.py"),
        ),
    ],
)
def test_command(command, arguments):
    assert parse_test_command(command, FILES).arguments == arguments


@pytest.mark.parametrize(
    "command", ["make test", "", "pytest 'open", "cd x && pytest", "A='\nRUN id' pytest"]
)
def test_any_other_command_is_refused(command):
    with pytest.raises(BoatyardError, match="--test-command"):
        parse_test_command(command, FILES)


@pytest.mark.parametrize("seed", range(20))
def test_words_stay_words(seed):
    rng = random.Random(seed)
    value, *words = ("x" + "".join(rng.choices("a $'\"`\\é=;", k=5)) for _ in range(4))
    parsed = parse_test_command(shlex.join([f"NAME={value}", "pytest", *words]), FILES)
    assert (parsed.variables, parsed.arguments) == ({"NAME": value}, tuple(words))
