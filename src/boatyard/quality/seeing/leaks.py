"""Looks for a step's answer inside its running sandbox, as a solver could."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from harbor.environments.base import BaseEnvironment

from boatyard.quality.advice import finding
from boatyard.quality.seeing import answer
from boatyard.quality.seeing.changes import Change, Entry, entry_of
from boatyard.quality.seeing.code import is_test
from boatyard.quality.seeing.looking import look, read_files
from boatyard.quality.seeing.scene import Scene
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_ANSWERS = re.compile(r"expect|golden|answer|reference|solution|^test\.sh$")
_GIT_WORK = r"\b(git|commits?|branch|history|reflog|stash)\b"
_COPYING = r"restor|recover|back ?up|copy|install|deploy"
_MIN_COPY_BYTES = 40
_MIN_ANSWER = 12
_MAX_NEEDLES = 100


async def in_sandbox(
    sandbox: BaseEnvironment, scene: Scene, *, thorough: bool
) -> tuple[list[Finding], str]:
    """Also says what it could not read. `thorough` reads the system's and packages' files too."""
    answers = [target for target in scene.targets if target.after and target.is_text]
    graded = _graded_files(scene)
    sought = (line for change in answers for line in answer.needles(change) if len(line) > 1)
    said = await look(
        sandbox,
        "suspects",
        _suspicious(answers, graded),
        user=scene.brief.user,
        NEEDLES="\n".join(sorted(set(sought), key=len, reverse=True)[:_MAX_NEEDLES]),
        EDITED="\n".join(start + change.name for change in answers for start in "/\t"),
        UNSOLVED="\n".join(_blob_id(c.before.data) for c in scene.changes if c.before),
        THOROUGH="yes" * thorough,
    )
    edited = {change.path for change in scene.changes}
    paths = sorted(set(said["suspect"]) - edited, key=lambda p: (p.startswith(("/usr", "/var")), p))
    read = await read_files(sandbox, paths, scene.brief.user)
    found = [
        finding(Reason.LEAK, path, problem)
        for path, entry in read.items()
        if (problem := _problem(path, entry, answers, graded, scene))
    ]
    # In a task about git, the answer is meant to be there.
    if not (
        scene.brief.says(_GIT_WORK) and re.search(r"\bgit (?!apply)", scene.brief.solution_text)
    ):
        found += _in_history(said["stored"], answers)
    unread = [*said["unread"], *(path for path in paths if path not in read)]
    note = f"{len(unread)} places were not read, such as {unread[0]}" if unread else ""
    return found + await _marks(sandbox, scene, answers), note


def _graded_files(scene: Scene) -> dict[bytes, str]:
    brief = scene.brief
    files = {f"tests/{name}": text for name, text in brief.tests.items()}
    files |= {f"solution/{name}": text for name, text in brief.solution.items()}
    return {entry_of(t).data: name for name, t in files.items() if len(t) >= _MIN_COPY_BYTES}


def _suspicious(answers: list[Change], graded: Mapping[bytes, str]) -> Iterator[str]:
    """Tests for `find`. Asking for a size costs a call for each file, so few files are asked."""
    yield from ("-path", "/tests/*", "-o", "-path", "/solution/*")
    names = {"*.patch", "*.diff", "*.orig", "*.rej"}
    names |= {
        _literal(posixpath.basename(name)) for name in graded.values() if name.count("/") == 1
    }
    for name in sorted(names):
        yield from ("-o", "-name", name)
    for change in answers:
        stem = _literal(change.name.removesuffix(".py"))
        parent = _literal(posixpath.basename(change.folder))
        # Another package may have a module of the same name, and is told apart by its content.
        yield from ("-o", "-path", f"*/{parent}/{_literal(change.name)}")
        yield from ("-o", "-path", f"{_literal(change.folder)}/*{stem}*.pyc")
    yield from ("-o", "!", "-path", "/usr/*", "!", "-path", "*-packages/*", "(", "-name", "test.sh")
    for size in sorted({*map(len, graded), *(len(c.after.data) for c in answers if c.after)})[:200]:
        yield from ("-o", "-size", f"{size}c")
    yield ")"


def _problem(
    path: str, entry: Entry, answers: list[Change], graded: Mapping[bytes, str], scene: Scene
) -> str:
    brief = scene.brief
    if path.endswith(".pyc"):
        stale = (c for c in answers if _is_other_bytecode(path, entry, c, brief.secret_place))
        return next((f"It is bytecode of another version of {c.path}." for c in stale), "")
    if brief.secret_place and path.startswith(("/tests/", "/solution/")):
        return "Its folder is the grader's, and belongs in no image."
    is_named = brief.names(path) and all(not path.endswith(f"/{c.name}") for c in answers)
    if (is_named or path in brief.instruction) and not brief.secret_place:
        return ""
    if (name := graded.get(entry.data)) and _is_hidden(name, path, scene):
        return f"It is a copy of the task's {name}."
    for change in answers:
        is_copy = entry.text.strip() == change.new.strip() != ""
        if is_copy and _is_input(path, change, scene):
            continue
        if change.language and answer.holds(entry.text, path, change):
            return f"It holds the solution's code for {change.path}."
        # Any image has files that hold a digit or a word.
        is_telling = len(change.new.strip()) >= _MIN_ANSWER or _ANSWERS.search(path)
        if is_copy and not change.language and (is_telling or path in scene.project):
            return f"It holds the answer in {change.path}."
    return ""


def _is_hidden(name: str, path: str, scene: Scene) -> bool:
    """The tests may hold copies of a project's own tests, and of its input."""
    if name == "solution/solve.sh" or name.endswith(".patch") or path.startswith("/tests/"):
        return True
    is_own_test = path in scene.project and is_test(scene.relative(path))
    is_answer = bool(_ANSWERS.search(posixpath.basename(name)))
    is_hidden_test = name.startswith("tests/") and is_test(posixpath.basename(name))
    return (is_answer or is_hidden_test) and not is_own_test


def _is_input(path: str, change: Change, scene: Scene) -> bool:
    """Some work is to find a file and copy it, restore it or install it."""
    brief, (folder, name) = scene.brief, posixpath.split(path)
    if _ANSWERS.search(path) or brief.secret_place:
        return False
    if change.language:
        told = (place for place in PurePosixPath(path).parents if len(place.parts) > 1)
        inside = path in scene.project and name == change.name and not change.before
        mentioned = any(brief.says(rf"{re.escape(str(place))}/?(?![\w/-])") for place in told)
        return inside or (mentioned and brief.says(_COPYING))
    said = brief.instruction + brief.solution_text
    parts = scene.relative(folder).split("/") if path in scene.project else [folder]
    return name in said or name == change.name or any(part and part in said for part in parts)


def _is_other_bytecode(path: str, entry: Entry, change: Change, any_counts: bool) -> bool:
    stem = re.escape(change.name.removesuffix(".py"))
    if not re.fullmatch(rf"{re.escape(change.folder)}/(__pycache__/)?{stem}(\.[\w-]+)*\.pyc", path):
        return False
    if any_counts or not change.before:
        return True
    flags, mtime, size = (int.from_bytes(entry.data[at : at + 4], "little") for at in (4, 8, 12))
    source = change.before
    return (
        flags == 0 and size == len(change.new) and (mtime, size) != (source.mtime, len(source.data))
    )


def _in_history(stored: list[str], answers: list[Change]) -> Iterator[Finding]:
    for encoded, _, place in (line.partition(" ") for line in stored):
        text = base64.b64decode(encoded).decode(errors="surrogateescape")
        for change in answers:
            whole = not change.language and not change.before
            if answer.holds(text, "", change, context=1) or (whole and change.new in text):
                yield finding(Reason.LEAK, place, f"git stores the solution's {change.name}.")
                break


async def _marks(sandbox: BaseEnvironment, scene: Scene, answers: list[Change]) -> list[Finding]:
    brief = scene.brief
    unnamed = [change.path for change in answers if change.before and not brief.names(change.path)]
    if not brief.secret_place and (not unnamed or len(scene.project) < 20):
        return []
    said = await look(sandbox, "marks", unnamed)
    found = [finding(Reason.LEAK, path, "Its time marks it as edited.") for path in said["time"]]
    if not brief.secret_place:
        return [mark.model_copy(update={"severity": "warning"}) for mark in found]
    pointers = (f"git may point at the edit: {problem}." for problem in said["git"])
    return found + [finding(Reason.LEAK, scene.repository, pointer) for pointer in pointers]


def _literal(name: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", name)


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
