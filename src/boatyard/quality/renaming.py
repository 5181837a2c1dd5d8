"""Gives something that Python code defines another name, without changing what the code does."""

import ast
import re
import sys
from collections.abc import Iterator

from boatyard.quality.seeing.definitions import parse


def renamed(text: str, old: str, new: str) -> str | None:
    """None if some use of the name may or may not be the code's own."""
    if not (tree := parse(text)):
        return None
    places = set(_places(tree, old))
    if None in places:
        return None
    lines = text.removeprefix("\ufeff").encode(errors="surrogateescape").splitlines(keepends=True)
    word = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(old.encode()))
    for number, column in sorted(filter(None, places), reverse=True):
        line = lines[number - 1]
        if found := word.search(line, column):
            lines[number - 1] = line[: found.start()] + new.encode() + line[found.end() :]
    return b"".join(lines).decode(errors="surrogateescape")


def _places(tree: ast.Module, name: str) -> Iterator[tuple[int, int] | None]:
    """The line, and a byte at or before each use that is to change."""
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    own = {node.name for node in ast.walk(tree) if isinstance(node, kinds)}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=found) | ast.arg(arg=found) | ast.alias(name=found) if found == name:
                yield node.lineno, node.col_offset
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node.name == name:
                yield node.lineno, node.col_offset
            case ast.Attribute(value=owner, attr=found) if found == name:
                root = owner.id if isinstance(owner, ast.Name) else ""
                if root in ("self", "cls", *own):
                    yield owner.end_lineno or 0, owner.end_col_offset or 0
                elif root not in sys.stdlib_module_names:
                    yield None
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)) if called in own:
                yield from ((k.lineno, k.col_offset) for k in node.keywords if k.arg == name)
