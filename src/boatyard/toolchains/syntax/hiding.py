"""Takes tests out of a file, with what only they used, so that the rest still compiles."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from tree_sitter import Node

from boatyard.toolchains.syntax.grammar import GO, JAVASCRIPT, RUST, Grammar
from boatyard.toolchains.syntax.imports import imports_of, without_name
from boatyard.toolchains.syntax.lines import own_lines, without_lines
from boatyard.toolchains.syntax.nodes import (
    NAMES,
    above,
    below,
    expression_of,
    field,
    read,
    text,
)
from boatyard.toolchains.syntax.suite import TestFunction, find_tests, role_of, spans_for_tests

_AIDS = ("function_item", "macro_definition", "const_item", "static_item")
_ALL_TESTS = re.compile(r"(^|[/_])tests(/|\.rs$)")


def without_tests(
    path: str,
    data: bytes,
    grammar: Grammar,
    hidden: Collection[TestFunction],
    needed: Collection[str] = (),
) -> bytes | None:
    """None if a test shares a line with other code. The tests were found in this same `data`.

    Helpers whose names are `needed` stay, even with no test left to use them.
    """
    root = read(path, data)
    if root is None:
        return None
    kept = [test.node for test in find_tests(root, grammar)]
    gone = {test.node.start_byte for test in hidden}
    kept = [node for node in kept if node.start_byte not in gone]
    spans = {own_lines(data, _emptied(test.node, kept, grammar)) for test in hidden}
    if None in spans:
        return None
    before = _uses(root, grammar)
    data = without_lines(data, filter(None, spans))
    while root := read(path, data):
        tidier = next(_tidied(path, root, data, grammar, before, needed), None)
        if tidier is None:
            return data
        data = tidier
    return None


def _emptied(test: Node, kept: list[Node], grammar: Grammar) -> Node:
    """The largest group or loop that holds this test, and none that is kept."""
    widest = test
    for owner in above(test) if grammar is JAVASCRIPT else ():
        if any(owner.start_byte <= node.start_byte < owner.end_byte for node in kept):
            break
        call = expression_of(owner)
        is_each = text(field(call, "function")).endswith(".forEach")
        if owner.type in grammar.loops or (call != owner and (role_of(call) or is_each)):
            widest = owner
    return widest


def _uses(root: Node, grammar: Grammar) -> Counter[str]:
    imports = ("import_declaration", "import_statement", "use_declaration")
    names = (node for node in below(root, until=imports) if node.type in NAMES)
    if grammar is GO:
        # A variable may have a package's name, but only a package's is always followed by a dot.
        names = (node for node in names if text(node.next_sibling) == ".")
    return Counter(map(text, names))


def _tidied(
    path: str,
    root: Node,
    data: bytes,
    grammar: Grammar,
    before: Counter[str],
    needed: Collection[str],
) -> Iterator[bytes]:
    """The file without one more thing that has lost its last use."""
    now = _uses(root, grammar)
    for imported in imports_of(root, grammar):
        name, statement = imported.name, imported.statement
        # What `require` gives is named as any variable is, and so is counted once.
        own = statement.type in ("lexical_declaration", "variable_declaration")
        is_unused = (
            now[name] < before[name] and _uses(statement.parent or root, grammar)[name] == own
        )
        if is_unused and (new := without_name(data, imported)) != data:
            yield new
    # The crate's own functions stay, even one that only a hidden test called.
    spans = [range(len(data))] if _ALL_TESTS.search(path) else spans_for_tests(root, grammar)
    for node in below(root, until=(*_AIDS, "impl_item")) if grammar is RUST else ():
        name = text(field(node, "name"))
        is_orphan = node.type in _AIDS and now[name] == 1 < before[name] and name not in needed
        is_aid = is_orphan and any(node.start_byte in span for span in spans)
        if is_aid and not text(node).startswith("pub") and (lines := own_lines(data, node)):
            yield without_lines(data, [lines])
