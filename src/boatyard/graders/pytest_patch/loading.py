"""Loads the project's modules from source, never from bytecode, with optional rewriting."""

from __future__ import annotations

import ast
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Optional

Transform = Callable[[ast.Module], None]
Chooser = Callable[[str], Optional[Transform]]

_choosers: list[Chooser] = []


def install(workspace: str, chooser: Chooser) -> None:
    """`chooser` gets each module's path within the workspace. The first to answer wins."""
    _choosers.append(chooser)
    if len(_choosers) > 1:
        return
    stock = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.get_filename(fullname)
        if not path.startswith(f"{workspace}/"):
            return stock(self, fullname)
        source = self.get_data(path)
        for choose in _choosers:
            if transform := choose(path[len(workspace) + 1 :]):
                tree = ast.parse(source, path)
                transform(tree)
                return compile(tree, path, "exec", dont_inherit=True)
        return compile(source, path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def blocks(node: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly in a statement. Skipping expressions keeps walks quick."""
    parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    names = ("body", "orelse", "finalbody")
    return [block for part in parts for name in names if (block := getattr(part, name, None))]
