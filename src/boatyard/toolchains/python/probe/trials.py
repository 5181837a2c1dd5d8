"""Runs collected tests in forks: on the untouched project, or on a mutant."""

from __future__ import annotations

import collections
import inspect
import random
import time
import traceback
from collections.abc import Sequence
from typing import Any

import pytest

from ....graders.pytest_patch.session import Recorder
from . import forks
from .swap import Edit, LiveCode

_REHEARSAL_SECONDS = 30.0
_SLOW_SECONDS = 5.0
_SLOW_PER_FUNCTION, _SLOW_PER_FILE = 2, 8
_QUICK_SECONDS = 0.1
_CHANCY_REPEATS, _CHANCY_CASES = 20, 50
_NOT_RUN = {"outcome": "given_up", "seconds": _REHEARSAL_SECONDS, "chancy": False}
_CHANCY_NAMES = frozenset(
    "random randint choice shuffle urandom secrets uuid4 getpid "  # noqa: SIM905
    "time time_ns monotonic perf_counter now utcnow Thread ThreadPoolExecutor".split()
)


class Trials:
    """A pytest plug-in, to see each failure's exception."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._error: BaseException | None = None
        self._call_seconds = self._set_up_seconds = 0.0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._call_seconds = report.duration
        elif report.when == "setup":
            self._set_up_seconds = report.duration

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo is not None and self._error is None:
            self._error = call.excinfo.value

    def _run(self, items: Sequence[pytest.Item], index: int, last: object = None) -> str:
        """`last` is the part of the tree that the final test does not tear down."""
        item, self._error = items[index], None
        following = items[index + 1] if index + 1 < len(items) else last
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._recorder.outcomes.get(item.nodeid, "skipped")

    def rehearse(self, items: Sequence[pytest.Item]) -> dict[str, Any]:
        """Runs all backwards, the quick ones forwards, and those that use chance many times."""
        first = self._run_all(items[::-1])
        outcomes = {test: {record["outcome"]} for test, record in first.items()}
        quick = [item for item in items if first[item.nodeid]["seconds"] < _QUICK_SECONDS]
        chancy = []
        cases: collections.Counter[str] = collections.Counter()
        for item in (item for item in quick if first[item.nodeid]["chancy"]):
            cases[_function(item)] += 1
            if cases[_function(item)] <= _CHANCY_CASES:
                chancy.append(item)
            else:  # Too many to repeat, and not to be trusted without that.
                outcomes[item.nodeid].add("slow")
        for again in (quick, *[chancy] * _CHANCY_REPEATS):
            for test, record in self._run_all(again).items():
                outcomes[test].add(record["outcome"])
        return {
            "outcomes": {test: sorted(seen) for test, seen in outcomes.items()},
            "first_error": next((r["error"] for r in first.values() if r.get("error")), ""),
            "seconds": {test: record["seconds"] for test, record in first.items()},
            "set_up_seconds": max(record.get("set_up", 0.0) for record in first.values()),
        }

    def _run_all(self, items: Sequence[pytest.Item]) -> dict[str, dict[str, Any]]:
        """A test that hangs or ends the process is `fatal`, and the rest go on in a new fork.

        A function or a file is given up after a few slow or hung tests, which bounds its cost.
        Until some test has finished, those that end the process count too: perhaps all will.
        """
        records: dict[str, dict[str, Any]] = {}
        slow: collections.Counter[str] = collections.Counter()

        def note(item: pytest.Item, record: dict[str, Any]) -> None:
            records[item.nodeid] = record
            slow.update(_groups(item).keys() if record["slow"] else ())

        def is_given_up(item: pytest.Item) -> bool:
            return any(slow[group] >= most for group, most in _groups(item).items())

        def work(channel: forks.Channel) -> None:
            for index, item in enumerate(left):
                if is_given_up(item):
                    return
                channel.allow(_REHEARSAL_SECONDS)
                channel.send(record := self._rehearse(left, index))
                note(item, record)

        left, some_finished = list(items), False
        while left:
            result = forks.run(work, _REHEARSAL_SECONDS)
            some_finished = some_finished or bool(result.records)
            counts = result.ending == "hung" or not some_finished
            ended = {**_NOT_RUN, "outcome": "fatal", "slow": counts}
            for item, record in zip(left, result.records + [ended] * (result.ending != "done")):
                note(item, record)
            left = [item for item in left if item.nodeid not in records and not is_given_up(item)]
        return {item.nodeid: records.get(item.nodeid, _NOT_RUN) for item in items}

    def _rehearse(self, items: Sequence[pytest.Item], index: int) -> dict[str, Any]:
        state, start, self._call_seconds = random.getstate(), time.perf_counter(), 0.0
        outcome = self._run(items, index)
        # Set-up does not count, as whichever test comes first pays for the shared fixtures.
        slow = self._call_seconds > _SLOW_SECONDS
        names = getattr(_code(items[index]), "co_names", ())
        return {
            "outcome": "slow" if slow else outcome,
            "slow": slow,
            "seconds": time.perf_counter() - start,
            "set_up": self._set_up_seconds,
            "chancy": random.getstate() != state or not _CHANCY_NAMES.isdisjoint(names),
            "error": f"{type(self._error).__name__}: {self._error}"[:200] if self._error else "",
        }

    def screen(
        self,
        live: LiveCode,
        edits: Sequence[Edit],
        tests: Sequence[tuple[int, pytest.Item, float]],
        stop_after: int,
    ) -> dict[str, Any]:
        """Each test comes with its number and the time that it is allowed."""
        items = [item for _, item, _ in tests]

        def work(channel: forks.Channel) -> None:
            try:
                for edit in edits:
                    live.apply(edit)
            except ValueError:
                channel.send({"test": -1, "error": "NameError", "entered": True, "line": 0})
                return
            failed = 0
            for index, (number, item, seconds) in enumerate(tests):
                channel.allow(seconds)
                if self._run(items, index, item.session) != "passed":
                    channel.send({"test": number, **self._describe(item, edits)})
                    failed += 1
                    if failed == stop_after or isinstance(self._error, (NameError, MemoryError)):
                        return

        result = forks.run(work, _REHEARSAL_SECONDS)
        return {"ending": result.ending, "failures": result.records}

    def _describe(self, item: pytest.Item, edits: Sequence[Edit]) -> dict[str, Any]:
        frames = list(traceback.walk_tb(self._error.__traceback__ if self._error else None))
        test = _code(item)
        return {
            "error": type(self._error).__name__,
            "line": next((line for frame, line in frames if frame.f_code is test), 0),
            "entered": any(
                frame.f_code.co_name == edit["function"]
                and frame.f_code.co_filename.endswith(f"/{edit['path']}")
                for frame, _ in frames
                for edit in edits
            ),
        }


def _code(item: Any) -> object:
    return getattr(inspect.unwrap(item.function), "__code__", None)


def _groups(item: pytest.Item) -> dict[str, int]:
    """Its file and its function, each with the number of slow tests that it may have."""
    return {item.nodeid.partition("::")[0]: _SLOW_PER_FILE, _function(item): _SLOW_PER_FUNCTION}


def _function(item: pytest.Item) -> str:
    file, _, name = item.nodeid.partition("::")
    return f"{file}::{name.partition('[')[0]}"
