"""Lays a test out as plain statements: its parameters, fixtures, set-up, then its own body."""

from __future__ import annotations

import ast
import copy
import inspect
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .definitions import (
    FUNCTIONS,
    CannotCutError,
    Function,
    Globals,
    bindings,
    copied,
    parsed,
    source_of,
    undecorated,
)
from .inlining import Inliner
from .stand_ins import StandIns

_SELF = ("request.cls", "request.instance")
_OF_UNITTEST = re.compile(r"assert|subTest|fail|skipTest|add(Async)?Cleanup$|enterContext$")
_SET_UP = ("setUp", "asyncSetUp", "setup_method")


class FlatTest:
    """`self.x` becomes `x`, defined in `setup` as the test's class defines it.

    `inputs` are the parameters and fixtures that it takes. One that `patches` changes its process.
    With `may_copy`, helpers that check are written out from the modules that it allows.
    """

    def __init__(
        self,
        item: Any,
        is_test_module: Callable[[ModuleType], bool],
        may_copy: Callable[[ModuleType], bool] | None = None,
    ) -> None:
        self._item, self._is_test_module = item, is_test_module
        self._may_copy = may_copy or is_test_module
        self._globals = Globals(is_test_module)
        self._members: dict[str, ast.expr] = {}
        self._stand_ins = StandIns()
        self.inputs: set[str] = set()
        self._setup: list[ast.stmt] = []

        function, module = source_of(item.function)
        undecorated(function)
        self.name = function.name
        self.is_async = isinstance(function, ast.AsyncFunctionDef)
        if may_copy:
            inliner = Inliner(item.cls, may_copy, self._globals)
            function.body = inliner.expand(function.body, module)
            if not inliner.calls:
                raise CannotCutError
        self._taken = {n.id for n in ast.walk(function) if isinstance(n, ast.Name)}
        patches = self._stand_ins.start_patches(function)
        for name in (
            *filter(self._sets_members, item.fixturenames),
            *(a.arg for a in function.args.args),
        ):
            self._provide(name, function, module)
        for name in _SET_UP:
            method = getattr(item.cls, name, None)
            if method and is_test_module(sys.modules[method.__module__]):
                node, origin = source_of(method)
                body = [s for s in node.body if "super" not in ast.dump(s)]
                self._add(body, origin)
        self._add(patches, module)
        self.body = self._adopt([*map(_WithoutReturn().visit, function.body)], module)
        self.imports = [*self._globals.imports, *self._stand_ins.imports]
        self.patches = self._stand_ins.patches
        self.setup = [*self._globals.statements, *self._setup]

    def _adopt(self, statements: list[ast.stmt], module: ModuleType) -> list[ast.stmt]:
        self._globals.gather(statements, module)
        plain = [_WithoutSelf(self._member).visit(statement) for statement in statements]
        return self._stand_ins.rewritten(plain)

    def _add(self, statements: list[ast.stmt], module: ModuleType) -> None:
        adopted = self._adopt(statements, module)
        self._setup += adopted

    def _sets_members(self, name: str) -> bool:
        """Whether a fixture, which the test need not name, leaves values on `self`."""
        definitions = self._item._fixtureinfo.name2fixturedefs.get(name)
        if not self._item.cls or not definitions:
            return False
        try:
            fixture, origin = source_of(definitions[-1].func)
        except CannotCutError:
            return False
        return self._is_test_module(origin) and any(
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) in ("self", *_SELF)
            for node in ast.walk(fixture)
        )

    def _provide(self, name: str, user: Function, module: ModuleType) -> None:
        if name == "self" or name in self.inputs:
            return
        self.inputs.add(name)
        parameters = getattr(getattr(self._item, "callspec", None), "params", {})
        definitions = self._item._fixtureinfo.name2fixturedefs.get(name)
        is_own = definitions and self._is_test_module(sys.modules[definitions[-1].func.__module__])
        if name in parameters:
            given = f"{name}_param" if is_own else name
            self._add([_assign(given, self._parameter(name, parameters[name], user))], module)
        elif not is_own:
            self._setup += self._stand_ins.define(name)
        if is_own:
            fixture, origin = source_of(definitions[-1].func)
            _WithoutRequest(f"{name}_param").visit(undecorated(fixture))
            for argument in fixture.args.args:
                self._provide(argument.arg, fixture, origin)
            self._add(self._set_up_by(fixture.body, name), origin)

    def _set_up_by(self, block: list[ast.stmt], name: str) -> list[ast.stmt]:
        """What a fixture does before the test. Nothing, if that takes a branch to tell."""
        for index, statement in enumerate(block):
            result = statement.value if isinstance(statement, ast.Expr) else statement
            if isinstance(result, (ast.Return, ast.Yield)):
                return [*block[:index], *([_assign(name, result.value)] if result.value else [])]
            if isinstance(statement, (ast.Try, ast.With)) and _gives(statement):
                entered = self._stand_ins.enter(getattr(statement, "items", []))
                return [*block[:index], *entered, *self._set_up_by(statement.body, name)]
        return [] if any(map(_gives, block)) else block

    def _parameter(self, name: str, value: object, function: Function) -> ast.expr:
        try:
            if ast.literal_eval(literal := ast.parse(repr(value), mode="eval").body) == value:
                return literal
        except (SyntaxError, ValueError, TypeError, RecursionError):
            pass
        marks = [m for m in self._item.own_markers if m.name == "parametrize"]
        calls = [d for d in function.decorator_list if "parametrize" in ast.dump(d)]
        for mark, call in zip(marks, reversed(calls)):
            if written := _as_written(name, value, mark.args, call):
                return written
        if inspect.isclass(value) or inspect.isfunction(value):
            self._setup.append(ast.ImportFrom(value.__module__, [ast.alias(value.__name__)], 0))
            return ast.Name(value.__name__, ast.Load())
        raise CannotCutError

    def _member(self, name: str) -> ast.expr:
        if name in self._members:
            return self._members[name]
        found = self._class_binding(name)
        prefix = "make_" if found and isinstance(found[0], FUNCTIONS) else "the_"
        plain = prefix + name if name in self._taken else name
        self._members[name] = ast.Name(plain, ast.Load())
        if found:
            statement, module = found
            if isinstance(statement, (ast.Assign, ast.AnnAssign)) and (value := statement.value):
                if isinstance(value, ast.Call) and ast.unparse(value.func) == "staticmethod":
                    value = value.args[0]
                if isinstance(value, (ast.Name, ast.Attribute)):
                    self._globals.gather([value], module)
                    self._members[name] = value
                    return value
                statement = _assign(plain, value)
            elif isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                statement.name = plain
            if isinstance(statement, FUNCTIONS):
                statement.decorator_list = []
                statement.args.args = [a for a in statement.args.args if a.arg != "self"]
            if isinstance(statement, ast.ClassDef):
                self._globals.gather([statement], module)
                self._setup.append(statement)
            else:
                self._add([statement], module)
        return self._members[name]

    def _class_binding(self, name: str) -> tuple[ast.stmt, ModuleType] | None:
        for owner in getattr(self._item.cls, "__mro__", ()):
            module = sys.modules[owner.__module__]
            if name in vars(owner) and self._may_copy(module) and module.__file__:
                for node in bindings(owner.__name__, parsed(module.__file__).body):
                    for statement in bindings(name, getattr(node, "body", [])):
                        return undecorated(copied(statement)), module
        return None


class _WithoutSelf(ast.NodeTransformer):
    def __init__(self, member: Callable[[str], ast.expr]) -> None:
        self._member = member

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node  # Its methods have a `self` of their own.

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        on_self = isinstance(node.value, ast.Name) and node.value.id == "self"
        if not on_self or _OF_UNITTEST.match(node.attr):
            return self.generic_visit(node)
        member = copy.copy(self._member(node.attr))
        if isinstance(member, (ast.Name, ast.Attribute)):
            member.ctx = node.ctx
        return member


class _WithoutReturn(ast.NodeTransformer):
    """A test may return early on some platform. One that failed here did not."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Return):
            return ast.copy_location(ast.Pass(), node)
        return node if isinstance(node, (*FUNCTIONS, ast.expr)) else self.generic_visit(node)


class _WithoutRequest(ast.NodeTransformer):
    def __init__(self, parameter: str) -> None:
        self._names = {"request.param": parameter, **dict.fromkeys(_SELF, "self")}

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = self._names.get(f"{getattr(node.value, 'id', '')}.{node.attr}")
        return ast.Name(name, ast.Load()) if name else self.generic_visit(node)


def _gives(statement: ast.stmt) -> bool:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return False
    return any(isinstance(node, (ast.Return, ast.Yield)) for node in ast.walk(statement))


def _as_written(name: str, value: object, given: Any, call: ast.expr) -> ast.expr | None:
    """The expression in a `parametrize` decorator's list that gave this value."""
    if not isinstance(call, ast.Call) or len(call.args) < 2 or len(given) < 2:
        return None
    names = given[0].replace(",", " ").split() if isinstance(given[0], str) else list(given[0])
    if name not in names or not isinstance(call.args[1], (ast.List, ast.Tuple)):
        return None
    for row, node in zip(given[1], call.args[1].elts):
        if isinstance(node, ast.Call) and type(row).__name__ == "ParameterSet":
            values, nodes = row.values, node.args
        elif len(names) == 1 and isinstance(given[0], str):
            values, nodes = [row], [node]
        else:
            values, nodes = row, getattr(node, "elts", [])
        if len(nodes) == len(names) and values[names.index(name)] is value:
            return nodes[names.index(name)]
    return None


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=1)
