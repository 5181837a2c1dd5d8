"""Harbor's own lint rules, as warnings.

`lint_task` spends most of its time walking the task, several times, and splitting every line of
every script. So its stages are called here on the walk already made, and only with the scripts
that one of its rules could match. A test holds the outcome equal to `lint_task`'s.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import override

from harbor.lint import LintFinding, LintRule
from harbor.lint import task as stages
from harbor.models.task.config import TaskConfig
from harbor.models.task.file_filter import TaskFileFilter
from harbor.models.task.paths import TaskPaths
from harbor.models.task.verifier_mode import task_has_any_separate_verifier

from boatyard.quality.static.layout import Layout
from boatyard.quality.static.notes import Trait
from boatyard.quality.static.text import not_utf8
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

REPLACED = {
    LintRule.INVALID_TASK_CONFIG,
    LintRule.INVALID_TASK_FILES,
    LintRule.UNPINNED_IMAGE,
    LintRule.AGENT_IMAGE_TEST_LEAK,
}
"""Other checks cover these, and say more."""
_TRAITS = {LintRule.SHARED_VERIFIER: Trait.SHARED_VERIFIER, LintRule.ROOT_AGENT: Trait.ROOT_AGENT}
_PROBLEMS = {
    LintRule.UNPINNED_PYTHON_DEPENDENCY: "A Python package is installed with no exact version",
    LintRule.VERIFIER_RUNTIME_INSTALL: "The verifier installs its test runner on every trial",
    LintRule.VERIFIER_NETWORK_DOWNLOAD: "The verifier downloads something on every trial",
}
_INSTALLS = re.compile(rb"pip3?\b|uvx?\b")
_DOWNLOADS = re.compile(rb"curl|wget|clone")


class _WalkedPaths(TaskPaths):
    @override
    def validate_input_tree(
        self, path: Path, *, exclude: Callable[[Path], bool] | None = None
    ) -> None:
        """The walk has done this."""


def check_harbor_rules(task: Layout) -> Iterator[Finding | Trait]:
    if task.configuration.tables:
        for message in stages._unknown_fields(task.configuration.tables, TaskConfig):
            yield _unknown_field(task, message)
    yield from _ignore_files(task)
    for found in _lint(task) if task.configuration.model else ():
        if found.rule in _TRAITS:
            yield _TRAITS[found.rule]
        elif found.rule not in REPLACED:
            yield as_warning(found, task.files.root)


def as_warning(found: LintFinding, root: Path) -> Finding:
    problem, _, fix = found.message.partition("; ")
    if found.rule in _PROBLEMS:
        problem, fix = _PROBLEMS[found.rule], found.message
    return Finding(
        code=Reason.HARBOR_LINT,
        place=_place(found, root),
        message=f"{problem.rstrip('.')} (Harbor's rule {found.rule}).",
        fix=fix[:1].upper() + fix[1:] or "Change it, unless the task needs it.",
        severity="warning",
    )


def _place(found: LintFinding, root: Path) -> str:
    return Path(found.path).relative_to(root).as_posix() + (f":{found.line}" if found.line else "")


def _lint(task: Layout) -> Iterator[LintFinding]:
    config, files, paths = task.config, task.files, _WalkedPaths(task.files.root)
    yield from stages._lint_config(config, paths.config_path)
    if config.artifacts or any(step.artifacts for step in config.steps or []):
        yield from stages._lint_layout(config, paths, set(), invalid_ignore_files=set())
    names = {"environment/Dockerfile"}
    for step in task.steps:
        names |= {step.test, step.solve, *(f"{folder}/Dockerfile" for folder in step.test_folders)}
    separate, sources = task_has_any_separate_verifier(config), set()
    for name in names:
        data = files.read(name)
        relevant = _INSTALLS.search(data) or (separate and _DOWNLOADS.search(data))
        if relevant and not not_utf8(name, data, Reason.UNREADABLE_FILE):
            sources.add(files.root / name)
    if sources:
        yield from stages._lint_sources(config, paths, sources)


def _ignore_files(task: Layout) -> Iterator[Finding]:
    root, name = task.files.root, TaskFileFilter.IGNORE_FILENAME
    if task.files.overflowed or not any(each.endswith(name) for each in task.files.sizes):
        return
    _, invalid, findings = stages._source_files(root, file_filter=TaskFileFilter(root))
    for found in findings:
        if found.rule == LintRule.UNUSED_HARBORIGNORE:
            yield as_warning(found, root)
        elif Path(found.path) in invalid:
            message = "Harbor cannot read its patterns, and so refuses the task."
            yield Finding(
                code=Reason.INVALID_CONFIG,
                place=_place(found, root),
                message=message,
                fix=found.message,
            )


def _unknown_field(task: Layout, message: str) -> Finding:
    problem, _, fix = message.partition("; ")
    keys = re.findall(r"[^.\[\]']+", problem.removeprefix("Unknown field "))
    return Finding(
        code=Reason.HARBOR_LINT,
        place=task.configuration.place_of([int(key) if key.isdecimal() else key for key in keys]),
        message=f"{problem}, which Harbor ignores (Harbor's rule {LintRule.UNKNOWN_CONFIG_FIELD}).",
        fix=fix[:1].upper() + fix[1:],
        severity="warning",
    )
