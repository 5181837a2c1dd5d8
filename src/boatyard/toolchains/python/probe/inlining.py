"""Writes out the functions that do a test's checking for it, so that their checks can be shown."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .definitions import CannotCutError, Function, Globals, source_of, undecorated

_MAX_DEPTH, _MAX_CALLS = 3, 40


class Inliner:
    """`owner` is the test's class, if it has one. `calls` counts those that were written out."""

    def __init__(self, owner: Any, may_copy: Callable[[Any], bool], names: Globals) -> None:
        self._owner, self._may_copy, self._globals = owner, may_copy, names
        self.calls = 0

    def expand(self, block: list[ast.stmt], module: ModuleType, depth: int = 0) -> list[ast.stmt]:
        expanded = []
        for statement in block:
            if isinstance(statement, (ast.For, ast.With, ast.AsyncWith, ast.If)):
                statement.body = self.expand(statement.body, module, depth)
            try:
                expanded += self._written_out(statement, module, depth)
            except CannotCutError:
                expanded.append(statement)
        return expanded

    def _written_out(self, statement: ast.stmt, module: ModuleType, depth: int) -> list[ast.stmt]:
        call = statement.value if isinstance(statement, ast.Expr) else None
        call = call.value if isinstance(call, ast.Await) else call
        if not isinstance(call, ast.Call) or depth == _MAX_DEPTH or self.calls == _MAX_CALLS:
            raise CannotCutError
        function = self._resolve(call.func, module)
        if type(function) is not FunctionType or not self._may_copy(inspect.getmodule(function)):
            raise CannotCutError
        node, origin = source_of(function)
        undecorated(node)
        if any(isinstance(part, (ast.Return, ast.Yield)) for part in ast.walk(node)):
            raise CannotCutError
        arguments = list(_arguments(node, function, call))
        body = self.expand(node.body, origin, depth + 1)
        if not any(_is_check(part) for each in body for part in ast.walk(each)):
            raise CannotCutError
        self.calls += 1
        self._globals.gather([node.args, *body], origin)
        return [ast.copy_location(each, statement) for each in (*arguments, *body)]

    def _resolve(self, name: ast.expr, module: ModuleType) -> object:
        if isinstance(name, ast.Name):
            return self._owner if name.id == "self" else vars(module).get(name.id)
        if isinstance(name, ast.Attribute):
            found = inspect.getattr_static(self._resolve(name.value, module), name.attr, None)
            return found.__func__ if type(found) in (staticmethod, classmethod) else found
        return None


def _is_check(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or getattr(node, "attr", "").startswith(
        ("assert", "raises")
    )


def _arguments(node: Function, function: FunctionType, call: ast.Call) -> Iterator[ast.stmt]:
    """An assignment for each parameter."""
    keywords = {keyword.arg or "**": keyword.value for keyword in call.keywords}
    if "**" in keywords or any(isinstance(each, ast.Starred) for each in call.args):
        raise CannotCutError
    positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    own = [ast.Name(name, ast.Load()) for name in positional[:1] if name in ("self", "cls")]
    try:
        bound = inspect.signature(function).bind(*own, *call.args, **keywords)
    except TypeError as error:
        raise CannotCutError from error
    defaults: dict[str, Any] = dict(zip(positional[::-1], node.args.defaults[::-1]))
    defaults.update(zip((each.arg for each in node.args.kwonlyargs), node.args.kw_defaults))
    for name, parameter in bound.signature.parameters.items():
        value = bound.arguments.get(name, defaults.get(name, {}))
        if parameter.kind == parameter.VAR_POSITIONAL:
            value = ast.Tuple(list(value), ast.Load())
        elif parameter.kind == parameter.VAR_KEYWORD:
            value = ast.Dict([ast.Constant(key) for key in value], list(value.values()))
        if getattr(value, "id", None) != name:
            yield ast.Assign([ast.Name(name, ast.Store())], value)
