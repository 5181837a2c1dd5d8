"""Finds a short script that shows a bug, by cutting down the tests that it breaks."""

from __future__ import annotations

import ast
import contextlib
import functools
import itertools
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Optional

from ....graders.pytest_patch.protection import is_protected
from . import forks, observe
from .checks import as_check
from .definitions import CannotCutError, names_read, source_of
from .flatten import FlatTest
from .scripts import Script, shorten
from .swap import Edit, LiveCode

Outcome = Optional[dict[str, str]]

_MAX_TESTS = 4
_MAX_CHECKS = 12
_MAX_LATER = 3
_MAX_LINES = 32
_MAX_SCRIPT = 1800
_MAX_OUTPUT = 700
_SECONDS = 0.5
_TEST_MACHINERY = re.compile(r"\b(assert\w*|pytest|unittest\.(?!mock)|conftest)|^from \.", re.M)
_CHANGEABLE = re.compile(r"0x[0-9a-fA-F]{6,}|/tmp/|\b\d{14,15}\b")


@dataclass(frozen=True)
class Symptom:
    script: Script
    observed: dict[str, str]
    expected: dict[str, str]


@dataclass(frozen=True)
class Versions:
    """Each runs a script: on the correct code, or on the broken."""

    correct: Callable[[str], Outcome]
    broken: Callable[[str], Outcome]

    def shortest(self, symptom: Symptom) -> Script:
        def shows(script: Script) -> bool:
            text = script.text()
            return self.correct(text) == symptom.expected and self.broken(text) == symptom.observed

        return shorten(symptom.script, shows)


class Search:
    def __init__(self, workspace: str, protected: list[str], live: LiveCode, edit: Edit) -> None:
        self._workspace, self._protected, self._live, self._edit = workspace, protected, live, edit

    def best(self, failures: Sequence[tuple[Any, int]]) -> dict[str, Any]:
        """Each failure is a test and the line at which it failed. Prefers wrong values."""
        failing = [item for item, _ in failures]
        shortest = sorted(failures, key=lambda failure: _length(*failure))[:_MAX_TESTS]
        for may_copy in (None, self._may_copy):  # Helpers make a longer script, so they come last.
            flawed = []
            for item, line in shortest:
                # A test can be any Python at all. One that cannot be cut must not end the run.
                with contextlib.suppress(Exception):
                    test = FlatTest(item, self._is_test_module, may_copy)
                    with self._both_versions(apart=test.patches) as versions:
                        example = self._cut(test, item, line, failing, versions)
                    if any(self._drawbacks(example)):
                        flawed.append(example)
                    elif self._stands_alone(example):
                        return {"example": example}
            for example in filter(self._stands_alone, sorted(flawed, key=self._drawbacks)):
                return {"example": example}
        return {"example": None}

    def _stands_alone(self, example: dict[str, Any]) -> bool:
        """Scripts share a fork, so this one may lean on what an earlier one left there."""
        with contextlib.suppress(Exception), self._both_versions() as versions:
            outcomes = versions.correct(example["script"]), versions.broken(example["script"])
            return outcomes == (example["expected"], example["observed"])
        return False

    @contextlib.contextmanager
    def _both_versions(self, apart: bool = False) -> Iterator[Versions]:
        """`apart` gives each script a fork of its own, which is slower."""
        apply = functools.partial(self._live.apply, self._edit)
        if apart:
            yield Versions(
                functools.partial(_alone, lambda: None), functools.partial(_alone, apply)
            )
            return
        with (
            forks.conversation(lambda: None, observe.observe, _SECONDS) as correct,
            forks.conversation(apply, observe.observe, _SECONDS) as broken,
        ):
            yield Versions(correct, broken)

    def _drawbacks(self, example: dict[str, Any]) -> tuple[bool, bool, bool]:
        crashes = bool(example["observed"]["raised"] and not example["expected"]["raised"])
        named = _has_word(example["script"], self._edit["function"])
        return not example["hidden_case"], crashes, named

    def _cut(
        self, test: FlatTest, item: Any, line: int, failing: Sequence[Any], versions: Versions
    ) -> dict[str, Any]:
        symptoms = _symptoms(test, line, versions)
        first = next(symptoms, None)
        if first is None:
            raise CannotCutError
        script = versions.shortest(first)
        text = script.text()
        if not self._presentable(text, first, test.name):
            raise CannotCutError
        hidden_case = any(_has_other_input(other, item, test, script) for other in failing) or any(
            _is_other_case(script, _inputs(versions.shortest(later)))
            for later in itertools.islice(symptoms, _MAX_LATER)
        )
        outcomes = {"observed": first.observed, "expected": first.expected}
        return {"script": text, "hidden_case": hidden_case, **outcomes}

    def _presentable(self, text: str, symptom: Symptom, test: str) -> bool:
        function, raised = self._edit["function"], symptom.observed["raised"]
        shown = "\n".join([text, *symptom.observed.values(), *symptom.expected.values()])
        private = function.startswith("_") and not function.endswith("__")
        imported = re.findall(r"^\s*(?:from|import) ([\w.]+)", text, re.M)
        return not (
            text.count("\n") > _MAX_LINES
            or len(text) > _MAX_SCRIPT
            or _TEST_MACHINERY.search(text)
            or any(self._is_test_module(sys.modules.get(name)) for name in imported)
            or _has_word(shown, test)
            or _has_word(shown if private else raised, function)
            or Path(self._edit["path"]).name in shown
        )

    def _may_copy(self, module: ModuleType | None) -> bool:
        """A project may ship its tests' helpers. The edited file's would show its correct code."""
        file = getattr(module, "__file__", None) or ""
        is_own = file.startswith(f"{self._workspace}/")
        return is_own and file != f"{self._workspace}/{self._edit['path']}"

    def _is_test_module(self, module: ModuleType | None) -> bool:
        file = getattr(module, "__file__", None) or ""
        relative = file.removeprefix(f"{self._workspace}/")
        return relative != file and is_protected(relative, self._protected)


def _alone(prepare: Callable[[], None], script: str) -> Outcome:
    with forks.conversation(prepare, observe.observe, _SECONDS) as ask:
        return ask(script)


def _symptoms(test: FlatTest, line: int, versions: Versions) -> Iterator[Symptom]:
    """One for each check that the bug upsets, from the one where the test failed."""
    checks = [as_check(statement) for statement in test.body]
    reached = sum((statement.end_lineno or 0) < line for statement in test.body)
    # A check on a caught exception is best shown by the code that raised it.
    raising = [i for i, check in enumerate(checks[:reached]) if check.raises]
    caught = {n for i in raising for n in _names_bound_by_with(test.body[i])}
    if raising and not caught.isdisjoint(names_read(test.body[reached : reached + 1])):
        reached = raising[-1]
    caught = {name for statement in test.body for name in _names_bound_by_with(statement)}
    captured = _names_of_output(test.body)
    caught |= captured

    later = [index for index in range(reached, len(checks)) if checks[index].views]
    for index in later[:_MAX_CHECKS]:
        effects = [
            statement
            for check in checks[:index]
            for statement in check.effect
            if caught.isdisjoint(names_read([statement]))
        ]
        # What a test captures, a script just prints.
        is_printed = not captured.isdisjoint(names_read([test.body[index]]))
        for view in [[]] if is_printed else checks[index].views[:6]:
            steps = [*test.setup, *effects]
            script = Script(test.imports, steps, view, test.is_async).without_unused()
            expected = _steady(versions.correct(script.text()), script)
            if not expected or (expected["raised"] and not checks[index].raises):
                continue
            observed = _steady(versions.broken(script.text()), script)
            if observed and observed != expected:
                yield Symptom(script, observed, expected)
                break


def _steady(outcome: Outcome, script: Script) -> Outcome:
    """The outcome, if it is short and holds no address and not today's date."""
    if outcome is None:
        return None
    text, year = outcome["printed"] + outcome["raised"], time.strftime("%Y")
    dated = _has_word(text, year) and year not in script.text()
    short = len(text) <= _MAX_OUTPUT and text.count("\n") <= _MAX_LINES // 2
    return outcome if short and not dated and not _CHANGEABLE.search(text) else None


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def _length(item: Any, line: int) -> int:
    code = getattr(item.function, "__code__", None)
    return abs(line - code.co_firstlineno) if code and line else 1000


def _names_bound_by_with(statement: ast.stmt) -> list[str]:
    """`with pytest.raises(...) as caught` binds a name that a script has no way to bind."""
    if not isinstance(statement, ast.With) or not re.search(
        r"aises|[wW]arns", ast.unparse(statement.items[0].context_expr)
    ):
        return []
    return [i.optional_vars.id for i in statement.items if isinstance(i.optional_vars, ast.Name)]


def _names_of_output(statements: Sequence[ast.stmt]) -> set[str]:
    """pytest's fixtures that capture output, and the variables made from them."""
    names = {"capsys", "capfd"}
    for statement in statements:
        if isinstance(statement, ast.Assign) and not names.isdisjoint(names_read([statement])):
            nodes = (node for target in statement.targets for node in ast.walk(target))
            names.update(node.id for node in nodes if isinstance(node, ast.Name))
    return names


def _has_other_input(other: Any, shown: Any, test: FlatTest, script: Script) -> bool:
    """Whether another failing test is not the case that the script shows."""
    if other is shown:
        return False
    parameters = [getattr(getattr(i, "callspec", None), "params", {}) for i in (other, shown)]
    same_function = getattr(other.function, "__code__", 0) is getattr(shown.function, "__code__", 1)
    if same_function:
        # Another event loop is not other input, and nor is a fixture that the test does not take.
        given = (test.inputs - {"anyio_backend"}).intersection(parameters[1])
        return any(repr(parameters[0].get(name)) != repr(parameters[1][name]) for name in given)
    try:
        theirs = _literals(source_of(other.function)[0].body) | set(
            map(repr, parameters[0].values())
        )
    except CannotCutError:
        return False
    return _is_other_case(script, theirs)


def _is_other_case(script: Script, theirs: set[str]) -> bool:
    """Code that looks for the script's input would miss a case that lacks part of it."""
    ours = _inputs(script)
    return not ours <= theirs if ours else bool(theirs)


def _inputs(script: Script) -> set[str]:
    """Its literals, but for those that only pick out part of a result, or are compared with it."""
    nodes = [node for statement in (*script.steps, *script.shown) for node in ast.walk(statement)]
    picks: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            picks.append(node.slice)
        elif isinstance(node, ast.Compare):
            picks += (o for o in (node.left, *node.comparators) if not names_read([o]))
    unused = {part for pick in picks for part in ast.walk(pick)}
    return {repr(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in unused}


def _literals(statements: Sequence[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {repr(node.value) for node in nodes if isinstance(node, ast.Constant)}
