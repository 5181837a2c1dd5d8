"""The functions and classes that a change writes or edits."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from boatyard.quality.seeing.changes import Change

SCRIPT_LANGUAGES = ("javascript", "typescript")
_SCRIPT_NAME = re.compile(
    r"^(?:export +)?(?:async +)?(?:function\*? *|class +|const +)(\w+)(?! *= *require)"
    r"|^(?:module\.)?exports\.(\w+) *=",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Definition:
    """`name` is dotted for a method. `lines` count from 0."""

    name: str
    lines: range
    is_class: bool


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def definitions(text: str) -> list[Definition]:
    """Python's, outside any function."""
    tree = parse(text)
    return list(_within(tree.body, "")) if tree else []


def _within(body: list[ast.stmt], prefix: str) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            start = min(part.lineno for part in (node, *node.decorator_list))
            lines = range(start - 1, node.end_lineno or start)
            yield Definition(prefix + node.name, lines, isinstance(node, ast.ClassDef))
            if isinstance(node, ast.ClassDef):
                yield from _within(node.body, f"{prefix}{node.name}.")


def worked_on(change: Change, instruction: str) -> list[str]:
    """With no solution to go by, what the instruction calls, or else all that the file has."""
    called = re.findall(r"\b([A-Za-z_]\w*)\(", instruction)
    if change.language in SCRIPT_LANGUAGES:
        found = _SCRIPT_NAME.findall(change.new or change.old)
        return list(dict.fromkeys([one or other for one, other in found] or called))
    if change.language != "python":
        return []
    if not change.after:
        present = [d.name for d in definitions(change.old) if not d.is_class]
        return [name for name in present if name in called] or present or sorted(set(called))
    touched = {line for edit in change.edits for line in (max(0, edit.new.start - 1), *edit.new)}
    return [
        definition.name
        for definition in definitions(change.new)
        if not touched.isdisjoint(definition.lines) and not (definition.is_class and change.before)
    ]


def is_module_syntax(change: Change) -> bool:
    """Whether JavaScript has `import` and `export`, in place of `require`."""
    found = re.search(r"(?m)^(import|export) ", change.new or change.old)
    return bool(found) or change.path.endswith((".mjs", ".mts"))
