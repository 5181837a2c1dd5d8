"""Finds the source of what a test uses, so that a script cut from it can stand alone."""

from __future__ import annotations

import ast
import functools
import importlib.util
import inspect
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, Union

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_Node = TypeVar("_Node", bound=ast.AST)
_DIRNAME = re.compile(r"[\w.]+\(([\w.]*(abs|real)path\()?__file__\)+")
_PARENT = re.compile(r"([\w.]*Path)\(__file__\)(\.(resolve|absolute)\(\))?\.parent")


class CannotCutError(Exception):
    """The test leans on something that a short script cannot hold."""


@functools.cache
def parsed(file: str) -> ast.Module:
    source = Path(file).read_bytes()
    tree = ast.parse(source)
    if b"__file__" in source:
        _WithFolder(str(Path(file).parent)).visit(tree)
    return tree


class _WithFolder(ast.NodeTransformer):
    """Tests find their data from `__file__`, which in a script would lead elsewhere."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if getattr(node.func, "attr", getattr(node.func, "id", "")) == "dirname" and (
            _DIRNAME.fullmatch(ast.unparse(node))
        ):
            return ast.copy_location(ast.Constant(self._folder), node)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "parent" and (found := _PARENT.fullmatch(ast.unparse(node))):
            return ast.parse(f"{found[1]}({self._folder!r})", mode="eval").body
        return self.generic_visit(node)


@functools.cache
def _functions_in(file: str) -> dict[int, Function]:
    return {
        node.decorator_list[0].lineno if node.decorator_list else node.lineno: node
        for node in ast.walk(parsed(file))
        if isinstance(node, FUNCTIONS)
    }


def copied(node: _Node) -> _Node:
    """As `copy.deepcopy`, which is slower."""
    twin: _Node = pickle.loads(pickle.dumps(node))
    return twin


def source_of(function: Any) -> tuple[Function, ModuleType]:
    """A copy of the function's tree, to change freely, and the module that it was written in."""
    try:
        function = inspect.unwrap(function)
        code = function.__code__
        node = _functions_in(code.co_filename)[code.co_firstlineno]
        return copied(node), sys.modules[function.__module__]
    except (AttributeError, KeyError, OSError) as error:
        raise CannotCutError from error


def bindings(name: str, block: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The last statement that binds `name`, with any later ones that fill it in."""
    found: list[ast.stmt] = []
    for statement in block:
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) and statement.name == name:
            found = [statement]
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for node in (node for target in targets for node in ast.walk(target)):
                if isinstance(node, ast.Name) and node.id == name:
                    found = [statement] if isinstance(node.ctx, ast.Store) else [*found, statement]
    return found


def names_read(statements: Sequence[ast.AST]) -> list[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    read = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    return list(dict.fromkeys(read))


class Globals:
    """Gathers imports of the project, and copies of whatever the test modules define."""

    def __init__(self, is_test_module: Callable[[ModuleType], bool]) -> None:
        self.imports: list[ast.stmt] = []
        self.statements: list[ast.stmt] = []
        self._is_test_module = is_test_module
        self._seen: set[object] = set()

    def gather(self, statements: Sequence[ast.AST], module: ModuleType) -> None:
        for name in names_read(statements):
            self._define(name, module)

    def _define(self, name: str, module: ModuleType) -> None:
        if (name, module) in self._seen or name not in vars(module) or not module.__file__:
            return
        self._seen.add((name, module))
        tree = parsed(module.__file__)
        defined = bindings(name, tree.body)
        # `library.DEBUG = True` fills in a name that an import binds.
        if not defined or name in names_read(getattr(defined[0], "targets", [])):
            self._import(name, module, tree)
        for statement in defined:
            if statement not in self._seen:
                self._seen.add(statement)
                bare = undecorated(copied(statement))
                self.gather([bare], module)
                self.statements.append(bare)

    def _import(self, name: str, module: ModuleType, tree: ast.Module) -> None:
        for statement in _imports(tree.body):
            for alias in statement.names:
                bound = alias.asname or alias.name.partition(".")[0]
                if isinstance(statement, ast.Import):
                    if bound == name and alias.name in sys.modules:
                        self.imports.append(ast.Import([alias]))
                    continue
                if bound not in (name, "*"):
                    continue
                relative = "." * statement.level + (statement.module or "")
                origin = sys.modules.get(importlib.util.resolve_name(relative, module.__package__))
                alias = ast.alias(name) if bound == "*" else alias
                if origin is None or not hasattr(origin, alias.name):
                    continue
                if self._is_test_module(origin):
                    self._define(alias.name, origin)
                    if alias.asname:
                        self.statements += ast.parse(f"{name} = {alias.name}").body
                else:
                    self.imports.append(ast.ImportFrom(origin.__name__, [alias], 0))
                return


def _imports(block: Sequence[ast.stmt]) -> Iterator[ast.Import | ast.ImportFrom]:
    for statement in block:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            yield statement
        elif isinstance(statement, (ast.If, ast.Try)):
            nested = ast.walk(statement)
            yield from (n for n in nested if isinstance(n, (ast.Import, ast.ImportFrom)))


def undecorated(statement: ast.stmt) -> ast.stmt:
    """Drops docstrings and functions' annotations: they only lengthen a script, or hint."""
    for node in ast.walk(statement):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, FUNCTIONS):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return statement
