"""Bugs within one expression."""

import itertools
import re
from collections.abc import Iterator

from tree_sitter import Node

from boatyard.toolchains.python.mutations import Kind
from boatyard.toolchains.syntax.grammar import GO, JAVASCRIPT, RUST
from boatyard.toolchains.syntax.mutations.source import Edit, Source, is_atom, replace
from boatyard.toolchains.syntax.nodes import NUMBERS, STRINGS, above, below, field, parts, text

_ARITHMETIC = {"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<"}
_ARITHMETIC |= {"|": "&", "&": "|", "^": "|", "**": "*", ">>>": "<<"}
_ARITHMETIC |= {f"{old}=": f"{new}=" for old, new in _ARITHMETIC.items()}
_OPERATORS = {
    Kind.ARITHMETIC_OPERATOR: _ARITHMETIC,
    Kind.COMPARISON_OPERATOR: {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
    | {"<": ">", ">": "<", "<=": ">=", ">=": "<="},
    Kind.BOUNDARY: {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
    Kind.BOOLEAN_OPERATOR: {"&&": "||", "||": "&&", "??": "||"},
}
_ORDERED = ("-", "/", "%", "**")
# Their arguments' order does not matter, or any reader would see that it is wrong.
_FIXED_ARGUMENTS = re.compile(r"\b([mM]in|[mM]ax|make|append|replace(All)?|reduce|on|Equal\w*)$")
_SLICERS = ("slice", "substring", "splice", "take", "skip", "repeat")


def edits_of(source: Source, node: Node) -> Iterator[Edit]:
    match node.type:
        case "binary_expression":
            yield from _operators(node)
            yield from _operands(source, node)
        case (
            "augmented_assignment_expression" | "compound_assignment_expr" | "assignment_statement"
        ):
            yield from _operators(node)
        case "if_statement" | "if_expression" | "while_statement" | "while_expression":
            test = field(node, "condition")
            is_bracketed = test and source.grammar is JAVASCRIPT
            yield from _negations(parts(test)[0] if is_bracketed else test)
        case "ternary_expression":
            yield from _negations(field(node, "condition"))
            one, other = field(node, "consequence"), field(node, "alternative")
            if one and other and is_atom(one) and is_atom(other):
                yield source.swap(Kind.SWAPPED_BRANCHES, one, other)
        case "true" | "false" | "boolean_literal" if node.is_named:
            yield replace(Kind.CONSTANT, node, "false" if text(node) == "true" else "true")
        case kind if kind in NUMBERS:
            yield from _constants(node)
        case "slice_expression":
            yield from _shifts(field(node, "start"), field(node, "end"))
        case "range_expression":
            yield from _shifts(*parts(node))
            if node.child_count == 3 and node.children[1].type == "..=":
                yield replace(Kind.BOUNDARY, node.children[1], "..")
        case "call_expression":
            yield from _calls(source, node)
            yield from _arguments(source, node)
        case "selector_expression" if (name := field(node, "field")) and "Endian" in text(name):
            if text(name) in GO.similar:
                yield replace(Kind.SIMILAR_CALL, name, GO.similar[text(name)])


def _is_textual(node: Node) -> bool:
    sums = below(node, until=("call_expression", "subscript_expression", "index_expression"))
    return any(part.type in STRINGS and part.type[:4] not in ("rune", "char") for part in sums)


def _operators(node: Node) -> Iterator[Edit]:
    operator = field(node, "operator")
    for kind, changes in _OPERATORS.items():
        is_joining = kind == Kind.ARITHMETIC_OPERATOR and _is_textual(node)
        if operator and operator.type in changes and not is_joining:
            yield replace(kind, operator, changes[operator.type])


def _operands(source: Source, node: Node) -> Iterator[Edit]:
    left, right = field(node, "left"), field(node, "right")
    operator = text(field(node, "operator"))
    if not left or not right:
        return
    if operator in ("&&", "||", "??"):
        yield replace(Kind.DROPPED_CLAUSE, node, text(left), right)
        yield replace(Kind.DROPPED_CLAUSE, node, text(right), left)
    is_joining = operator == "+" and source.grammar is not RUST and _is_textual(node)
    is_ordered = operator in _ORDERED and right.type not in NUMBERS
    if (is_ordered or is_joining) and is_atom(left) and is_atom(right):
        yield source.swap(Kind.SWAPPED_OPERANDS, left, right)
    if operator in ("+", "-") and text(right) == "1":
        is_wrapped = node.parent and node.parent.type == "parenthesized_expression"
        is_needless = is_wrapped and is_atom(left) and node.parent and _is_operand(node.parent)
        whole = node.parent if is_needless and node.parent else node
        yield replace(Kind.OFF_BY_ONE, whole, text(left))


def _is_operand(node: Node) -> bool:
    return bool(node.parent and not node.parent.type.endswith("_statement"))


def _negations(test: Node | None) -> Iterator[Edit]:
    if test is None:
        return
    if test.type == "binary_expression" and text(field(test, "operator")) in ("&&", "||"):
        yield from _negations(field(test, "left"))
        yield from _negations(field(test, "right"))
    elif test.type == "unary_expression" and re.match(r"![^!(]", text(test)):
        yield replace(Kind.NEGATED_CONDITION, test, text(test)[1:])
    elif is_atom(test) and text(test) not in ("true", "false"):
        yield replace(Kind.NEGATED_CONDITION, test, f"!{text(test)}")


def _constants(node: Node) -> Iterator[Edit]:
    written = text(node)
    if node.parent and node.parent.type in ("field_expression", "array_type"):
        return
    if re.fullmatch(r"0|[1-9]\d{0,5}", written):
        value = int(written)
        for near in (value + 1, value - 1) if value else (1,):
            yield replace(Kind.CONSTANT, node, str(near))
    elif written in ("0.0", "1.0"):
        yield replace(Kind.CONSTANT, node, "1.0" if written == "0.0" else "0.0")
    elif re.fullmatch(r"0x[\da-fA-F]{2}", written) and (half := int(written, 16) >> 1):
        yield replace(Kind.CONSTANT, node, f"0x{half:02{'X' if written[2:].isupper() else 'x'}}")


def _shifts(*bounds: Node | None) -> Iterator[Edit]:
    for bound in bounds:
        if bound and is_atom(bound) and bound.type not in NUMBERS | STRINGS:
            # gofmt writes no spaces within an index.
            space = "" if bound.parent and bound.parent.type == "slice_expression" else " "
            for sign in "+-":
                yield replace(Kind.OFF_BY_ONE, bound, f"{text(bound)}{space}{sign}{space}1")


def _calls(source: Source, call: Node) -> Iterator[Edit]:
    grammar, function = source.grammar, field(call, "function")
    arguments = parts(field(call, "arguments"))
    member, owner_field, name_field = grammar.member
    owner = field(function, owner_field) if function and function.type == member else None
    name = field(function, name_field if owner else "name") or function
    is_own = text(owner) in ("this", "self") or (not owner and grammar is JAVASCRIPT)
    if name and text(name) in grammar.similar and not is_own:
        yield replace(Kind.SIMILAR_CALL, name, grammar.similar[text(name)])
    if owner and text(name) in _SLICERS:
        yield from _shifts(*arguments[:2])
    if call.parent and call.parent.type == "expression_statement":
        return
    if owner and function and text(name) in grammar.finishers and not is_own:
        lost = (*function.children[1:], *arguments)
        yield Edit(Kind.UNWRAPPED_CALL, owner.end_byte, call.end_byte, b"", lost)
    if function and text(function) in grammar.wrappers and [*map(is_atom, arguments)] == [True]:
        yield replace(Kind.UNWRAPPED_CALL, call, text(arguments[0]), function)


def _arguments(source: Source, call: Node) -> Iterator[Edit]:
    listed = field(call, "arguments")
    arguments = parts(listed) if listed and listed.type != "template_string" else []
    if _FIXED_ARGUMENTS.search(text(field(call, "function"))):
        return
    for one, other in itertools.pairwise(arguments):
        is_alike = source.grammar is JAVASCRIPT or _likely_type(one) == _likely_type(other)
        if is_atom(one) and is_atom(other) and is_alike:
            yield source.swap(Kind.SWAPPED_ARGUMENTS, one, other)
    if source.grammar is JAVASCRIPT and len(arguments) > 1 and is_atom(arguments[-1]):
        before, last = arguments[-2:]
        if source.data[before.end_byte : last.start_byte].strip() == b",":
            yield Edit(Kind.DROPPED_ARGUMENT, before.end_byte, last.end_byte, b"", (last,))


def _likely_type(value: Node) -> str:
    """A compiler refuses a swap of two types. Names such as `a1` and `a2` tend to have the same."""
    for owner in above(value) if value.type == "identifier" else ():
        for parameter in parts(field(owner, "parameters")):
            names = (*parameter.children_by_field_name("name"), field(parameter, "pattern"))
            if text(value) in map(text, names):
                return text(field(parameter, "type"))
    return re.sub(r"\d+|(?<![a-zA-Z])[a-z](?![a-zA-Z])", "?", text(value))
