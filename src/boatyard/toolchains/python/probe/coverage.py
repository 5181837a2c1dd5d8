"""Runs the suite as the grader would, recording which tests reach each statement.

A counter is compiled in before each statement of each function. That costs far less than
tracing, works on any Python, and gives a measure of a test's cost that load does not change.
"""

from __future__ import annotations

import ast
import builtins
import collections
import functools
import inspect
import json
import random
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from ....graders.pytest_patch import loading, protection, runner
from . import patterns

_HITS = "__statement_hits__"
# Seconds that pass where no statement of the project's is counted, by Python's audit event.
_WAITS = {"subprocess.Popen": 0.1, "os.system": 0.1, "socket.connect": 0.02}
_PROPERTY_TEST_SECONDS = 0.25
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Counts(threading.local):
    """`hits` is where the running thread's statements are counted."""

    def __init__(self, usual: dict[int, int]) -> None:
        self.hits = vars(threading.current_thread()).get(_HITS, usual)


class Coverage:
    """A thread that a test starts counts for that test alone, however long it runs on."""

    def __init__(self, workspace: str, protected: list[str]) -> None:
        self._workspace, self._protected = workspace, protected
        self._statements: dict[tuple[str, int], int] = {}
        self._hits: dict[int, int] = collections.defaultdict(int)
        self._at_import: set[int] = set()
        self._in_fixture: dict[str, set[int]] = collections.defaultdict(set)
        self._reached_by: dict[int, bytearray] = {}
        self._tests: list[dict[str, Any]] = []
        self._waited = 0.0
        sys.addaudithook(self._audit)
        self._counts = _Counts(self._hits)
        self._of_new_threads: dict[int, int] = self._hits
        setattr(builtins, _HITS, self._counts)
        stock = threading.Thread.start

        def start(thread: threading.Thread) -> None:
            own = self._counts.hits
            vars(thread)[_HITS] = self._of_new_threads if own is self._hits else own
            stock(thread)

        threading.Thread.start = start  # type: ignore[method-assign, assignment]
        # A partial, like the built-in and unlike a function, does not bind when put in a class.
        time.sleep = functools.partial(self._sleep, time.sleep)

    def _sleep(self, sleep: Any, seconds: float) -> None:
        self._wait(seconds)
        sleep(seconds)

    def _wait(self, seconds: float) -> None:
        if self._counts.hits is self._hits or self._counts.hits is self._of_new_threads:
            self._waited += seconds

    def _audit(self, event: str, _: object) -> None:
        if event in _WAITS:
            self._wait(_WAITS[event])

    def transform_for(self, path: str) -> loading.Transform | None:
        if protection.is_protected(path, self._protected):
            return None
        return functools.partial(self._instrument, path, False)

    def _instrument(self, path: str, in_function: bool, node: ast.AST) -> None:
        in_function = isinstance(node, _FUNCTIONS) or in_function
        documented = isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and ast.get_docstring(node)
        for block in loading.blocks(node):
            counted = []
            for statement in block:
                self._instrument(path, in_function, statement)
                if in_function and not (documented and statement is block[0]):
                    counted.append(self._counter(path, statement))
                counted.append(statement)
            block[:] = counted

    def _counter(self, path: str, statement: ast.stmt) -> ast.stmt:
        number = self._statements.setdefault((path, statement.lineno), len(self._statements))
        at: dict[str, Any] = {"lineno": statement.lineno, "col_offset": statement.col_offset}
        hits = ast.Attribute(ast.Name(_HITS, ast.Load(), **at), "hits", ast.Load(), **at)
        slot = ast.Subscript(hits, ast.Constant(number, **at), ast.Store(), **at)
        return ast.AugAssign(slot, ast.Add(), ast.Constant(1, **at), **at)

    def plugin(self) -> object:
        import pytest

        outer = self

        class Hooks:
            @pytest.hookimpl(hookwrapper=True)
            def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
                yield from outer._around_test(item)

            @pytest.hookimpl(hookwrapper=True)
            def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
                yield from outer._around_fixture(fixturedef)

        return Hooks()

    def _around_fixture(self, fixture: Any) -> Iterator[None]:
        """A shared fixture runs once, but what it reaches matters to every test that uses it."""
        if fixture.scope == "function":
            yield
            return
        before, tests_own = dict(self._hits), self._of_new_threads
        self._of_new_threads = self._hits  # A server that it starts works for every test.
        yield
        self._of_new_threads = tests_own
        hit = (n for n, count in dict(self._hits).items() if count != before.get(n))
        self._in_fixture[fixture.argname].update(hit)

    def _around_test(self, item: Any) -> Iterator[None]:
        if not self._tests:
            self._at_import.update(self._hits)
        self._hits.clear()
        self._waited = _PROPERTY_TEST_SECONDS * hasattr(item.function, "is_hypothesis_test")
        self._of_new_threads = collections.defaultdict[int, int](int)
        random.seed(item.nodeid)
        yield
        hits, index = collections.Counter(dict(self._hits)), len(self._tests)
        hits.update(dict(self._of_new_threads))
        shared = (self._in_fixture.get(name, ()) for name in item.fixturenames)
        for number in set(hits).union(*shared):
            if number not in self._reached_by:
                self._reached_by[number] = bytearray(len(item.session.items) // 8 + 1)
            self._reached_by[number][index // 8] |= 1 << index % 8
        code = getattr(inspect.unwrap(item.function), "__code__", None)
        self._tests.append(
            {
                "id": item.nodeid,
                "file": self._relative(getattr(code, "co_filename", "")),
                "line": getattr(code, "co_firstlineno", 0),
                "steps": sum(hits.values()),
                "waited": self._waited,
            }
        )

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self._workspace}/")

    def report(self) -> dict[str, Any]:
        reached: dict[str, dict[int, str]] = collections.defaultdict(dict)
        at_import: dict[str, list[int]] = collections.defaultdict(list)
        for (path, line), number in self._statements.items():
            mask = self._reached_by.get(number, b"")
            reached[path][line] = format(int.from_bytes(mask, "little"), "x")
            if number in self._at_import:
                at_import[path].append(line)
        files = {
            name: inspect.getattr_static(module, "__file__", None)
            for name, module in list(sys.modules.items())
        }
        modules = {name: self._relative(f) for name, f in files.items() if isinstance(f, str)}
        return {
            "tests": self._tests,
            "reached": reached,
            "at_import": at_import,
            "modules": modules,
            "patterns": patterns.compiled(),
        }


def main() -> None:
    request = json.load(sys.stdin)
    coverage = Coverage(request["workspace"], request["protected"])
    loading.install(request["workspace"], coverage.transform_for)
    results = runner.run_watched(request, lambda: [coverage.plugin()])
    runner.answer({**results, **coverage.report()})


if __name__ == "__main__":
    main()
