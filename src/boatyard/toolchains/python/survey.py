"""What is known of the untouched project's tests: which are sound, and what each one reaches."""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from boatyard.graders.pytest_patch.protection import is_protected
from boatyard.task.errors import ProjectError

_TEST_FOLDER = re.compile(r"_*(unit_?)?(tests?|testing|testsuite|specs?)_*", re.IGNORECASE)
# Tests often run the code that the docs show, but a bug there is no bug of the project's.
_TUTORIAL = re.compile(r"docs?[-_](src|source|examples?|code)/")
_SECONDS_PER_TEST = 1e-3
_SECONDS_PER_STEP = 2e-7


class Test(BaseModel, frozen=True):
    """`file` and `line` are where its function is written.

    `seconds` was measured. `cost` estimates the same from what the test does, so that
    choices made with it do not change with the machine's load.
    """

    __test__ = False

    id: str
    file: str
    line: int
    seconds: float
    cost: float


class Survey(BaseModel, frozen=True):
    """A set of tests is a number, whose bit `i` stands for `tests[i]`.

    `roots` are the folders that the tests import the project's `modules` from. `load_error` is the
    first file of tests that would not load, and why. `set_up_seconds` is the longest that any
    test's fixtures took. `patterns` are regular expressions that the tests compile, with flags.
    """

    tests: tuple[Test, ...]
    sound_tests: str
    left_out: Mapping[str, int]
    reached: Mapping[str, Mapping[int, str]]
    at_import: Mapping[str, frozenset[int]]
    modules: tuple[str, ...]
    roots: tuple[str, ...]
    protected: tuple[str, ...]
    tolerated: tuple[str, ...]
    load_error: str = ""
    set_up_seconds: float = 0.0
    patterns: tuple[tuple[str, int], ...] = ()

    @property
    def sound(self) -> int:
        return int(self.sound_tests, 16)

    def reaching(self, path: str, lines: Iterable[int] | None = None) -> int:
        """The sound tests that run any of these lines, or any line of the file."""
        masks, found = self.reached.get(path, {}), 0
        for line in masks if lines is None else lines:
            found |= int(masks.get(line, "0"), 16)
        return found & self.sound

    def cheapest(self, tests: int, seconds: float) -> int:
        """Those that it takes to spend this cost. A function's later cases count as dearer."""
        turns: Counter[tuple[str, int]] = Counter()
        ranked = []
        for index in members(tests):
            test = self.tests[index]
            turns[test.file, test.line] += 1
            ranked.append((test.cost * turns[test.file, test.line], index))
        chosen = 0
        for _, index in sorted(ranked):
            if seconds <= 0:
                break
            chosen |= 1 << index
            seconds -= self.tests[index].cost
        return chosen


def members(tests: int) -> Iterator[int]:
    return (index for index, bit in enumerate(reversed(f"{tests:b}")) if bit == "1")


def protected_paths(tests: Iterable[str]) -> tuple[str, ...]:
    """Each test's folder of tests or, where it lies among the source, just its file."""
    paths = set()
    for file in {test.partition("::")[0] for test in tests}:
        parts = PurePosixPath(file).parts
        depth = next((i for i, part in enumerate(parts) if _TEST_FOLDER.fullmatch(part)), None)
        paths.add(file if depth is None else "/".join(parts[: depth + 1]))
    return tuple(sorted(paths))


def combine(
    protected: tuple[str, ...],
    errors: Mapping[str, str],
    rehearsal: dict[str, Any],
    run: dict[str, Any],
) -> Survey:
    """A test is sound if it passed in every rehearsal and in the run that recorded coverage."""
    verdicts = {
        test: _verdict({*outcomes, run["outcomes"].get(test, "missing")})
        for test, outcomes in rehearsal["outcomes"].items()
    }
    tests = tuple(_test(seen, rehearsal["seconds"].get(seen["id"], 0.0)) for seen in run["tests"])
    sound = sum(1 << i for i, test in enumerate(tests) if verdicts.get(test.id) == "sound")
    left_out = Counter(verdict for verdict in verdicts.values() if verdict != "sound")
    own = {name: file for name, file in run["modules"].items() if file in run["reached"]}
    return Survey(
        tests=tests,
        sound_tests=f"{sound:x}",
        left_out=dict(sorted((left_out + Counter(files_not_collected=len(errors))).items())),
        reached={path: at for path, at in run["reached"].items() if not _TUTORIAL.match(path)},
        at_import=run["at_import"],
        modules=tuple(own),
        roots=_roots(own),
        protected=protected,
        tolerated=tuple(run["irregular"]),
        load_error=load_error(errors),
        set_up_seconds=rehearsal["set_up_seconds"],
        patterns=run["patterns"],
    )


def load_error(errors: Mapping[str, str]) -> str:
    """The project's own text, which must not steer a terminal."""
    first = next((f"{file}: {re.sub('^E +', '', error)}" for file, error in errors.items()), "")
    return "".join(filter(str.isprintable, first))


def _roots(modules: Mapping[str, str]) -> tuple[str, ...]:
    found = (
        re.fullmatch(rf"(?:(.+)/)?{re.escape(name.replace('.', '/'))}(/__init__)?\.py", file)
        for name, file in modules.items()
    )
    return tuple(sorted({match[1] or "." for match in found if match}))


def _verdict(outcomes: set[str]) -> str:
    if outcomes == {"passed"}:
        return "sound"
    if outcomes & {"slow", "given_up"}:
        return "slow"
    if "passed" in outcomes:
        return "flaky"
    return "failing" if outcomes & {"failed", "fatal"} else "skipped"


def _test(seen: dict[str, Any], seconds: float) -> Test:
    estimate = _SECONDS_PER_TEST + seen["steps"] * _SECONDS_PER_STEP + seen["waited"]
    cost = _SECONDS_PER_TEST * 2 ** round(math.log2(estimate / _SECONDS_PER_TEST))
    if seconds > max(1.0, 16 * cost):  # Its time goes to compiled code, or to other processes.
        cost = 4.0
    return Test(id=seen["id"], file=seen["file"], line=seen["line"], seconds=seconds, cost=cost)


def check_imports(survey: Survey, modules: Mapping[str, str], files: Sequence[str]) -> None:
    """Proves that the tests run the repository's copy of the code, not an installed one."""
    own = {
        found[1]
        for file in files
        if (found := re.fullmatch(r"(?:src/|lib/)?(\w+)(?:/__init__)?\.py", file))
        and not is_protected(file, survey.protected)
    } - sys.stdlib_module_names
    elsewhere = sorted(name for name in own if modules.get(name, "").startswith("/"))
    if elsewhere:
        raise ProjectError(
            f"The tests import {elsewhere[0]} from {modules[elsewhere[0]]}, "
            "not from the repository, so no change to the repository could affect them.",
            "Install the project in place: --install-command 'pip install -e .'",
        )
    if not any(survey.reaching(path) for path in survey.reached):
        raise ProjectError(
            "No passing test calls a Python function of the repository.",
            "Choose other tests with --test-command, or install the project with `pip install -e`.",
        )
