"""Learns, on the untouched project, which tests can be trusted and which lines they run."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from pydantic import BaseModel

from boatyard.graders.patch.runner import file_of
from boatyard.recipes.parts.built_project import NOT_PRODUCT
from boatyard.recipes.swe_smith.by_syntax.project import Project, Run
from boatyard.task.errors import ProjectError
from boatyard.toolchains.syntax.counters import with_counters, with_labels
from boatyard.toolchains.syntax.grammar import GO, RUST, grammar_of
from boatyard.toolchains.syntax.nodes import read

LONGEST_RUN = 3600
_CHANCE = re.compile(rb"\brand\b|[rR]andom|\bNow\(|\bnow\(|\bgo func|thread::|setTimeout")
_CHANCE_REPEATS = 5
_CHOOSE_TESTS = (
    "Choose other tests with --test-command, or mend the install with --install-command."
)


class Survey(BaseModel, frozen=True):
    """`processes` gives, for each test file, the name of the process that it is run in.

    `reach` has, by file and line, the test files that run it, each with how many of its tests may.
    A line that has none runs only as its file is loaded. `seconds` is what one process takes.
    """

    sound: tuple[str, ...]
    left_out: Mapping[str, int]
    tolerated: tuple[str, ...]
    processes: Mapping[str, str]
    reach: Mapping[str, Mapping[int, Mapping[str, int]]]
    seconds: float
    notes: tuple[str, ...] = ()

    def reaching(self, path: str, line: int | None = None) -> list[Counter[str]]:
        """The test files that run this line, or any in the file, by process, busiest first."""
        lines = self.reach.get(path, {})
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for files in lines.values() if line is None else [lines.get(line, {})]:
            for file, tests in files.items():
                found[self.processes[file]] |= Counter({file: tests})
        return sorted(found.values(), key=lambda files: (-files.total(), min(files)))

    def seconds_for(self, files: Iterable[str]) -> float:
        return self.seconds * len({self.processes.get(file) for file in files})

    def tests_in(self, files: Iterable[str]) -> list[str]:
        return [test for file in files for test in self._by_file.get(file, ())]

    @cached_property
    def _by_file(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for test in self.sound:
            found[file_of(test)].append(test)
        return dict(found)


async def take_survey(project: Project) -> Survey:
    """The run with counters is also every test's second chance to fail."""
    first = await project.run({}, None, LONGEST_RUN)
    _require_tests(first)
    files = sorted(filter(project.is_own, set(map(file_of, first.seen.passed))))
    edited, counters = _instrumented(project, files)
    counted = await project.run(edited, files, min(60 + 20 * first.seconds, LONGEST_RUN), logs=True)

    sound = {test for test in first.seen.passed if project.is_own(file_of(test))}
    upset = sorted(set(map(file_of, sound - counted.seen.passed)))
    chancy = [file for file in files if _CHANCE.search(project.read(file))]
    for again in filter(None, [upset, *[chancy] * _CHANCE_REPEATS]):
        passed = (await project.run({}, again, LONGEST_RUN)).seen.passed
        sound = {test for test in sound if test in passed or file_of(test) not in again}

    sizes = Counter(map(file_of, sound))
    processes = {file: _process(project, file) for file in sorted(sizes)}
    reach = _reach(project, counted, counters, sizes)
    # Counters can stop a file from building. If that is the rule, its tests may run any line.
    blind = sorted(set(sizes).difference(map(file_of, counted.seen.passed)))
    for path, line in counters if 2 * len(blind) > len(sizes) else ():
        reach[path].setdefault(line, {}).update(dict.fromkeys(blind, 1))
    if not any(files for lines in reach.values() for files in lines.values()):
        raise ProjectError(
            "No test that passes every time runs a function in the project's source files.",
            "If the tests load a build or an installed copy, point them at the source with "
            "--test-command.",
        )
    outcomes = Counter(first.seen.outcomes.values())
    flaky = outcomes["passed"] - len(sound)
    left_out = {"failing": outcomes["failed"], "flaky": flaky, "skipped": outcomes["skipped"]}
    note = f"The lines that {len(blind)} of {len(sizes)} test files run could not be recorded"
    return Survey(
        sound=tuple(sorted(sound)),
        left_out={name: count for name, count in left_out.items() if count},
        tolerated=first.seen.problems,
        processes=processes,
        reach=reach,
        seconds=counted.seconds / len(set(processes.values())),
        notes=(note,) * bool(blind),
    )


def _require_tests(run: Run) -> None:
    if run.seen.timed_out:
        raise ProjectError("The project's tests did not end within an hour.", _CHOOSE_TESTS)
    if not run.seen.passed:
        said = "".join(f"{name}: {text}" for name, text in list(run.seen.messages.items())[:1])
        problem = f"No test passes on the untouched project. {said or run.seen.output[-500:]}"
        raise ProjectError(problem.strip(), _CHOOSE_TESTS)


def _instrumented(
    project: Project, tests: Sequence[str]
) -> tuple[dict[str, bytes], list[tuple[str, int]]]:
    """The edited files, and the file and line of each counter."""
    edited: dict[str, bytes] = {}
    counters: list[tuple[str, int]] = []
    for path in sorted(filter(project.is_own, project.repository.files)):
        grammar = grammar_of(path)
        is_labelled = grammar is not RUST and path in tests
        is_product = project.toolchain.role(path) == "source" and not NOT_PRODUCT.search(path)
        if not grammar or not (is_labelled or is_product):
            continue
        data = project.read(path)
        if (root := read(path, data)) and is_labelled:
            edited[path] = with_labels(path, data, root, grammar)
        elif root:
            edited[path], lines = with_counters(path, data, root, grammar, len(counters))
            counters += ((path, line) for line in lines)
    return edited, counters


def _process(project: Project, file: str) -> str:
    """A Go package has one binary. So has a crate, and each file in its tests/."""
    if grammar_of(file) is GO:
        return posixpath.dirname(file)
    crate = _crate(project, file)
    is_inside = grammar_of(file) is RUST and not file.startswith(posixpath.join(crate, "tests/"))
    return crate if is_inside else file


def _crate(project: Project, path: str) -> str:
    while path and not project.is_own(f"{path}/Cargo.toml"):
        path = posixpath.dirname(path)
    return path


def _reach(
    project: Project, counted: Run, counters: Sequence[tuple[str, int]], sizes: Mapping[str, int]
) -> dict[str, dict[int, dict[str, int]]]:
    labels: dict[tuple[str, int], set[str]] = defaultdict(set)
    for fields in counted.log:
        if len(fields) == 2 and fields[0].isdecimal() and int(fields[0]) < len(counters):
            labels[counters[int(fields[0])]].add(fields[1])
    meant = _meanings(project, sizes)
    reach: dict[str, dict[int, dict[str, int]]] = defaultdict(dict)
    for (path, line), seen in sorted(labels.items()):
        tests: Counter[str] = Counter()
        for name in (re.sub(r":\d+$", "", label) for label in seen):
            if name in meant:
                tests |= meant[name]
            elif name in sizes:
                tests[name] += 1
        reach[path][line] = dict(sorted(tests.items()))
    return reach


def _meanings(project: Project, sizes: Mapping[str, int]) -> dict[str, Counter[str]]:
    """Where tests run at once, a label may stand for any test of its crate or package."""
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for file, size in sizes.items():
        if grammar_of(file) is RUST:
            folder = posixpath.join(project.environment.workspace, _crate(project, file))
            together[folder.rstrip("/")][file] = size
    packages: dict[str, Counter[str]] = defaultdict(Counter)
    for file in (file for file in sizes if grammar_of(file) is GO):
        packages[posixpath.dirname(file)][file] = sizes[file]
    for files in packages.values():
        if any(b".Parallel()" in project.read(file) for file in files):
            together |= dict.fromkeys(files, files)
    return dict(together)
