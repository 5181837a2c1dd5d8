"""A test's checks, turned into plain code: to keep their effects, or to print what they test."""

from __future__ import annotations

import ast
import copy
from dataclasses import dataclass

_OPERATORS: dict[str, ast.cmpop] = {
    "assertNotEqual": ast.NotEq(),
    "assertIs": ast.Is(),
    "assertIsNot": ast.IsNot(),
    "assertIn": ast.In(),
    "assertNotIn": ast.NotIn(),
    "assertLess": ast.Lt(),
    "assertLessEqual": ast.LtE(),
    "assertGreater": ast.Gt(),
    "assertGreaterEqual": ast.GtE(),
}
_RAISES = {"raises": 1, "assertRaises": 1, "assertRaisesRegex": 2}
_BLOCKS = (ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.If)
_TRANSPARENT = ("warns", "deprecated_call", "assertWarns", "assertWarnsRegex", "subTest")


@dataclass(frozen=True)
class Check:
    """`views` are ways to show what is checked, best first. `effect` only runs it."""

    views: list[list[ast.stmt]]
    effect: list[ast.stmt]
    raises: bool = False


def as_check(statement: ast.stmt) -> Check:
    """A statement that checks nothing has no views, and is its own effect."""
    if isinstance(statement, ast.Assert):
        return _of_value(statement.test)
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        name = _name(call)
        if name in _RAISES and len(call.args) > _RAISES[name]:
            function, *arguments = call.args[_RAISES[name] :]
            inner: ast.expr = ast.Call(function, arguments, call.keywords)
            if isinstance(function, ast.Lambda) and not arguments:
                inner = function.body
            return _of_raising(call.args[0], [ast.Expr(inner)])
        if name.startswith("assert") and _on_self(call) and call.args:
            return _of_value(_asserted(name, call.args))
    if isinstance(statement, ast.With) and len(statement.items) == 1:
        context = statement.items[0].context_expr
        if isinstance(context, ast.Call) and _name(context) in _RAISES and context.args:
            return _of_raising(context.args[0], statement.body)
        if isinstance(context, ast.Call) and _name(context) in _TRANSPARENT:
            return _of_block(statement.body)
    if isinstance(statement, _BLOCKS):
        body = _of_block(statement.body)
        views = [[_with_body(statement, view)] for view in body.views]
        return Check(views, [_with_body(statement, body.effect)], body.raises)
    return Check([], [statement])


def _of_block(block: list[ast.stmt]) -> Check:
    checks = [as_check(statement) for statement in block]
    views = [
        [s for other in checks for s in (view if other is check else other.effect)]
        for check in checks
        for view in check.views
    ]
    effect = [statement for check in checks for statement in check.effect]
    return Check(views, effect, any(check.raises for check in checks))


def _with_body(
    statement: ast.For | ast.AsyncFor | ast.While | ast.With | ast.AsyncWith | ast.If,
    body: list[ast.stmt],
) -> ast.stmt:
    changed = copy.copy(statement)
    changed.body = body or [ast.Pass()]
    return changed


def _of_raising(error: ast.expr, body: list[ast.stmt]) -> Check:
    *before, last = body
    ignored = ast.Try(body, [ast.ExceptHandler(error, None, [ast.Pass()])], [], [])
    shown = [[*before, _shown(last.value)]] if isinstance(last, ast.Expr) else []
    return Check([*shown, body], [ignored], raises=True)


def _of_value(test: ast.expr) -> Check:
    effect: list[ast.stmt] = [
        ast.Expr(operand)
        for operand in _operands(test)
        if any(isinstance(node, (ast.Call, ast.Subscript, ast.Await)) for node in ast.walk(operand))
        and "approx" not in ast.dump(operand)
    ]
    return Check([[_shown(value)] for value in _telling(test)], effect)


def _operands(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Eq, ast.Is)):
        return [test.left, *test.comparators]
    return [test]


def _telling(test: ast.expr) -> list[ast.expr]:
    """Either operand may be the one under test: the one whose value the bug changes is."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _telling(test.operand)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return [value for part in test.values for value in _telling(part)]
    if not isinstance(test, ast.Compare):
        return [test, _call("bool", test)]
    named = (o for o in _operands(test) if any(isinstance(n, ast.Name) for n in ast.walk(o)))
    return [*(operand for operand in named if operand is not test), test]


def _asserted(name: str, arguments: list[ast.expr]) -> ast.expr:
    if name.endswith("IsInstance"):
        return _call("isinstance", *arguments[:2])
    if name.endswith("None"):
        return ast.Compare(arguments[0], [ast.Is()], [ast.Constant(None)])
    if len(arguments) > 1 and (name in _OPERATORS or name.endswith(("Equal", "Equals"))):
        return ast.Compare(arguments[0], [_OPERATORS.get(name, ast.Eq())], [arguments[1]])
    return arguments[0]


def _shown(value: ast.expr) -> ast.stmt:
    plain = isinstance(value, ast.Compare) or (
        isinstance(value, ast.Call) and _name(value) in ("len", "bool", "isinstance", "repr")
    )
    return ast.Expr(_call("print", value if plain else _call("repr", value)))


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _on_self(call: ast.Call) -> bool:
    return getattr(getattr(call.func, "value", None), "id", None) == "self"
