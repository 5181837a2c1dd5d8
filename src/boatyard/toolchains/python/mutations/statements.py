"""Bugs that remove, reorder or unwrap whole statements."""

import ast
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator

from boatyard.toolchains.python.mutations.source import Edit, Kind, Source, first_line, last_line

type Function = ast.FunctionDef | ast.AsyncFunctionDef

# Past this, a bug report no longer says enough for the code to be written again.
_MAX_LINES = 7
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr)
# Without these a class changes in ways that deleting an attribute does not imitate.
_STRUCTURAL = ("__new__", "__init__", "__eq__", "__hash__", "__init_subclass__", "__set_name__")


def edits_in(source: Source, function: Function, block: list[ast.stmt]) -> Iterator[Edit]:
    code = [statement for statement in block if not _is_docstring(statement)]
    for statement in filter(source.owns_lines, code):
        is_elif = source.text(statement).startswith(b"elif")
        kind = _removal_kind(statement)
        if kind and (len(code) > 1 or is_elif) and _can_go(statement, function):
            witness = statement.body[0] if isinstance(statement, ast.If) else None
            yield dataclasses.replace(_removal(source, kind, statement, block), witness=witness)
        match statement:
            case ast.Break() | ast.Continue():
                word = b"continue" if isinstance(statement, ast.Break) else b"break"
                yield source.replace(Kind.LOOP_CONTROL, statement, word)
            case ast.If(orelse=[first, *_]) if not source.text(first).startswith(b"elif"):
                yield from _swap(source, Kind.SWAPPED_BRANCHES, statement.body, statement.orelse)
            case ast.Try():
                yield from _handlers(source, function, statement)
    for one, other in itertools.pairwise(code):
        if isinstance(one, _SIMPLE) and isinstance(other, _SIMPLE) and _interact(one, other):
            yield from _swap(source, Kind.SWAPPED_STATEMENTS, [one], [other])


def method_removal(source: Source, owner: ast.ClassDef, method: Function) -> Iterator[Edit]:
    """Only where something takes its place: an inherited method, or Python's default."""
    code = [statement for statement in method.body if not _is_docstring(statement)]
    special = method.name.startswith("__") and method.name.endswith("__")
    public = owner.bases and not method.name.startswith("_")
    named_again = any(
        isinstance(node, ast.Name) and node.id == method.name for node in ast.walk(owner)
    )
    if (
        code
        and (special or public)
        and method.name not in _STRUCTURAL
        and len(owner.body) > 1
        and not method.decorator_list
        and not named_again
        and last_line(method) - code[0].lineno < _MAX_LINES
        and source.owns_lines(method)
    ):
        removal = _removal(source, Kind.REMOVED_METHOD, method, owner.body)
        yield dataclasses.replace(removal, lost=ast.Module(code, []), witness=code[0])


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _removal_kind(statement: ast.stmt) -> Kind | None:
    match statement:
        case ast.Assign() | ast.AugAssign():
            return Kind.REMOVED_ASSIGNMENT
        case ast.Expr(value=ast.Call()) | ast.Delete():
            return Kind.REMOVED_CALL
        case ast.If(orelse=[]):
            return Kind.REMOVED_GUARD
        case ast.For() | ast.While():
            return Kind.REMOVED_LOOP
        case ast.Break() | ast.Continue():
            return Kind.LOOP_CONTROL
    return None


def _bindings(node: ast.AST) -> Counter[str]:
    return Counter(
        child.arg if isinstance(child, ast.arg) else child.id
        for child in ast.walk(node)
        if isinstance(child, ast.arg)
        or (isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store))
    )


def _reads(node: ast.AST) -> Counter[str]:
    names = (child for child in ast.walk(node) if isinstance(child, ast.Name))
    return Counter(name.id for name in names if isinstance(name.ctx, ast.Load))


def _can_go(node: ast.stmt | ast.ExceptHandler, function: Function) -> bool:
    """It is short, and leaves no name undefined."""
    if last_line(node) - node.lineno >= _MAX_LINES:
        return False
    if not (bound := _bindings(node)):
        return True
    only_here = set(bound) - set(_bindings(function) - bound)
    shared = (n.names for n in ast.walk(function) if isinstance(n, ast.Nonlocal))
    return only_here.isdisjoint([*(_reads(function) - _reads(node)), *itertools.chain(*shared)])


def _removal(
    source: Source, kind: Kind, node: ast.stmt | ast.ExceptHandler, block: list[ast.stmt]
) -> Edit:
    """Takes its comments too, and any blank lines that would be left looking odd."""
    first, after = source.with_comments(node), last_line(node) + 1
    if block and node is block[0] and len(block) > 1:
        while source.is_blank(after):
            after += 1
    elif source.is_blank(after) or not block or node is block[-1]:
        while source.is_blank(first - 1):
            first -= 1
    return Edit(kind, source.line_start(first), source.line_start(after), lost=node)


def _interact(one: ast.stmt, other: ast.stmt) -> bool:
    """Whether order can matter, without the second needing a name that the first binds."""
    shared = set(_reads(one)) & {*_reads(other), *_bindings(other)}
    return bool(shared - {"self"}) and set(_bindings(one)).isdisjoint(_reads(other))


def _swap(
    source: Source, kind: Kind, upper: list[ast.stmt], lower: list[ast.stmt]
) -> Iterator[Edit]:
    ends = (upper[0], upper[-1], lower[0], lower[-1])
    if not all(map(source.owns_lines, ends)) or upper[0].col_offset != lower[0].col_offset:
        return
    lines = [
        line
        for block in (upper, lower)
        for line in (source.with_comments(block[0]), last_line(block[-1]) + 1)
    ]
    a, b, c, d = map(source.line_start, lines)
    if lines[3] - lines[0] <= 3 * _MAX_LINES:
        yield Edit(kind, a, d, source.data[c:d] + source.data[b:c] + source.data[a:b])


def _handlers(source: Source, function: Function, node: ast.Try) -> Iterator[Edit]:
    for handler in node.handlers:
        if not _can_go(handler, function) or not source.owns_lines(handler):
            continue
        if len(node.handlers) > 1:
            edit = _removal(source, Kind.REMOVED_HANDLER, handler, [])
            yield dataclasses.replace(edit, witness=handler.body[0])
        elif not node.orelse and not node.finalbody and source.owns_lines(node.body[0]):
            lines = source.lines[node.lineno : last_line(node.body[-1])]
            inner = source.lines[first_line(node.body[0]) - 1][: node.body[0].col_offset]
            outer = source.lines[node.lineno - 1][: node.col_offset]
            if any(quotes in line for line in lines for quotes in (b'"""', b"'''")):
                continue
            body = b"".join(
                outer + line[len(inner) :] if line.startswith(inner) else line for line in lines
            )
            start, end = source.line_start(node.lineno), source.line_start(last_line(node) + 1)
            yield Edit(Kind.REMOVED_HANDLER, start, end, body, handler, handler.body[0])
