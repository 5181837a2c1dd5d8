"""Bugs that remove or rearrange whole statements."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from boatyard.toolchains.python.mutations import Kind
from boatyard.toolchains.syntax.lines import own_lines, with_gap
from boatyard.toolchains.syntax.mutations.source import Edit, Source
from boatyard.toolchains.syntax.nodes import COMMENTS, below, expression_of, field, parts, text

_IFS = ("if_statement", "if_expression")
_JUMPS = {"break": "continue", "continue": "break"}
# Without these a program hangs, leaks or does not start, and shows no wrong value.
_VITAL = re.compile(r"(super|.*\.(R?Lock|R?Unlock|Done|Wait|Close))\(")


def edits_of(source: Source, node: Node) -> Iterator[Edit]:
    if node.type in source.grammar.blocks and len(statements := _statements(node)) > 1:
        for statement in statements:
            yield from _removal(source, statement, is_last=statement == statements[-1])
    elif node.type in _IFS:
        yield from _branches(source, node)
    elif node.type.endswith(("_statement", "_expression")) and _is_loop_jump(source, node):
        word = node.children[0]
        yield Edit(Kind.LOOP_CONTROL, word.start_byte, word.end_byte, _JUMPS[word.type].encode())


def _statements(block: Node) -> list[Node]:
    """A `case` also holds what it matches."""
    colon = next((child.end_byte for child in block.children if child.type == ":"), 0)
    return [part for part in parts(block) if part.start_byte >= colon]


def _removal(source: Source, statement: Node, *, is_last: bool) -> Iterator[Edit]:
    grammar, witness = source.grammar, None
    inner = expression_of(statement)
    if inner.type in grammar.assignments:
        kind = Kind.REMOVED_ASSIGNMENT
    elif inner.type == "call_expression" and inner != statement and not _VITAL.match(text(inner)):
        kind = Kind.REMOVED_CALL
    elif inner.type in _IFS and not field(inner, "alternative"):
        kind, witness = Kind.REMOVED_GUARD, _first(source, field(inner, "consequence"))
    elif inner.type in grammar.loops and not (is_last and "return" in text(inner)):
        kind, witness = Kind.REMOVED_LOOP, _first(source, field(inner, "body"))
    else:
        return
    if lines := own_lines(source.data, statement):
        yield Edit(kind, *with_gap(source.data, *lines), b"", (statement,), witness)


def _first(source: Source, body: Node | None) -> Node | None:
    return next(iter(parts(body)), None) if body and body.type in source.grammar.blocks else body


def _branches(source: Source, node: Node) -> Iterator[Edit]:
    one, other = field(node, "consequence"), field(node, "alternative")
    other = parts(other)[0] if other and other.type == "else_clause" else other
    if not one or not other or not {one.type, other.type} <= source.grammar.blocks:
        return
    # A comment would then stand under a condition that it contradicts.
    is_commented = any(part.type in COMMENTS for part in below(node))
    if not is_commented and not text(field(node, "condition")).startswith("let "):
        yield source.swap(Kind.SWAPPED_BRANCHES, one, other)


def _is_loop_jump(source: Source, node: Node) -> bool:
    """Not the `break` that ends a `case`, nor one with a label or a value."""
    if not node.children or node.children[0].type not in _JUMPS or parts(node):
        return False
    owner = node.parent
    while owner and owner.type not in source.grammar.loops:
        if re.search("switch|select_|loop_", owner.type):
            return False
        owner = owner.parent
    return owner is not None
