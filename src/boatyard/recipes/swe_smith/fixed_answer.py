"""A lazy repair: the broken function does what it did, but always answers True, or always False."""

import ast
import textwrap
from typing import Any

from boatyard.toolchains.python.mutations import Kind, Mutation, apply
from boatyard.toolchains.python.mutations.source import first_line
from boatyard.toolchains.python.mutations.statements import Function
from boatyard.toolchains.python.unparsing import unparse

# A request to a probe travels in a variable.
_MAX_FUNCTION_BYTES = 30_000


def fixed_answers(correct: bytes, bug: Mutation) -> list[Mutation]:
    """Edits of the `correct` file, for a probe. Only an outermost function's result is forced."""
    first, last = bug.place.unit
    if len(bug.place.enclosing) > 1 or last - first > _MAX_FUNCTION_BYTES:
        return []
    if bug.kind == Kind.REMOVED_METHOD:
        broken = correct[first:last]
    else:
        broken = apply(correct, [bug])[first : last + len(bug.text) - (bug.end - bug.start)]
    original = _parsed(correct[first:last])
    # Only the body is replaced, so that the function starts on the line that it did.
    top = original.body[0]
    lines = correct[first:last].splitlines(keepends=True)
    above = first_line(top) - 2
    indent = lines[above][: top.col_offset].decode()
    if indent.strip():
        return []
    edits = []
    for answer in (True, False):
        function, forcing = _parsed(broken), _Forcing(answer)
        body = ast.Module([forcing.visit(statement) for statement in function.body], [])
        if forcing.count:
            text = textwrap.indent(unparse(body), indent).encode() + b"\n"
            start = first + sum(map(len, lines[:above]))
            edits.append(Mutation(Kind.CONSTANT, bug.place, start, last, text, bug.line))
    return edits


def _parsed(unit: bytes) -> Function:
    """Its lines are numbered from 2."""
    tree = ast.parse((b"if 1:\n" if unit[:1].isspace() else b"\n") + unit)
    return next(n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))


class _Forcing(ast.NodeTransformer):
    def __init__(self, answer: bool) -> None:
        self._answer, self.count = answer, 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Return) and node.value:
            self.count += 1
            both = ast.Tuple([node.value, ast.Constant(self._answer)], ast.Load())
            return ast.Return(ast.Subscript(both, ast.Constant(1), ast.Load()))
        is_apart = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr)
        return node if is_apart else self.generic_visit(node)
