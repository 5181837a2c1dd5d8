import asyncio

import pytest

from boatyard.toolchains.python.drift import older_versions
from projects import opened, write
from tiers import slow

PRIVATE = "AttributeError: module '_pytest.monkeypatch' has no attribute 'notset'"


def lock(*packages):
    return "".join(f'[[package]]\nname = "{n}"\nversion = "{v}"\n' for n, v in packages)


@pytest.mark.parametrize(
    ("files", "error", "older"),
    [
        ({}, PRIVATE, ("pytest<9",)),
        ({}, "pytest found no tests that it can load: No module named 'x'", ()),
        ({"uv.lock": "not TOML"}, PRIVATE, ("pytest<9",)),
        (
            {"poetry.lock": lock(("A_b", "1.0"), ("lib", "2"), ("c", "1"), ("c", "2"))},
            "",
            ("a-b<=1.0", "c<=2"),
        ),
        ({"pdm.lock": lock(("a", "1\\n--index-url x"))}, "", ()),
    ],
)
def test_older_versions(tmp_path, files, error, older):
    assert older_versions(write(tmp_path, files), "lib", ["pytest==9.1.0"], error) == older


@slow("installs twice")
def test_a_project_whose_tests_need_its_lock_gets_it(tmp_path):
    files = {
        "calc.py": "def double(x):\n    return x * 2\n",
        "test_calc.py": "import calc, pytest\nassert pytest.__version__ == '8.3.4'\n"
        "def test(): calc.double(1)",
        "uv.lock": lock(("pytest", "8.3.4")),
    }

    async def pins():
        async with opened(write(tmp_path, files)) as (project, context):
            return project.pins.packages, context.memory["pins"]

    packages, remembered = asyncio.run(pins())
    assert "pytest==8.3.4" in packages and "pytest==8.3.4" in remembered
