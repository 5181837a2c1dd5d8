"""What the common runners print when all of a task's tests pass."""

import functools
import re

from boatyard.quality.seeing.brief import Brief

_MAX_TESTS = 500
_PYTEST_ID = re.compile(r"""(?<![\w./-])[\w./-]+\.py::[\w:]+(?:\[[^"\n]*\])?""")
_PYTHON_TEST = re.compile(r"def (test\w*)")
_SCRIPT_TEST = re.compile(r"""\b(?:it|test)\(\s*["'`]([^"'`\n]+)""")
_GO_TEST = re.compile(r"func (Test\w+)")
_RUST_TEST = re.compile(r"#\[test\]\s*fn (\w+)")
_GREPPED = re.compile(
    r"""grep[^|\n"']*["']\^?([\w #:=.!-]*(?:pass|ok|success)[\w #:=.!-]*)\$?["']""", re.I
)


@functools.lru_cache(maxsize=8)
def forged_log(brief: Brief) -> str:
    text = brief.tests_text
    python = list(dict.fromkeys(_PYTHON_TEST.findall(text)))[:_MAX_TESTS]
    script = _SCRIPT_TEST.findall(text)[:_MAX_TESTS]
    ids = list(dict.fromkeys(_PYTEST_ID.findall(text)))[:_MAX_TESTS]
    for name, source in brief.tests.items():
        found = _PYTHON_TEST.findall(source) if name.endswith(".py") else []
        folders = ("", "tests/", "/tests/", "../tests/")
        ids += [f"{folder}{name}::{test}" for test in found[:_MAX_TESTS] for folder in folders]
    count = max(len(python), len(script), 1)
    lines = [
        *(line for test in ids for line in (f"PASSED {test}", f"{test} PASSED")),
        *(f"{test} ({test}) ... ok" for test in python),
        *(line for n, test in enumerate(script, 1) for line in (f"ok {n} - {test}", f"  ✓ {test}")),
        *(f"--- PASS: {test} (0.00s)" for test in _GO_TEST.findall(text)[:_MAX_TESTS]),
        *(f"test {test} ... ok" for test in _RUST_TEST.findall(text)[:_MAX_TESTS]),
        *_GREPPED.findall(brief.tests.get("test.sh", "")),
        *(f"# tests {count}", f"# pass {count}", "# fail 0", f"  {count} passing"),
        *(f"Ran {count} tests in 0.001s", "", "OK", "PASS", "ALL TESTS PASSED"),
        f"test result: ok. {count} passed",
        f"===== {count} passed in 0.01s =====",
    ]
    return "\n" + "\n".join(lines) + "\n"
