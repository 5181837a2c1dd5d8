"""Declarations in JavaScript, TypeScript, Go and Rust, from tree-sitter."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from boatyard.toolchains.declarations.record import Declaration, Kind
from boatyard.toolchains.syntax.nodes import below, text

_MAX_SIGNATURE = 600
_FUNCTIONS = frozenset(
    {"function_declaration", "generator_function_declaration", "function_signature"}
    | {"method_definition", "method_signature", "abstract_method_signature"}
    | {"method_declaration", "method_elem", "function_item", "function_signature_item"}
    | {"macro_definition"}
)
_LAMBDAS = frozenset({"arrow_function", "function_expression", "generator_function"})
_TYPES = frozenset(
    {"class_declaration", "abstract_class_declaration", "interface_declaration"}
    | {"enum_declaration", "type_alias_declaration", "type_spec", "type_alias"}
    | {"struct_item", "enum_item", "trait_item", "union_item", "type_item"}
)
_VALUES = frozenset(
    {"variable_declarator", "const_spec", "var_spec", "const_item", "static_item", "pair"}
    | {"field_definition", "public_field_definition", "property_signature", "enum_assignment"}
    | {"field_declaration", "enum_variant", "assignment_expression"}
)
# These hold declarations, and are none themselves.
_HOLDERS = frozenset(
    {"export_statement", "ambient_declaration", "lexical_declaration", "variable_declaration"}
    | {"expression_statement", "internal_module", "module", "statement_block", "object"}
    | {"class_body", "interface_body", "object_type", "enum_body", "struct_type", "interface_type"}
    | {"type_declaration", "const_declaration", "var_declaration", "var_spec_list"}
    | {"field_declaration_list", "enum_variant_list", "declaration_list", "mod_item"}
    | {"parenthesized_expression", "call_expression", "arguments", "unary_expression"}
)
_PREFIXES = {
    "type_spec": "type ",
    "type_alias": "type ",
    "const_spec": "const ",
    "var_spec": "var ",
}
_EXPORT = re.compile(r"^(?:module\.)?exports\.|(?<=\.)prototype\.")


def declared(parent: Node, owner: str = "", header: str = "") -> Iterator[Declaration]:
    for node in parent.named_children:
        if node.type in _HOLDERS or _is_called_at_once(node):
            yield from declared(node, owner, header)
        elif node.type == "impl_item":
            trait = _head(node) if node.child_by_field_name("trait") else ""
            yield from declared(node, _type_name(_field(node, "type")), trait)
        elif node.type in _TYPES:
            yield from _type(node, _joined(owner, _field(node, "name")))
        elif node.type in _FUNCTIONS:
            receiver = _type_name(_field(node, "receiver").split("[")[0].rpartition(" ")[2])
            yield from _function(
                node, node, _joined(receiver or owner, _field(node, "name")), header
            )
        elif node.type in _VALUES:
            yield from _value(node, owner)
        elif node.type == "property_identifier" and parent.type == "enum_body":
            yield Declaration("attribute", _joined(owner, text(node)), text(node), "")


def _is_called_at_once(node: Node) -> bool:
    """Older JavaScript keeps a whole module inside one function."""
    holder = node.parent.type if node.parent else ""
    return node.type in _LAMBDAS and holder in ("parenthesized_expression", "call_expression")


def _type(node: Node, name: str) -> Iterator[Declaration]:
    inner = node.child_by_field_name("type")
    if inner and inner.type in ("struct_type", "interface_type"):
        signature = f"type {_field(node, 'name')} {inner.type.removesuffix('_type')}"
    else:
        signature = _head(node)
    yield Declaration("class", name, signature, _code(node, _FUNCTIONS), (), _doc(node))
    yield from declared(node, name)


def _function(node: Node, function: Node, name: str, header: str = "") -> Iterator[Declaration]:
    listed = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    names = ("identifier", "shorthand_property_identifier_pattern")
    parameters = [text(each) for each in below(listed) if each.type in names] if listed else []
    signature = _head(node, function)
    yield Declaration(
        "method" if "." in name else "function",
        name,
        f"{header} {{ {signature} }}" if header else signature,
        _code(node),
        tuple(parameters),
        _doc(node),
    )
    owner = name.rpartition(".")[0] or name
    for each in below(function) if b"this." in (function.text or b"") else ():
        is_assigned = each.type == "assignment_expression"
        if is_assigned and (field := re.fullmatch(r"this\.(\w+)", _field(each, "left"))):
            yield Declaration("attribute", f"{owner}.{field[1]}", field[1], "")


def _value(node: Node, owner: str) -> Iterator[Declaration]:
    labels = (_field(node, field) for field in ("name", "property", "key", "left"))
    label = _EXPORT.sub("", next(filter(None, labels), "").strip("'\""))
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if value and label in ("module.exports", "exports"):
        label = _field(value, "name")
        if not label:
            yield from declared(node, owner)
    if not re.fullmatch(r"[\w$#.]+", label):
        return
    name = _joined(owner, label)
    if value and value.type in _LAMBDAS:
        yield from _function(node, value, name)
    elif value and value.type == "class":
        yield from _type(value, name)
    elif not (value and text(value) == label):
        kind: Kind = "attribute" if "." in name else "constant"
        signature = _before(node, value)
        others = [_joined(owner, text(each)) for each in node.children_by_field_name("name")[1:]]
        for each in [name, *filter(lambda other: not other.endswith(","), others)]:
            yield Declaration(kind, each, signature, _code(node), (), _doc(node))
        if value and value.type in ("object", "assignment_expression"):
            yield from declared(node, name if value.type == "object" else owner)


def _head(node: Node, function: Node | None = None) -> str:
    """Its text up to its body."""
    if node.type == "macro_definition":
        return f"macro_rules! {_field(node, 'name')}"
    body = (function or node).child_by_field_name("body")
    return _before(node, None if body and body.type.startswith("ordered_field") else body)


def _before(node: Node, end: Node | None) -> str:
    data = (node.text or b"")[: end.start_byte - node.start_byte if end else None]
    head = " ".join(data[:_MAX_SIGNATURE].decode(errors="replace").split())
    return _PREFIXES.get(node.type, "") + head.rstrip(" =:;,")


def _code(root: Node, without: frozenset[str] = frozenset()) -> str:
    tokens, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.type.endswith("comment") or node.type in without or node.type in (";", ","):
            continue
        if not node.children or node.type.endswith(("string", "string_literal")):
            tokens.append(text(node).strip("'\""))
        else:
            pending += reversed(node.children)
    return " ".join(tokens)


def _doc(node: Node) -> str:
    while node.parent and node.parent.type in _HOLDERS and not node.prev_named_sibling:
        if node.parent.type.endswith(("body", "list", "block", "object", "_type")):
            break
        node = node.parent
    comments, above = [], node.prev_named_sibling
    while above and above.end_point.row >= node.start_point.row - 1:
        if above.type.endswith("comment"):
            comments.append(text(above).rstrip())
        elif above.type != "attribute_item":
            break
        node, above = above, above.prev_named_sibling
    doc = "\n".join(reversed(comments)).replace("*/", "")
    return re.sub(r"(?m)^[ \t]*(?:/\*+|\*|//[/!]?) ?", "", doc).strip()


def _field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def _type_name(written: str) -> str:
    words = re.findall(r"\w+", written.split("<")[0])
    return words[-1] if words else ""


def _joined(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name
