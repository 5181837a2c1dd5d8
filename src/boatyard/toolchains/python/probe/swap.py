"""Puts an edit into effect in a running process, by replacing its functions' code objects."""

from __future__ import annotations
import __future__

import ast
import collections
import functools
import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

# A mutation, as screening.py sends it.
Edit = dict[str, Any]


class LiveCode:
    """The project's functions as they were after collection."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._functions: dict[tuple[str, str, int], list[FunctionType]]
        self._functions = collections.defaultdict(list)
        gc.unfreeze()
        for found in gc.get_objects():
            if type(found) is FunctionType and found.__code__.co_filename.startswith(workspace):
                code = found.__code__
                self._functions[code.co_filename, code.co_name, code.co_firstlineno].append(found)
        gc.freeze()

    def apply(self, edit: Edit) -> None:
        """Raises ValueError if the edit takes away a variable that a closure needs."""
        file = f"{self._workspace}/{edit['path']}"
        source = Path(file).read_bytes()
        first, last = edit["unit"]
        unit = source[first : edit["start"]] + edit["text"].encode() + source[edit["end"] : last]
        if edit["start"] <= first:
            self._remove_method(file, edit["classes"], edit["function"])
            return
        tree = _parse_unit(unit, edit["enclosing"][0], edit["classes"])
        # The edit is inside these, so they start on the lines that they did.
        enclosing = {
            (node.name, _first_line(node)): node
            for node in ast.walk(tree)
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
            and _first_line(node) in edit["enclosing"]
        }
        for key, node in enclosing.items():
            for function in self._functions.get((file, *key), [])[:1]:
                node.body.append(_mention(function.__code__.co_freevars, node))
        postponed = b"import annotations" in source
        flags = __future__.annotations.compiler_flag if postponed else 0
        for code in _nested(compile(tree, file, "exec", flags, dont_inherit=True)):
            if (key := (code.co_name, code.co_firstlineno)) in enclosing:
                for function in self._functions.get((file, *key), []):
                    function.__code__ = code

    def _remove_method(self, file: str, classes: list[str], name: str) -> None:
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("__file__") == file:
                try:
                    delattr(functools.reduce(getattr, classes, module), name)
                except AttributeError as error:
                    raise ValueError(error) from error
                return


def _parse_unit(text: bytes, line: int, classes: list[str]) -> ast.Module:
    """Compiling one function is many times quicker than compiling its file."""
    indented = text[:1].isspace()
    tree = ast.parse(b"\n" * (line - 1 - indented) + (b"if 1:\n" if indented else b"") + text)
    for name in reversed(classes):  # For `super()` and private names.
        outer = ast.parse(f"class {name}: pass")
        assert isinstance(outer.body[0], ast.ClassDef)
        outer.body[0].body, tree = tree.body, outer
    return tree


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _mention(names: tuple[str, ...], function: ast.stmt) -> ast.stmt:
    """Dead code that keeps a function's free variables, which new code must match."""
    statement = ast.parse(f"if 0: [{', '.join(names)}]").body[0]
    return ast.increment_lineno(statement, function.lineno - 1)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
