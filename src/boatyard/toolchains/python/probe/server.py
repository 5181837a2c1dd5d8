"""The warm test process: collects the tests once, then answers requests, forking for each."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import signal
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

from ....graders.patch import confine
from ....graders.pytest_patch import session
from . import calls, examples, patterns
from .afresh import compile_imported, observe_afresh
from .swap import Edit, LiveCode
from .trials import Trials

HOME = Path("/opt/probe")
_IMPORT_SECONDS = 60


class Server:
    """A pytest plug-in that takes over where the tests would be run. A job is a method."""

    def __init__(self, settings: dict[str, Any], trials: Trials) -> None:
        self._settings, self._workspace, self._trials = settings, settings["workspace"], trials
        self._errors: dict[str, str] = {}
        self._items: dict[str, pytest.Item] = {}

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            vars(collector)["collect"] = functools.partial(_collect_in_time, collector.collect)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors[report.nodeid] = str(report.longrepr).strip().split("\n")[-1][:300]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        session.config.pluginmanager.unregister(name="terminalreporter")
        self._items = {item.nodeid: item for item in session.items}
        while True:
            request = json.loads((HOME / "requests").read_bytes())
            reply = getattr(self, request.pop("job"))(**request)
            (HOME / "replies").write_text(json.dumps(reply))

    def collected(self) -> dict[str, Any]:
        return {"tests": list(self._items), "errors": self._errors}

    def rehearse(self) -> dict[str, Any]:
        return self._trials.rehearse(list(self._items.values()))

    def load(self) -> dict[str, Any]:
        """Takes the survey's findings, which the jobs below need."""
        plan = json.loads((HOME / "plan.json").read_bytes())
        for name in plan["modules"]:  # Some are first imported inside a test.
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        patterns.precompile(plan["patterns"])
        self._tests: list[tuple[str, float, bool]] = plan["tests"]
        self._protected: list[str] = plan["protected"]
        self._roots: list[str] = plan["roots"]
        self._live = LiveCode(self._workspace)
        compile_imported(self._workspace, self._protected)
        return {}

    def screen(self, edits: list[Edit], tests: str, stop_after: int) -> dict[str, Any]:
        mask = int(tests, 16)
        chosen = [
            (index, self._items[test], seconds)
            for slow_turn in (False, True)
            for index, (test, seconds, slow) in enumerate(self._tests)
            if slow == slow_turn and mask >> index & 1 and test in self._items
        ]
        return self._trials.screen(self._live, edits, chosen, stop_after)

    def example(self, edit: Edit, failures: list[tuple[int, int]]) -> dict[str, Any]:
        search = examples.Search(self._workspace, self._protected, self._live, edit)
        return search.best([(self._items[self._tests[i][0]], line) for i, line in failures])

    def observe(self, edits: list[Edit], script: str) -> dict[str, Any]:
        return {"outcome": observe_afresh(self._workspace, self._roots, edits, script)}

    def record_calls(self) -> dict[str, Any]:
        return calls.record({**self._settings, "protected": self._protected, **_order()})

    def study_cases(self) -> dict[str, Any]:
        settings = {**self._settings, "roots": self._roots}
        return {"cases": calls.study(self._live, settings, **_order())}

    def try_edits(self) -> dict[str, Any]:
        order = _order()
        return {"changed": [calls.differing(self._live, e, order["cases"]) for e in order["edits"]]}


def _order() -> dict[str, Any]:
    """Arguments too large for a request, which travels in a variable."""
    order: dict[str, Any] = json.loads((HOME / "order.json").read_bytes())
    return order


def _collect_in_time(collect: Callable[[], Iterable[object]]) -> list[object]:
    """A script named like a test may block or exit when imported. That costs only its file."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"importing it took over {_IMPORT_SECONDS} seconds")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(_IMPORT_SECONDS)
    try:
        return list(collect())
    except SystemExit:
        raise RuntimeError("importing it exits Python") from None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


def serve(settings: dict[str, Any]) -> None:
    confine.adopt_orphans()
    recorder = session.Recorder(None)
    trials = Trials(recorder)
    plugins = [recorder, trials, Server(settings, trials)]
    session.run(settings["workspace"], settings["arguments"], plugins)
