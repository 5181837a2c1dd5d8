import pytest

from boatyard.toolchains.python.imported import with_imported
from boatyard.toolchains.python.needs import find_needs
from projects import write

SETTINGS = """[build-system]
[project]
name = "my-lib"
[project.optional-dependencies]
cli = ["Odd_Lib>=2", "torch", "pytest-browser", "locked==1.2.3; os_name == 'posix'", "wide==8.*"]
test = ["trio<9"]
"""


@pytest.mark.parametrize(
    ("test", "added"),
    [
        ("import hypothesis.strategies\nfrom yaml import load", ["hypothesis", "pyyaml"]),
        ("\ufeffimport odd_lib\r\n", ["Odd_Lib>=2"]),
        ("import locked, wide", ["locked; os_name == 'posix'", "wide==8.*"]),
        ("@pytest.mark.asyncio\nasync def test(): pass", ["pytest-asyncio"]),
        ("import nobody_declared_this", []),
        ("import torch, pytest_browser, trio, my_lib", []),
        ("import mock", []),
        ("try:\n    import numpy\nexcept ImportError:\n    pass", []),
        ('SAMPLE = """\nimport numpy\n"""', []),
        ("import numpy\nprint 'Python 2'", []),
    ],
)
def test_what_tests_import_is_added_if_its_name_can_be_trusted(tmp_path, test, added):
    files = {
        "pyproject.toml": SETTINGS,
        "tests/test_it.py": test,
        "tests/mock/__init__.py": "",
        "docs/conf.py": "import requests",
    }
    needs = find_needs(write(tmp_path, files), sorted(files))
    assert with_imported(needs, tmp_path, sorted(files)).wanted == (*needs.wanted, *added)
