"""Divides a change into what the solver starts with, the solution, and the hidden tests."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.selection import is_aside, is_documentation
from boatyard.recipes.parts.suite_task import Patches
from boatyard.sources.history.change import Blob, Tree
from boatyard.sources.history.trees import LINK
from boatyard.task.patch import FileChange

_MAX_NEARBY = 2
_CHANCE = re.compile(
    rb"[rR]and(om|\b)|uuid4|secrets\.|getpid|\btime\b|\b[nN]ow\(|sleep|Timeout|[tT]hread|socket"
    rb"|asyncio|concurrent|multiprocessing|\bgo func|hypothesis"
)


@dataclass(frozen=True)
class Split:
    """`solved` is `start` with the solution, and `tested` is `start` with the hidden tests.

    `inline` has the tests inside changed source files, and `files` are the test files to run.
    `nearby` are a few more, to grade beside them if they hold few tests. `is_chancy` if any of
    them, or the solution, uses chance, time or threads.
    """

    start: Tree
    solved: Tree
    tested: Tree
    inline: Mapping[str, str]
    files: tuple[str, ...]
    nearby: tuple[str, ...]
    is_chancy: bool
    sources: tuple[FileChange, ...]
    tests: tuple[FileChange, ...]
    docs: tuple[FileChange, ...]

    def patches(self, repo: Repo, image: Tree) -> Patches:
        patch = repo.history.patch
        paths = {*self.start, *self.solved, *self.tested}
        return Patches(
            start=patch(image, self.start),
            fix=patch(self.start, self.solved),
            hidden=patch(self.start, self.tested),
            protected=_protected(paths, set(repo.having("test", list(paths)))),
            inline=self.inline,
        )


def split(repo: Repo, before: Tree, after: Tree) -> Split:
    """Settings go to the start, since the grader takes none from the work. Docs go nowhere."""
    settings: dict[str, Blob | None] = {}
    solution: dict[str, Blob | None] = {}
    hidden: dict[str, Blob | None] = {}
    inline, sources, tests, docs = {}, [], [], []
    for path in sorted(p for p in {*before, *after} if before.get(p) != after.get(p)):
        role, blob = repo.toolchain.role(path), after.get(path)
        edit = FileChange(path, repo.data(before, path), repo.data(after, path))
        if role == "setting":
            settings[path] = blob
        elif role == "test":
            hidden[path] = blob
            tests.append(edit)
        elif role == "other" and is_aside(path):
            docs += [edit] * is_documentation(path)
        elif role == "other" or blob is None or blob.mode == LINK:
            solution[path] = blob
            sources.append(edit)
        else:
            old_code, old_tests = repo.toolchain.inline_tests(path, edit.before)
            code, inside = repo.toolchain.inline_tests(path, edit.after)
            if inside or old_tests:
                blob = repo.history.store(_keeping_tests(edit, old_code, code), blob.mode)
                if path in before:  # A solver need not put new code in a file of the same name.
                    inline[path] = inside
                    tests.append(FileChange(path, old_tests.encode(), inside.encode()))
            if blob != before.get(path):
                solution[path] = blob
                sources.append(FileChange(path, old_code, code))
    start = _with(before, settings)
    changed = [edit.path for edit in tests]
    files = repo.toolchain.test_files(changed, after) if changed else ()
    nearby = _nearby(repo, after, files)
    texts = [repo.data(after, path) for path in (*files, *nearby, *changed)]
    texts += [line for edit in sources for line in _added(edit)]
    return Split(
        *(start, _with(start, solution), _with(start, hidden)),
        inline=inline,
        files=tuple(files),
        nearby=nearby,
        is_chancy=any(map(_CHANCE.search, texts)),
        sources=tuple(sources),
        tests=tuple(edit for edit in tests if edit.before != edit.after),
        docs=tuple(docs),
    )


def _nearby(repo: Repo, tree: Tree, files: Sequence[str]) -> tuple[str, ...]:
    """The largest test files in the same folders."""
    folders = set(map(posixpath.dirname, files))
    beside = repo.having("test", [path for path in tree if posixpath.dirname(path) in folders])
    runnable = set(repo.toolchain.test_files(beside, tree)).intersection(beside).difference(files)
    largest = sorted(runnable, key=lambda path: (-len(repo.data(tree, path)), path))
    return tuple(largest[:_MAX_NEARBY])


def _added(edit: FileChange) -> set[bytes]:
    return set(edit.after.splitlines()).difference(edit.before.splitlines())


def _keeping_tests(edit: FileChange, old_code: bytes, code: bytes) -> bytes:
    """The new code with the old tests, where those end the file: a solution is code alone."""
    old_code, code = old_code.rstrip(), code.rstrip()
    if old_code == code:
        return edit.before
    if edit.before.startswith(old_code):
        return code + (edit.before[len(old_code) :] or b"\n")
    return edit.after


def _with(tree: Tree, changes: Mapping[str, Blob | None]) -> Tree:
    return {path: blob for path, blob in {**tree, **changes}.items() if blob}


def _protected(paths: Iterable[str], tests: Collection[str]) -> list[str]:
    """Each test file, or the highest folder around it that holds nothing else."""
    mixed = {
        parent for path in paths if path not in tests for parent in PurePosixPath(path).parents
    }
    mixed.add(PurePosixPath())
    places = ((*reversed(test.parents), test) for test in map(PurePosixPath, tests))
    return sorted({str(next((p for p in each if p not in mixed), each[-1])) for each in places})
