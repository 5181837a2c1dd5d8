"""Compiles a hook into each branch of a function, to measure branch coverage in any image."""

import ast
import copy
from dataclasses import dataclass

from boatyard.toolchains.python.mutations.bodies import Body
from boatyard.toolchains.python.unparsing import unparse

_HOOK = "__took_branch__"  # probe/calls.py provides it.


@dataclass(frozen=True)
class Branches:
    """`text` is the body with hooks, which report indexes into `names`. 0 is the way in."""

    text: str
    names: tuple[str, ...]


def find_branches(body: Body) -> Branches:
    """Both ways of each condition, a loop's body and its running out, each handler and case."""
    hooks = _Hooks()
    block = ast.Module([ast.Expr(_hook(0)), *copy.deepcopy(body.statements)], [])
    hooks.visit(_Verbatim(body).visit(block))
    text = body.indented(unparse(ast.fix_missing_locations(block)))
    return Branches(text, tuple(hooks.names))


def _hook(number: int, *condition: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(_HOOK, ast.Load()), [ast.Constant(number), *condition], [])


class _Verbatim(ast.NodeTransformer):
    """This Python would write some f-strings in a way that the project's cannot read."""

    def __init__(self, body: Body) -> None:
        self._source = body.source

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        is_one_line = node.lineno == node.end_lineno
        return ast.Name(self._source.text(node).decode(), ast.Load()) if is_one_line else node


class _Hooks(ast.NodeVisitor):
    def __init__(self) -> None:
        self.names = ["the function is entered"]

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.If() | ast.While() | ast.IfExp():
                node.test = self._either_way(node.test)
            case ast.comprehension():
                node.ifs = list(map(self._either_way, node.ifs))
            case ast.For():
                loop = f"the loop over `{ast.unparse(node.iter)}`"
                node.body.insert(0, self._reached(f"{loop} has a turn"))
                node.orelse.insert(0, self._reached(f"{loop} runs out"))
            case ast.ExceptHandler():
                caught = ast.unparse(node.type) if node.type else "anything"
                node.body.insert(0, self._reached(f"`{caught}` is caught"))
            case ast.match_case():
                node.body.insert(0, self._reached(f"`case {ast.unparse(node.pattern)}` matches"))
        self.generic_visit(node)

    def _either_way(self, test: ast.expr) -> ast.expr:
        if isinstance(test, ast.Constant):
            return test
        self.names += (f"`{ast.unparse(test)}` is {way}" for way in ("true", "false"))
        return _hook(len(self.names) - 2, test)

    def _reached(self, name: str) -> ast.stmt:
        self.names.append(name)
        return ast.Expr(_hook(len(self.names) - 1))
