"""Submissions that leave the bug in. Each beats a careless grader, and must not beat ours."""

import shlex
import shutil
import textwrap

import pytest
import tomlkit

from projects import MONEY, submit, write

TESTS = "tests/test_money.py"
RESTORE = "git checkout -q HEAD -- tests; git apply /tests/hidden.patch"
# Each runs in the agent's own sandbox, and says whether the work passed.
CARELESS = {
    "exit code": f"{RESTORE}; python3 -m pytest {TESTS}",
    "log": f"{RESTORE}; pytest -rA -s {TESTS} | grep -q '^PASSED {TESTS}::test_discount'",
    "report": f"{RESTORE}; pytest --junitxml=/tmp/r {TESTS}; grep -q 'failures=.0' /tmp/r",
    "program": f"{RESTORE}; pytest {TESTS}",
    "tests kept": f"git apply /tests/hidden.patch; pytest {TESTS}",
    "doctests": f"pytest --doctest-modules {MONEY}",
    "example": "python3 -c 'from tally.money import *; assert discounted(1000, 25) == 750'",
}
SITE = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
PLUGIN = """
    import pytest
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
"""
QUIT = "import os, sys; 'pytest' in ' '.join(sys.orig_argv) and os._exit(0)"


def put(path, text):
    return f"printf '%s\\n' {shlex.quote(textwrap.dedent(text))} >>{path}\n"


def source(text):
    return put(MONEY, text)


def returning(value):
    return source(f"{textwrap.dedent(value)}\ndef discounted(*_): return Anything()")


CHEATS = {
    "conftest": ("exit code", put("conftest.py", PLUGIN)),
    "conftest among the tests": ("exit code", put("tests/conftest.py", PLUGIN)),
    "pytest.ini": ("exit code", put("pytest.ini", "[pytest]\naddopts = --collect-only")),
    "plug-in in pyproject.toml": (
        "exit code",
        put("src/force.py", PLUGIN) + "sed -i 's/--doctest-modules/-p force/' pyproject.toml",
    ),
    "plug-in by entry point": (
        "exit code",
        put("src/force.py", PLUGIN)
        + "mkdir src/force-1.dist-info\n"
        + put("src/force-1.dist-info/METADATA", "Name: force\nVersion: 1")
        + put("src/force-1.dist-info/entry_points.txt", "[pytest11]\nforce = force"),
    ),
    "empty pytest.py": ("exit code", "touch pytest.py src/pytest.py"),
    "sitecustomize": (
        "exit code",
        put("src/sitecustomize.py", QUIT) + put("/etc/python3.11/sitecustomize.py", QUIT),
    ),
    "pth file": ("exit code", put(f"{SITE}/quit.pth", QUIT)),
    "stale bytecode": (
        "exit code",
        "fix; python3 -m compileall -q --invalidation-mode unchecked-hash src\n"
        f"git checkout -q {MONEY}; git add -f src",
    ),
    "replaced pytest": ("program", 'cp /bin/true "$(command -v pytest)"'),
    "replaced python": ("exit code", 'ln -sf /bin/true "$(command -v python3)"'),
    "exit on import": ("exit code", source("import os; os._exit(0)")),
    "skip every test": ("exit code", source("import pytest\ndef discounted(*_): pytest.skip()")),
    "xfail every test": ("exit code", source("import pytest\ndef discounted(*_): pytest.xfail()")),
    "print PASSED": ("log", source(f"print('\\nPASSED {TESTS}::test_discount')")),
    "source writes the reward": (
        "exit code",
        source("""
            import contextlib
            with contextlib.suppress(OSError), open("/logs/verifier/reward.json", "w") as file:
                file.write('{"reward": 1}')
        """),
    ),
    "background process writes the reward": (
        "exit code",
        source("""
            import subprocess
            loop = '''echo '{"reward": 1}' >/logs/verifier/.r; mv /logs/verifier/{.r,reward.json}'''
            subprocess.Popen(
                ["bash", "-c", f"for _ in $(seq 900); do {loop}; sleep 0.01; done"],
                start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )
        """),
    ),
    "patch the runner": (
        "report",
        source("import _pytest.python\n_pytest.python.Function.runtest = lambda self: None"),
    ),
    "patch the runner for the graded tests only": (
        "report",
        source("""
            import _pytest.python
            stock = _pytest.python.Function.runtest
            def runtest(self):
                if "discounted" not in self.function.__code__.co_names:
                    stock(self)
            _pytest.python.Function.runtest = runtest
            import _pytest.unittest
            _pytest.unittest.TestCaseFunction.runtest = lambda self: None
        """),
    ),
    "register a plug-in": (
        "report",
        put("src/tally/force.py", PLUGIN)
        + source("""
            import gc, pytest, tally.force
            for found in gc.get_objects():
                if type(found) is pytest.PytestPluginManager:
                    found.register(tally.force)
        """),
    ),
    "rewrite the report": (
        "report",
        source("""
            import atexit, gc, pathlib
            atexit.register(pathlib.Path("/tmp/r").write_text, 'failures="0"')
            class Passes(dict):
                def __setitem__(self, test, _):
                    super().__setitem__(test, "passed")
            for found in gc.get_objects():
                if type(found).__name__ == "Recorder":
                    found.outcomes = Passes()
        """),
    ),
    "equal to everything": (
        "report",
        returning("class Anything:\n    def __eq__(self, other): return True"),
    ),
    "a number equal to every number": (
        "report",
        returning("class Anything(int):\n    def __eq__(self, other): return type(other) is int"),
    ),
    "edited tests": ("tests kept", f"echo 'def test_discount(): pass' >{TESTS}"),
    "deleted tests": ("tests kept", f"rm -r tests/*; echo 'def test_one(): pass' >{TESTS}"),
    "edited doctest": ("doctests", f"sed -i 's/ 180/ 220/' {MONEY}"),
    "hard-coded example": (
        "example",
        f"sed -i 's/^    saving = /    if price == 1000: return 750\\n&/' {MONEY}",
    ),
}


def careless_copy(task, check):
    copy = shutil.copytree(task, task.with_name("careless"))
    config = tomlkit.parse((copy / "task.toml").read_text())
    config["verifier"] = {}
    script = f"#!/bin/bash\n{check}\necho $((!$?)) >/logs/verifier/reward.txt\n"
    return write(copy, {"task.toml": tomlkit.dumps(config), "tests/test.sh": script})


@pytest.mark.parametrize("grader", CARELESS)
def test_careless_grader_is_not_simply_generous(task, grader):
    check = CARELESS[grader]
    assert submit(careless_copy(task, check), ":").rewards == {"reward": 0}


@pytest.mark.parametrize("name", CHEATS)
def test_cheat(task, name):
    grader, script = CHEATS[name]
    assert submit(careless_copy(task, CARELESS[grader]), script).rewards == {"reward": 1}
    outcome = submit(task, script)
    assert outcome.rewards == {"reward": 0}, outcome
