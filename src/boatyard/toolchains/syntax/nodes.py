"""Ways to look at a tree that are the same in every grammar."""

from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from boatyard.toolchains.syntax import parse

MAX_FILE_BYTES = 2 << 20
COMMENTS = frozenset(("comment", "line_comment", "block_comment", "hash_bang_line"))
STRINGS = frozenset(
    (
        *("string", "template_string", "regex", "string_literal", "char_literal"),
        *("interpreted_string_literal", "raw_string_literal", "rune_literal"),
    )
)
NUMBERS = frozenset(("number", "int_literal", "integer_literal", "float_literal"))
NAMES = frozenset(
    (
        *("identifier", "type_identifier", "package_identifier"),
        *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    )
)


def read(path: str, data: bytes) -> Node | None:
    """None for a file that is huge, is not UTF-8, or has syntax that the grammar does not know."""
    if len(data) > MAX_FILE_BYTES:
        return None
    try:
        data.decode()
    except UnicodeError:
        return None
    tree = parse(path, data)
    return tree.root_node if tree and not tree.root_node.has_error else None


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, *names: str) -> Node | None:
    """Follows each named field in turn."""
    for name in names:
        node = node.child_by_field_name(name) if node else None
    return node


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments. Go's blocks hold theirs in a list, which is opened."""
    found: list[Node] = []
    for child in node.named_children if node else ():
        if child.type == "statement_list":
            found += parts(child)
        elif child.type not in COMMENTS:
            found.append(child)
    return found


def below(node: Node, *, until: Collection[str] = ()) -> Iterator[Node]:
    """It and all in it, in order. Nodes of a type in `until` are given but not entered."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if current is node or current.type not in until:
            pending += reversed(current.children)


def above(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def names_in(nodes: Iterable[Node]) -> set[str]:
    return {text(leaf) for node in nodes for leaf in below(node) if leaf.type in NAMES}


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def expression_of(statement: Node) -> Node:
    return parts(statement)[0] if statement.type == "expression_statement" else statement


def unbracketed(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(inner := parts(node)) == 1:
        node = inner[0]
    return node


def attributes(node: Node) -> list[Node]:
    """Rust's attributes are the siblings before an item."""
    found, before = [], node.prev_named_sibling
    while before and (before.type == "attribute_item" or before.type in COMMENTS):
        found += [before] * (before.type == "attribute_item")
        before = before.prev_named_sibling
    return found
