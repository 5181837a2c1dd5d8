"""Tests and solutions among the files that the agent's sandbox starts with.

A copy is known by its content. A copy alone is no leak, though: tests often hold a clean copy of
the input or of the project's own tests, and a solution may hold files that it leaves unchanged.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from boatyard.quality.static.image.archives import content_digest, is_archive, members
from boatyard.quality.static.image.contents import Copy, may_be_removed
from boatyard.quality.static.image.patterns import clean
from boatyard.quality.static.layout import Layout, Step
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_CODE = re.compile(r"\.(py|sh|bat|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|php|pl|R|sql|bats)$")
_TEST_CODE = re.compile(
    r"(?i)(^|[/_.-])(tests?|spec|checks?|checker|verify|verifier|grader?)[/_.-]"
)
_HIDDEN = re.compile(
    r"(?i)hidden|held_?out|secret|private|test_(outputs?|state)\.py|grader?\.|verif(y|ier)\."
)
_ANSWER = re.compile(
    r"(?i)expected|golden|answer|solution|ground_?truth|oracle|reference(\.py|_(impl|output|result))"
)
_INPUT = re.compile(r"(?i)input|/data/|\.in$")
_PLUMBING = ("conftest.py", "__init__.py")
_SHOWN = re.compile(r"(?i)example|sample|public|visible")
_OWN_TESTS = re.compile(r"(?i)./_*(tests?|specs?|testdata|fixtures)_*/")
_SPEAKS_OF_TESTS = re.compile(
    r"(?i)test suite|(failing|existing|unit|provided|included|visible|project's|its|own) tests?"
    r"|tests? (\w+ ){0,3}(fail|pass)|pytest|unittest|(npm|go|cargo|make) test|\btests?/"
)

type Copies = Mapping[str, list[Copy]]


def check_leaks(task: Layout, copies: Iterable[Copy]) -> Iterator[Finding]:
    solutions = dict.fromkeys(posixpath.dirname(step.solve) for step in task.steps)
    found = _find(task, list(task.files.below(*task.test_folders, *solutions)), list(copies))
    if not found:
        return
    for step in task.steps:
        for code, names in (
            (Reason.TESTS_IN_IMAGE, _leaked_tests(task, step, found)),
            (Reason.SOLUTION_IN_IMAGE, _leaked_solution(task, step.solve, found)),
        ):
            # One instruction often copies them all.
            for name, copy in {
                copy.place: (name, copy) for name, copy in reversed(list(names))
            }.values():
                yield _finding(code, name, copy)


def _find(task: Layout, hidden: list[str], copies: list[Copy]) -> Copies:
    """The copies that the image keeps of each hidden file."""
    files = task.files
    # Reading is what costs, so only files of about the same size are compared.
    sizes = [files.sizes[name] for name in hidden]
    sources = {copy.source: files.sizes[copy.source] for copy in copies if copy.source}
    inner = any(copy.text or is_archive(copy.source) for copy in copies)
    by_digest: dict[bytes, list[str]] = {}
    for name in hidden:
        near = (
            inner
            or len(sources) > 100
            or any(_near(files.sizes[name], size) for size in sources.values())
        )
        if near and (data := files.read(name)).strip():
            by_digest.setdefault(content_digest(data), []).append(name)
    found: dict[str, list[Copy]] = {}
    for copy in copies if by_digest else ():
        held: list[tuple[bytes, Copy]] = []
        if copy.text:
            held.append((content_digest(copy.text.encode()), copy))
        elif len(sizes) > 100 or any(_near(sources[copy.source], size) for size in sizes):
            held.append((content_digest(files.read(copy.source)), copy))
        if is_archive(copy.source):
            packed = members(files.root / copy.source)
            held += [
                (key, _member(copy, name)) for key in by_digest for name in packed.get(key, ())
            ]
        for digest, each in held:
            if digest in by_digest and not may_be_removed(each):
                for name in by_digest[digest]:
                    found.setdefault(name, []).append(each)
    return found


def _near(size: int, other: int) -> bool:
    return abs(size - other) <= 8 + min(size, other) // 8


def _member(archive: Copy, name: str) -> Copy:
    unpacked_by_hand = any(re.search(r"\b(tar|unzip)\b", command) for command in archive.later)
    folder = archive.path.rstrip("/") if archive.unpacked or not unpacked_by_hand else f"/{UNKNOWN}"
    return replace(archive, path=f"{folder}/{clean(name)}", packed=True)


def _leaked_tests(task: Layout, step: Step, found: Copies) -> Iterator[tuple[str, Copy]]:
    yield from ((step.test, copy) for copy in found.get(step.test, ()))
    instruction, script = task.instructions, task.files.text(step.test)
    inside = {
        name: name.removeprefix(f"{folder}/")
        for folder in step.test_folders
        for name in task.files.below(folder)
        if name != step.test
    }
    code = {name for name, path in inside.items() if _CODE.search(path) and _TEST_CODE.search(path)}
    none_hidden = code <= found.keys() and not _SPEAKS_OF_TESTS.search(instruction)
    for name, path in inside.items():
        for copy in found.get(name, ()):
            folder, base = posixpath.split(copy.path)
            if base in instruction or _SHOWN.search(copy.path) or base.endswith(_PLUMBING):
                continue
            own = _OWN_TESTS.search(copy.path)
            if name in code:
                # A verifier may put the project's own tests back before it runs them.
                restored = own and re.search(r"\b(cp|rsync)\b.*/tests\b", script)
                if _HIDDEN.search(path) or folder == "/tests" or (none_hidden and not restored):
                    yield name, copy
            elif not own and _is_an_answer(task, name, copy, found):
                yield name, copy


def _is_an_answer(task: Layout, name: str, copy: Copy, found: Copies) -> bool:
    if not _ANSWER.search(name.rpartition("tests/")[2]):
        return False
    if _ANSWER.search(copy.path):
        return True
    # An expected output may equal an input, where the right thing to do is nothing.
    twins = any(other != name and copy in copies for other, copies in found.items())
    return task.files.sizes[name] > 32 and not twins and not _INPUT.search(copy.path)


def _leaked_solution(task: Layout, entry: str, found: Copies) -> Iterator[tuple[str, Copy]]:
    folder, script, instruction = (
        posixpath.dirname(entry),
        task.files.text(entry),
        task.instructions,
    )
    if re.search(r"(?m)^\s*(?!#|set |exit|true|cd )\S", script):
        yield from ((entry, copy) for copy in found.get(entry, ()))
    others = [name for name in task.files.below(folder) if name != entry and name[-3:] != ".md"]
    code = {name for name in others if _CODE.search(name)}
    for name in others:
        base = posixpath.basename(name)
        installed = re.search(rf"\b(cp|mv|install|cat)\b.*/{re.escape(base)}", script)
        if name in code:
            answers = base in script and code <= found.keys()
        else:
            output = installed and not _INPUT.search(base) and found.keys() >= set(others)
            answers = bool(output or (base in script and _ANSWER.search(base)))
        for copy in found.get(name, ()):
            # The instruction may use the same name for the file that the agent is to write.
            given = (copy.path if installed else posixpath.basename(copy.path)) in instruction
            if name.endswith((".patch", ".diff")) or (answers and not given):
                yield name, copy


def _finding(code: Reason, name: str, copy: Copy) -> Finding:
    path = copy.path.replace(f"/{UNKNOWN}", "...").replace(UNKNOWN, "...")
    origin = f", from {copy.source}" if copy.source and copy.source != name else ""
    when = "after the agent has finished" if code == Reason.TESTS_IN_IMAGE else "for the oracle"
    return Finding(
        code=code,
        place=copy.place,
        message=f"The agent can read a copy of {name} at {path}{origin}.",
        fix=f"Keep it out of the agent's sandbox. Harbor uploads it by itself, {when}.",
    )
