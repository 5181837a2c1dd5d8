"""Compiled files from a release's wheel, where they cannot be built."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from boatyard.task.errors import BuildError
from boatyard.toolchains.python.image import borrow
from boatyard.toolchains.python.image.pinning import install_failure, wheel_of
from projects import write

WHEEL = {
    "lib/__init__.py": "correct",
    "lib/inner/calc.py": "correct",
    "lib/_fast.so": "compiled",
    "lib.libs/libz.so": "compiled",
    "../bin/lib": "script",
    "lib-1.dist-info/METADATA": "Name: lib\nVersion: 1\n",
}


def run(tmp_path, project):
    record = {"lib-1.dist-info/RECORD": "".join(f"{path},,\n" for path in WHEEL)}
    (tmp_path / "site").mkdir()
    return subprocess.run(
        [sys.executable, borrow.__file__, "lib"],
        cwd=write(tmp_path / "project", project),
        env=os.environ | {"PYTHONPATH": str(write(tmp_path / "site", WHEEL | record))},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("root", [".", "python"])
def test_only_what_the_project_lacks_is_kept(tmp_path, root):
    own = {f"{root}/lib/__init__.py": "own", f"{root}/lib/inner/calc.py": "own"}
    assert run(tmp_path, own | {"docs/lib/__init__.py": ""}).stdout == f"{root}\n"
    place = tmp_path / "project" / root
    assert [(place / path).read_text() for path in list(WHEEL)[:4]] == ["own"] * 2 + [
        "compiled"
    ] * 2
    assert [path.name for path in (tmp_path / "site").iterdir()] == ["lib-1.dist-info"]
    assert (tmp_path / "bin/lib").exists()


def test_a_wheel_of_other_modules_is_refused(tmp_path):
    done = run(tmp_path, {"other.py": ""})
    assert done.returncode == 1 and "none of the project's modules" in done.stderr


@pytest.mark.parametrize(("source", "wheel"), [("pypi:lib", "lib==1"), ("folder:lib", "")])
def test_only_a_release_has_a_wheel_to_lend(source, wheel):
    assert wheel_of(SimpleNamespace(source=source, version="1")) == wheel


def test_a_missing_rust_compiler_is_named():
    error = BuildError("failed", "", log="Rust not found, installing\nConnectError: no route")
    assert "needs a Rust compiler" in install_failure(error).cause
