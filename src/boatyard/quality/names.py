"""Names that the tests need, but that neither the instruction nor the project gives."""

import ast
import builtins
import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harbor.environments.base import BaseEnvironment

from boatyard.quality.advice import finding
from boatyard.quality.move import Attempt, Move
from boatyard.quality.renaming import renamed
from boatyard.quality.seeing.changes import Change, Entry
from boatyard.quality.seeing.code import tokens
from boatyard.quality.seeing.definitions import definitions, parse
from boatyard.quality.seeing.looking import look
from boatyard.quality.seeing.scene import Scene
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

MAX_NAMES = 6
_QUOTED = re.compile(r"""["']([^"'\n\\]{3,120})["']""")
_DEFINED = re.compile(r"\b(?:function|class|exports\.)\s*(\w+)|^export const (\w+)", re.MULTILINE)
_COMPLAINT = re.compile(r"\b(raise|throw|panic|Err|errors\.New|Errorf|stderr|console\.error)\b|>&2")
_FLAG = re.compile(r"""add_argument\(.*?["'](--[a-z][\w-]+)|^\s*(--[a-z][\w-]+)\)""", re.MULTILINE)
_KEY = re.compile(r"""["']([A-Za-z][\w-]{2,})["'] *:(?! *(?:-?\d+|["'][^"']*["']) *[,}\n])""")
_JSON_KEY = re.compile(r'"([A-Za-z][\w-]{2,})" *:')
_COMMON = frozenset((*dir(builtins), *dir(str), *dir(dict), *dir(list), "main", "self", "run"))


@dataclass(frozen=True)
class Name:
    kind: Literal["name", "file", "flag", "key", "message"]
    text: str
    path: str


async def unstated(sandbox: BaseEnvironment, scene: Scene) -> tuple[Name, ...]:
    """Call this before the work is done, so that the sandbox has only what a solver would see."""
    told = _spelling(scene.brief.instruction)
    found = _introduced(scene) if scene.brief.has_solution else _imported(scene)
    names = {name.text: name for name in found if _spelling(name.text) not in told}
    if names and scene.roots:
        words = "\n".join(itertools.islice(names, 100))
        for word in (await look(sandbox, "known", scene.roots, WORDS=words))["known"]:
            names.pop(word, None)
    return tuple(names.values())[:MAX_NAMES]


def renamings(scene: Scene, names: tuple[Name, ...]) -> Iterator[Attempt]:
    """The solution with another choice of name shows whether the tests really need this one."""
    for name in names:
        texts = {change: _with_another(name, change) for change in scene.changes if change.is_text}
        files: dict[str, Entry | None] = {
            change.path: change.holding(text)
            for change, text in texts.items()
            if text is not None and text != change.new
        }
        if name.kind == "file":
            change = next(change for change in scene.changes if change.path == name.path)
            files |= {name.path: None, f"{change.folder}/other_{change.name}": change.after}
        what = f"Nothing gives the {name.kind} `{name.text}`, and the solution with another"
        move = Move(True, files) if files and None not in texts.values() else None
        yield Attempt(name.text, Reason.UNSTATED_NAME, what, move, name.path)


def _with_another(name: Name, change: Change) -> str | None:
    word = name.text.removesuffix(".py")
    other = re.sub(r"^-*", r"\g<0>other_", word)
    if word not in change.new:
        return change.new
    if name.kind == "message":
        return change.new.replace(word, "that is not allowed")
    if name.kind == "name" and change.language == "python":
        return renamed(change.new, word, other)
    edge = ("(?<=[\"'])", "(?=[\"'])") if name.kind == "key" else (r"(?<!\w)", r"(?!\w)")
    return other.join(re.split(re.escape(word).join(edge), change.new))


def unproven(scene: Scene, names: tuple[Name, ...]) -> list[Finding]:
    messages = (f"The tests import `{name.text}`, which nothing gives." for name in names)
    return [finding(Reason.UNSTATED_NAME, scene.brief.place("tests"), m) for m in messages]


def _spelling(text: str) -> str:
    return " ".join(text.lower().split())


def _introduced(scene: Scene) -> Iterator[Name]:
    tests = scene.brief.tests_text
    words, quoted = set(re.findall(r"[\w-]+", tests)), set(_QUOTED.findall(tests))
    words |= set(re.findall(r"\w+", tests))
    phrases = sorted(text for text in quoted if " " in text.strip() and len(text) > 7)
    # One file among many made to a pattern, such as a copy or a part, is named by that pattern.
    made = [change for change in scene.targets if change.is_text and not change.before]
    for change in made if len(made) <= 2 else ():
        stem = posixpath.splitext(change.name)[0]
        is_imported = re.search(rf"(from|import) [\w.]*\b{re.escape(stem)}\b", tests)
        if (change.name in tests or is_imported) and not scene.brief.says(re.escape(stem)):
            yield Name("file", change.name, change.path)
    for change in scene.targets:
        if not change.is_text:
            continue
        added = "\n".join(line for edit in change.edits for line in change.added(edit))
        for name in _defined(change):
            if name in words and name not in _COMMON and len(name) > 2 and name not in change.old:
                yield Name("name", name, change.path)
        flags = (one or other for one, other in _FLAG.findall(added))
        yield from (Name("flag", flag, change.path) for flag in flags if flag in words)
        is_json = change.path.endswith(".json")
        keys = (_JSON_KEY if is_json else _KEY).findall(added) if is_json or change.language else []
        # A key in an output that the solution's own text lacks was worked out from the input.
        chosen = (key for key in keys if change.language or key in scene.brief.solution_text)
        yield from (Name("key", key, change.path) for key in chosen if key in quoted)
        complaints = "\n".join(filter(_COMPLAINT.search, added.split("\n")))
        for message in _QUOTED.findall(complaints)[:100]:
            needed = (text for text in phrases if text in message)
            yield from (Name("message", text, change.path) for text in needed)


def _defined(change: Change) -> Iterator[str]:
    if change.language == "python":
        names = (definition.name.rpartition(".")[2] for definition in definitions(change.new))
        yield from (name for name in names if not name.startswith("__"))
        yield from re.findall(r"(?m)^([A-Z][A-Z\d_]+) *[:=]", change.new)
        yield from re.findall(r"\bself\.([a-z]\w+) *=[^=]", change.new)
        tree = parse(change.new) or ast.Module([], [])
        for arguments in (node for node in ast.walk(tree) if isinstance(node, ast.arguments)):
            optional = arguments.args[len(arguments.args) - len(arguments.defaults) :]
            yield from (argument.arg for argument in (*optional, *arguments.kwonlyargs))
    elif change.language:
        yield from (one or other for one, other in _DEFINED.findall(change.new))
        kinds = ("Name.Function", "Name.Class")
        yield from (t.text for t in tokens(change.language, change.new) if t.is_a(*kinds))
        yield from re.findall(r"(?m)^func (?:\([^)]*\) )?([A-Z]\w*)", change.new)


def _imported(scene: Scene) -> Iterator[Name]:
    for target in scene.sources:
        module = re.escape(target.name.removesuffix(".py"))
        imports = rf"(?m)^\s*from (?:\w+\.)*{module} import (\([^)]*\)|.*)"
        for listed in re.findall(imports, scene.brief.tests_text):
            for name in re.findall(r"(?:^|[,(])\s*(\w+)", listed):
                yield Name("name", name, target.path)
