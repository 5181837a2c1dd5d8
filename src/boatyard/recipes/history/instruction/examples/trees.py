"""Takes apart tests in JavaScript, TypeScript, Go and Rust."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping

from tree_sitter import Node, Tree

from boatyard.recipes.history.instruction.examples.sheet import ROWS, Piece, Row, Source, Test
from boatyard.toolchains.syntax.nodes import below
from boatyard.toolchains.syntax.nodes import text as text_of

_CHECK = re.compile(
    r"\b(?:expect\w*|(?:debug_)?assert\w*|require(?=\.[A-Z])|should|check\w*(?=\(t\b))\s?[.(!]"
    r"|\bt\.(?!Run|Parallel|Helper|Log|Set|Temp|Clean|Skip|plan|end|mock)\w+\(|\(t, "
)
_TEST = re.compile(r"(?:t\.)?(?:[fx]?it|test|tap|tape|specify)(?:[A-Z.]\w*)*")
_GROUP = re.compile(r"(?:describe|suite|context)(?:[A-Z.]\w*)*")
_HOOK = re.compile(r"before(?:Each|All)?|setup")
_LAMBDAS = ("arrow_function", "function_expression")
_STRINGS = ("template_string", "raw_string_literal", "string_literal")
_TABLES = ("array", "literal_value", "array_expression")
_LOOPED = re.compile(r"(?:\brange |\bof |\bin &?|\.each\()(\w+)|\b(\w+)\.forEach\(")
_IN_LOOP = re.compile(r"for\b[^\n]*\b(?:range|of|in) &?\[|\[")
_TARGETS = {
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec", "type_spec"), "name"),
    **dict.fromkeys(("short_var_declaration", "assignment_expression"), "left"),
    "assignment_statement": "left",
    "let_declaration": "pattern",
}
_HOLDERS = ("_declaration", "expression_statement", "export_statement", "_list")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")


def read(tree: Tree, data: bytes) -> list[Test]:
    reader = _Reader(tree.root_node, data)
    return list(reader.tests(tree.root_node, "", {}, (), ()))


class _Reader:
    def __init__(self, root: Node, data: bytes) -> None:
        strings = (node.byte_range for node in below(root) if node.type in _STRINGS)
        self._source = Source(data, strings, b"//")
        self._looped = {one or other for one, other in _LOOPED.findall(text_of(root))}

    def tests(
        self,
        block: Node,
        title: str,
        outer: Mapping[str, Piece],
        loops: tuple[Piece, ...],
        hooks: tuple[Piece, ...],
    ) -> Iterator[Test]:
        own: dict[str, Piece] = {}
        scope = ChainMap(own, outer)  # type: ignore[arg-type]
        statements = _statements(block)
        for node in statements:
            callee, _, function = _call(node)
            if function and _HOOK.fullmatch(callee):
                hooks += self._steps(function)
            elif _defined(node) and not _is_test(node):
                piece = self._piece(node)
                own |= {name: piece for name in piece.defines if name not in own}
        for node in statements:
            callee, label, function = _call(node)
            name = f"{title} {label}".strip()
            if _is_test(node):
                name = text_of(node.child_by_field_name("name"))
                panics = [mark for mark in _attributes(node) if "should_panic" in mark]
                steps = (*(Piece(f"// {mark}") for mark in panics), *self._steps(node))
                yield Test(name, steps, scope)
            elif function and _TEST.fullmatch(callee):
                steps = hooks + self._steps(function)
                yield Test(name, steps, scope, loops + self._each(node, function))
            elif body := (function or node).child_by_field_name("body"):
                if function and _GROUP.fullmatch(callee):
                    yield from self.tests(
                        body, name, scope, loops + self._each(node, function), hooks
                    )
                elif node.type == "mod_item":
                    yield from self.tests(body, title, scope, loops, hooks)
                elif function or node.type.startswith("for_"):
                    head = self._source.cut(node.start_byte, body.start_byte + 1)
                    loop = Piece(head, closer="});" if function else "}")
                    yield from self.tests(body, title, scope, (*loops, loop), hooks)

    def _each(self, statement: Node, function: Node) -> tuple[Piece, ...]:
        """`test.each(rows)(title, (a, b) => ...)` is a loop over those rows."""
        callee = statement.named_children[0].child_by_field_name("function")
        given = callee.child_by_field_name("arguments") if callee else None
        if not callee or not given or ".each" not in text_of(callee.children[0]):
            return ()
        listed = function.child_by_field_name("parameters") or function.named_children[0]
        names, text = frozenset(_names(listed)), text_of(listed).removeprefix("(").removesuffix(")")
        table = (
            given.named_children[0] if given.type == "arguments" and given.named_children else given
        )
        rows = self._rows(table) if table.type == "array" else ()
        is_spread = any(e.type == "array" for e in table.children) if rows else len(names) > 1
        text = (
            text_of(listed.named_children[0]) if listed.named_children and not is_spread else text
        )
        values = f"[\n    {ROWS}\n]" if rows else self._source.cut(*table.byte_range)
        head = f"for (const {f'[{text}]' if is_spread else text or '_'} of {values}) {{"
        return (Piece(head, names, rows, closer="}"),)

    def _steps(self, function: Node) -> tuple[Piece, ...]:
        body = function.child_by_field_name("body")
        if not body:
            return ()
        return tuple(map(self._piece, _statements(body) if body.type.endswith("block") else [body]))

    def _piece(self, node: Node) -> Piece:
        text, defines = text_of(node), frozenset(_defined(node))
        is_import = node.type.startswith(("import", "use_")) or "= require(" in text
        is_check = not node.type.startswith("function") and bool(_CHECK.search(text))
        has_cases = bool(defines & self._looped) or (is_check and bool(_IN_LOOP.match(text)))
        tables = (each for each in below(node) if each.type in _TABLES)
        table = next(tables, None) if has_cases else None
        if table and table.start_point.row + 2 < table.end_point.row:
            text = self._source.cut(node.start_byte, node.end_byte, table.byte_range)
            return Piece(text, defines, self._rows(table), is_check)
        text = self._source.cut(*node.byte_range)
        return Piece(text, defines, is_check=is_check, is_import=is_import)

    def _rows(self, table: Node) -> tuple[Row, ...]:
        return tuple(Row(self._source.cut(*each.byte_range)) for each in _statements(table))


def _statements(block: Node) -> list[Node]:
    found = [node for node in block.named_children if not node.type.endswith("comment")]
    return _statements(found[0]) if found and found[0].type == "statement_list" else found


def _call(statement: Node) -> tuple[str, str, Node | None]:
    """What `callee(title, function)` calls, its title and its function."""
    call = statement.named_children[0] if statement.type == "expression_statement" else None
    given = call.child_by_field_name("arguments") if call else None
    if not call or not given or not given.named_children:
        return "", "", None
    callee = re.split(r"[(`<]", text_of(call.child_by_field_name("function")), maxsplit=1)[0]
    first = given.named_children[0]
    title = text_of(first)[1:-1] if first.type.endswith("string") else "*"
    title = re.sub(r"\$\{[^}]{0,200}\}|%[a-z#]|\$[\w.]+", "*", re.sub(r"\\(.)", r"\1", title))
    return callee, title, next((n for n in given.named_children if n.type in _LAMBDAS), None)


def _is_test(node: Node) -> bool:
    if node.type == "function_item":
        return any(re.search(r"test\b", mark) for mark in _attributes(node))
    is_go = node.type == "function_declaration" and text_of(node.children[0]) == "func"
    name = text_of(node.child_by_field_name("name"))
    return is_go and name.startswith(("Test", "Fuzz", "Example"))


def _attributes(node: Node) -> Iterator[str]:
    above = node.prev_named_sibling
    while above and above.type == "attribute_item":
        yield text_of(above)
        above = above.prev_named_sibling


def _defined(node: Node) -> list[str]:
    if node.type in _TARGETS:
        return [
            name
            for part in node.children_by_field_name(_TARGETS[node.type])
            for name in _names(part)
        ]
    if node.type in ("import_statement", "use_declaration"):
        return _names(node)
    if name := node.child_by_field_name("name"):
        return [text_of(name)]
    is_holder = node.type.endswith(_HOLDERS)
    return [name for child in node.named_children for name in _defined(child)] if is_holder else []


def _names(node: Node) -> list[str]:
    return [text_of(each) for each in below(node) if each.type in _NAMES]
