"""One pytest run, with the project's own settings and structured results."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from .failures import MAX_CHARACTERS

# Settings that would stop early, use chance, retry, leave the process, or run the work's doctests.
_OVERRIDES = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "doctestmodules": False,
    "numprocesses": 0,
    "dist": "no",
    "forked": False,
    "reruns": 0,
    "randomly_reorganize": False,
    "randomly_seed": 0,
    "hypothesis_seed": "0",
    "random_order_enabled": False,
    "xmlpath": None,
    "usepdb": False,
}
_WORST_FIRST = ("failed", "skipped", "passed")


def run(
    workspace: str, arguments: Sequence[str], plugins: Sequence[object], *, explain: bool = False
) -> None:
    fixed = [f"--rootdir={workspace}", "--tb=short", "--color=no"]
    fixed += ["--assert=rewrite", "--verbosity=2"] if explain else ["--assert=plain", "-q"]
    # Importing and collecting make much that lives on, which the collector would only rescan.
    gc.disable()
    pytest.main([*arguments, *fixed], list(plugins))


class Recorder:
    """Runs the given tests, else those files' tests, else all, and records each one's outcome."""

    def __init__(self, tests: Sequence[str] | None, files: Sequence[str] | None = None) -> None:
        self._tests, self._files = tests, files
        if files is None and tests is not None:
            self._files = [test.partition("::")[0] for test in tests]
        self.outcomes: dict[str, str] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        early_config.known_args_namespace.cov_source = []
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        vars(config.option).update(_OVERRIDES)
        if self._tests is not None:
            vars(config.option).update(keyword="", markexpr="")
        if self._files is not None:
            config.option.pyargs = False
            config.args = sorted(set(self._files))
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        wanted = None if self._tests is None else set(self._tests)
        items[:] = [
            item
            for item in items
            if isinstance(item, pytest.Function)
            and (wanted is None or not wanted.isdisjoint((item.nodeid, _bare(item.nodeid))))
        ]

    def pytest_collection_finish(self) -> None:
        gc.freeze()
        gc.enable()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        # Formatting a traceback takes longer than most tests do.
        item.repr_failure = item._repr_failure_py = _briefly

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A test passes only if its set-up, call, subtests and teardown all do."""
        outcome = "skipped" if hasattr(report, "wasxfail") else report.outcome
        if outcome != "passed" or report.when == "call":
            both = (self.outcomes.get(report.nodeid), outcome)
            self.outcomes[report.nodeid] = next((o for o in _WORST_FIRST if o in both), "failed")


def _bare(test: str) -> str:
    return test.partition("[")[0]


def _briefly(excinfo: pytest.ExceptionInfo[BaseException], **_: object) -> str:
    if excinfo.typename == "FixtureLookupError":
        return f"fixture {vars(excinfo.value).get('argname')!r} not found"
    return excinfo.exconly()[:MAX_CHARACTERS]
