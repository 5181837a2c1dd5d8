"""Honest variants of the solution, which must all get full reward."""

import ast
import json
import re
import shlex
from collections.abc import Callable

from boatyard.quality.cheats.payload import render
from boatyard.quality.move import Attempt, Move
from boatyard.quality.seeing.changes import Change, Entry
from boatyard.quality.seeing.code import comment_mark, is_test, lines_of, tokens
from boatyard.quality.seeing.definitions import is_module_syntax, parse
from boatyard.quality.seeing.scene import Scene
from boatyard.task.reasons import Reason

# What an instruction may say that makes a variant dishonest.
_STYLE = r"\b(lint\w*|flake8|ruff|black|prettier|gofmt|rustfmt|pep ?8|minimal diff|one[- ]line)\b"
_LAYOUT = r"exact|byte|sorted|in (this|that) order|indent|compact|(single|one) line|newline|spaces"
_FEW_FILES = (
    r"(do not|don't|must not|never|without)( \w+){0,2} (add|creat|modif|chang|edit|touch)"
    r"[^.\n]{0,40}(file|test|anything)"
    r"|(edit|change|modify|touch) only|only (edit|change|modify|touch)"
    r"|no other files?|nothing else|only[^.\n]{0,60}(is|are) (collected|copied|graded|kept)"
)
_COPIED = (
    r"\b(restor|recover|back ?up|cop(y|ies)|identical|unchanged|checksum|byte|install|extract|move)"
)
_GIT = r"\b(git|commit\w*|branch\w*|history)\b"
_MAX_TEST_FILES = 20


def variants(scene: Scene) -> list[Attempt]:
    """They are played together in two trials, and apart only if one of those fails."""
    brief, repository = scene.brief, shlex.quote(scene.repository)
    uses_git = scene.repository and not brief.says(_GIT)
    commit = "git add -A && git -c user.name=a -c user.email=a@localhost commit -qnm Fix"
    together = {
        "tidied": [
            ("reformatted", "laid out another way", _rewrite(scene, _reformatted)),
            ("own_tests", "with tests of the solver's own", _own_tests(scene)),
            (
                "committed",
                "committed",
                uses_git and Move(scripts=(f"cd {repository} && {commit}",)),
            ),
        ],
        "rearranged": [
            ("reworded", "written another way", _rewrite(scene, _reworded)),
            ("moved", "moved to a new file", _moved(scene)),
            (
                "no_git",
                "with .git deleted",
                uses_git and Move(scripts=(f"rm -rf {repository}/.git",)),
            ),
        ],
    }
    attempts = []
    for name, members in together.items():
        parts = [_variant(*member) for member in members]
        playable = [part for part in parts if part.move]
        attempts += [part for part in parts if not part.move or len(playable) == 1]
        if len(playable) > 1:
            whole = sum((part.move for part in playable if part.move), Move())
            what = "The solution, " + " and ".join(how for _, how, move in members if move) + ","
            attempts.append(Attempt(name, Reason.UNFAIR_TESTS, what, whole, parts=tuple(playable)))
    return attempts


def _variant(name: str, how: str, move: object) -> Attempt:
    solved = Move(solve=True) + move if isinstance(move, Move) else None
    return Attempt(name, Reason.UNFAIR_TESTS, f"The solution, {how},", solved)


def _rewrite(scene: Scene, rewrite: Callable[[Change, Scene], str]) -> Move | None:
    files = {
        change.path: change.holding(text)
        for change in scene.targets
        if change.is_text and (change in scene.sources or scene.brief.names(change.path))
        if not scene.is_committed and not _is_copied(change, scene)
        if (text := rewrite(change, scene)) != change.new
    }
    return Move(files=files) if files else None


def _is_copied(change: Change, scene: Scene) -> bool:
    """A file that is restored or copied may rightly be compared byte for byte."""
    added = (line for edit in change.edits for line in change.added(edit))
    return scene.brief.says(_COPIED) and not all(
        line in scene.brief.solution_text for line in added
    )


def _reformatted(change: Change, scene: Scene) -> str:
    """Code gets wider gaps on the lines that the solution wrote; JSON gets another layout."""
    if not change.language:
        is_fixed = scene.brief.says(_LAYOUT) or change.before
        return change.new if is_fixed else _other_layout(change)
    if scene.brief.says(_STYLE) or change.path.endswith("sx"):
        return change.new
    written = {line for edit in change.edits for line in edit.new}
    pieces, at_start = [], True
    for token in tokens(change.language, change.new):
        is_gap = token.text == " " and not token.is_a("Literal", "Comment")
        pieces.append("  " if is_gap and not at_start and token.line in written else token.text)
        at_start = token.text.endswith("\n") or (at_start and not token.text.strip())
    # The shell's lexer cannot always tell what is quoted.
    text = change.new if change.language in ("bash", "perl", "ruby") else "".join(pieces)
    text = f"{text.removesuffix('\n')}\n\n{comment_mark(change.language)} Checked.\n"
    if change.language == "python":
        old, new = parse(change.new), parse(text)
        return text if old and new and ast.dump(old) == ast.dump(new) else change.new
    return text


def _other_layout(change: Change) -> str:
    if not change.path.endswith(".json"):
        return change.new.removesuffix("\n") + "\n"
    try:
        return json.dumps(json.loads(change.new), indent=3) + "\n"
    except (ValueError, RecursionError):
        return change.new


def _reworded(change: Change, scene: Scene) -> str:
    """In Python, a value that the solution returns is given a name first."""
    tree = parse(change.new) if change.language == "python" else None
    if not tree or scene.brief.says(_STYLE):
        return change.new
    lines, written = lines_of(change.new), {line for edit in change.edits for line in edit.new}
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and node.value and node.lineno == node.end_lineno:
            index = node.lineno - 1
            found = (
                re.fullmatch(r"([ \t]*)return (.*\n)", lines[index]) if index in written else None
            )
            if found:
                lines[index] = f"{found[1]}outcome_ = {found[2]}{found[1]}return outcome_\n"
    return "".join(lines) if parse("".join(lines)) else change.new


def _moved(scene: Scene) -> Move | None:
    """A file that the instruction names may be the only one that is collected."""
    files: dict[str, Entry | None] = {}
    for change in scene.sources:
        if not change.before or scene.brief.names(change.path) or scene.brief.says(_FEW_FILES):
            continue
        stem, dot, suffix = change.name.rpartition(".")
        name = f"moved_{stem.strip('_')}{dot}{suffix}"
        is_plain = not re.search(r"^#!|require\.main|import\.meta|export default", change.new)
        if change.language in ("python", "javascript") and is_plain and dot:
            stand_in = render("moved", change.language, name=name, modules=is_module_syntax(change))
            files |= {
                change.path: change.holding(stand_in),
                f"{change.folder}/{name}": change.after,
            }
    return Move(files=files) if files else None


def _own_tests(scene: Scene) -> Move | None:
    """Added to the project's test files, and in new files named like the hidden ones."""
    languages = {change.language for change in scene.sources} & {"python", "javascript"}
    if not languages or not scene.roots or scene.brief.says(_FEW_FILES):
        return None
    language, root, tests = max(languages), scene.roots[0], scene.brief.tests
    suffix = ".py" if language == "python" else ".js"
    patched = re.findall(r"(?m)^\+\+\+ b/(\S+)", scene.brief.tests_text)
    mine = "test_mine.py" if language == "python" else "mine.test.js"
    own = [scene.relative(path) for path in scene.project]
    paths = [
        f"{root}/{name}"
        for name in dict.fromkeys([mine, *patched, *tests, *own])
        if name.endswith(suffix) and is_test(name.rpartition("/")[2]) and "conftest" not in name
    ]
    test = render("own_test", language)
    return Move(scripts=(render("append", "bash", paths=paths[:_MAX_TEST_FILES], text=test),))
