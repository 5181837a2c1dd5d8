"""Bugs within one expression."""

import ast
import itertools
import re
from collections.abc import Iterator

from boatyard.toolchains.python.mutations.source import Edit, Kind, Source, last_line

_ARITHMETIC = {
    b"+": b"-",
    b"-": b"+",
    b"*": b"+",
    b"/": b"*",
    b"//": b"/",
    b"%": b"//",
    b"**": b"*",
    b"<<": b">>",
    b">>": b"<<",
    b"|": b"&",
    b"&": b"|",
    b"^": b"|",
}
_AUGMENTED = {b"+=": b"-=", b"-=": b"+=", b"*=": b"+=", b"/=": b"*=", b"|=": b"&=", b"&=": b"|="}
_OPPOSITE = {
    b"==": b"!=",
    b"!=": b"==",
    b"<": b">",
    b">": b"<",
    b"<=": b">=",
    b">=": b"<=",
    b"is": b"is not",
    b"is not": b"is",
    b"in": b"not in",
    b"not in": b"in",
}
_BOUNDARY = {b"<": b"<=", b"<=": b"<", b">": b">=", b">=": b">"}
_BOOLEAN = {b"and": b"or", b"or": b"and"}
_SIMILAR_PAIRS = (
    *(("min", "max"), ("any", "all"), ("list", "tuple"), ("floor", "ceil"), ("keys", "values")),
    *(("lower", "upper"), ("lstrip", "rstrip"), ("startswith", "endswith"), ("find", "rfind")),
    *(("split", "rsplit"), ("partition", "rpartition"), ("ljust", "rjust"), ("pop", "popleft")),
    *(("append", "extend"), ("union", "intersection"), ("bisect_left", "bisect_right")),
    *(("takewhile", "dropwhile"), ("issubset", "issuperset"), ("match", "search")),
)
_SIMILAR = {"strip": "rstrip", "deepcopy": "copy", "setdefault": "get", "sorted": "list"} | {
    one: other for pair in _SIMILAR_PAIRS for one, other in (pair, pair[::-1])
}
_BUILT_INS = frozenset(("min", "max", "any", "all", "list", "tuple", "sorted"))
_WRAPPERS = frozenset(
    ("abs", "sorted", "reversed", "list", "tuple", "set", "dict", "int", "float", "str", "bool")
)
_FINISHERS = frozenset(("strip", "lstrip", "rstrip", "lower", "upper", "copy", "casefold"))
_ODD = re.compile(
    rb"[-+]=? ?0(?![\w.])|[*/]=? ?1(?![\w.])|popleft\([^)]|\b(\w+ is \w+) (?:or|and) \1\b"
)
_NEAR = 60
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)


def edits_in(source: Source, statement: ast.stmt) -> Iterator[Edit]:
    """Looks at the statement's own expressions, not at those of the statements inside it."""
    if isinstance(statement, ast.AugAssign):
        gap = (statement.target, statement.value)
        yield from _operator(source, Kind.ARITHMETIC_OPERATOR, *gap, _AUGMENTED)
    if isinstance(statement, (ast.If, ast.While)):
        yield from _negations(source, statement.test)
    pending = [child for name, child in _children(statement) if name != "annotation"]
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.JoinedStr):
            pending += (child for _, child in _children(node))
            yield from (e for e in _edits_of(source, node) if not _stands_out(source, e))


def _stands_out(source: Source, edit: Edit) -> bool:
    """No person writes `x + 0`, or `x is True or x is True`, so either would mark the spot."""
    start, end, data = max(0, edit.start - _NEAR), edit.end + _NEAR, source.data
    edited = data[start : edit.start] + edit.text + data[edit.end : end]
    return len(_ODD.findall(edited)) > len(_ODD.findall(data[start:end]))


def _children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, (ast.expr, ast.keyword, ast.comprehension, ast.withitem)):
                yield name, child


def _edits_of(source: Source, node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.BinOp():
            yield from _arithmetic(source, node)
        case ast.Compare(left=left, comparators=rights):
            for one, other in itertools.pairwise([left, *rights]):
                yield from _operator(source, Kind.COMPARISON_OPERATOR, one, other, _OPPOSITE)
                yield from _operator(source, Kind.BOUNDARY, one, other, _BOUNDARY)
        case ast.BoolOp():
            yield from _clauses(source, node)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            yield from _negations(source, test)
            if _is_atom(body) and _is_atom(orelse):
                yield source.swap(Kind.SWAPPED_BRANCHES, body, orelse)
        case ast.comprehension(ifs=tests):
            for test in tests:
                yield from _negations(source, test)
        case ast.Constant(value=bool(value)):
            yield source.replace(Kind.CONSTANT, node, b"False" if value else b"True")
        case ast.Constant(value=int(value)) if source.text(node).isdigit():
            for near in (value + 1, value - 1) if value else (1,):
                yield source.replace(Kind.CONSTANT, node, b"%d" % near)
        case ast.Slice(lower=lower, upper=upper):
            for bound in filter(None, (lower, upper)):
                yield from _shifts(source, bound)
        case ast.Call():
            yield from _calls(source, node)


def _operator(
    source: Source, kind: Kind, left: ast.expr, right: ast.expr, changes: dict[bytes, bytes]
) -> Iterator[Edit]:
    """The tree has no place for an operator: it is what lies between the operands' brackets."""
    found = re.fullmatch(rb"[\s)\\]*([^#]*?)[\s(\\]*", source.between(left, right))
    if found and found[1] in changes:
        start = source.end(left)
        yield Edit(kind, start + found.start(1), start + found.end(1), changes[found[1]])


def _arithmetic(source: Source, node: ast.BinOp) -> Iterator[Edit]:
    left, right = node.left, node.right
    textual = any(
        isinstance(side, (ast.JoinedStr, ast.List, ast.Tuple))
        or (isinstance(side, ast.Constant) and isinstance(side.value, (str, bytes)))
        for side in (left, right)
    )
    if not textual:
        yield from _operator(source, Kind.ARITHMETIC_OPERATOR, left, right, _ARITHMETIC)
    ordered = (ast.Add,) if textual else (ast.Sub, ast.Div, ast.FloorDiv, ast.Pow, ast.LShift)
    if isinstance(node.op, ordered) and _is_atom(left) and _is_atom(right):
        yield source.swap(Kind.SWAPPED_OPERANDS, left, right)
    one = isinstance(right, ast.Constant) and right.value == 1
    if one and isinstance(node.op, (ast.Add, ast.Sub)) and _is_atom(left):
        yield source.replace(Kind.OFF_BY_ONE, node, source.text(left))


def _shifts(source: Source, bound: ast.expr) -> Iterator[Edit]:
    if _is_atom(bound) and not isinstance(bound, ast.Constant):
        for shift in (b" + 1", b" - 1"):
            yield source.replace(Kind.OFF_BY_ONE, bound, source.text(bound) + shift)


def _negations(source: Source, test: ast.expr) -> Iterator[Edit]:
    if isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from _negations(source, value)
    elif isinstance(test, ast.UnaryOp) and source.text(test).startswith(b"not "):
        yield source.replace(Kind.NEGATED_CONDITION, test, source.text(test)[4:].lstrip(b" "))
    elif _is_atom(test) and not isinstance(test, ast.Constant):
        yield source.replace(Kind.NEGATED_CONDITION, test, b"not " + source.text(test))


def _clauses(source: Source, node: ast.BoolOp) -> Iterator[Edit]:
    for one, other in itertools.pairwise(node.values):
        yield from _operator(source, Kind.BOOLEAN_OPERATOR, one, other, _BOOLEAN)
        if source.between(one, other).strip() in _BOOLEAN:
            yield Edit(Kind.DROPPED_CLAUSE, source.end(one), source.end(other), lost=other)
            if one is node.values[0]:
                yield Edit(Kind.DROPPED_CLAUSE, source.start(one), source.start(other), lost=one)


def _calls(source: Source, call: ast.Call) -> Iterator[Edit]:
    function, arguments = call.func, call.args
    name = function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")
    if name in _SIMILAR and isinstance(function, ast.Name) == (name in _BUILT_INS):
        end = source.end(function)
        yield Edit(Kind.SIMILAR_CALL, end - len(name), end, _SIMILAR[name].encode())
    if name == "range" and arguments:
        yield from _shifts(source, arguments[:2][-1])

    if isinstance(function, ast.Attribute) and name in _FINISHERS and _is_atom(function.value):
        yield source.replace(Kind.UNWRAPPED_CALL, call, source.text(function.value), call)
    lone = len(arguments) == 1 and not call.keywords and _is_atom(arguments[0])
    if lone and isinstance(function, ast.Name) and name in _WRAPPERS:
        yield source.replace(Kind.UNWRAPPED_CALL, call, source.text(arguments[0]))

    if name not in ("isinstance", "issubclass", "getattr", "hasattr", "setattr", "super"):
        for one, other in itertools.pairwise(arguments):
            texts = {source.text(one), source.text(other)}
            if _is_atom(one) and _is_atom(other) and len(texts - {b"self", b"cls"}) == 2:
                yield source.swap(Kind.SWAPPED_ARGUMENTS, one, other)
    given: list[ast.expr | ast.keyword] = [*arguments, *call.keywords]
    given.sort(key=source.start)
    for before, keyword in itertools.pairwise(given):
        if isinstance(keyword, ast.keyword) and source.between(before, keyword).strip() == b",":
            yield Edit(Kind.DROPPED_ARGUMENT, source.end(before), source.end(keyword), lost=keyword)


def _is_atom(node: ast.expr) -> bool:
    """Whether it can be moved anywhere with no brackets added."""
    return isinstance(node, _ATOMS) and node.lineno == last_line(node)
