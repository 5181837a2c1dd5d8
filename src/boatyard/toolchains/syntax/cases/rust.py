"""Cases from Rust tests, which check with macros."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from boatyard.toolchains.syntax.cases.case import Case, Step, split_tokens
from boatyard.toolchains.syntax.cases.cutter import MAX_ROWS, Branch, Cutter, Scope, Span
from boatyard.toolchains.syntax.imports import imports_of
from boatyard.toolchains.syntax.lines import Splice
from boatyard.toolchains.syntax.nodes import (
    above,
    below,
    expression_of,
    field,
    names_in,
    parts,
    text,
)
from boatyard.toolchains.syntax.scaffolds import render
from boatyard.toolchains.syntax.suite import spans_for_tests

_CHECK = re.compile(r"\b(\w*assert\w*|panic|unreachable)!")


class RustCutter(Cutter):
    def script(self, case: Case, secret: str) -> str:
        uses = []
        for used in imports_of(self.root, self.grammar):
            is_near = used.statement.parent == self._test(case).parent
            owners = [up for up in above(used.node) if up.type == "scoped_use_list"]
            path = "::".join([*(text(field(up, "path")) for up in owners[::-1]), text(used.node)])
            is_inner = path.startswith(("super", "crate"))
            if is_near and not is_inner and used.name in {*case.names, "*"}:
                uses.append(f"use {path};\n")
        return "".join(uses) + "\n" * bool(uses) + _body(case, 'println!("{:?}", @);')

    def setting(self, case: Case, script: str) -> str:
        spans = spans_for_tests(self.root, self.grammar)
        if any(span.start < case.test < span.stop for span in spans) or "tests/" not in self.path:
            return "It runs inside the crate, with the items that it names in scope."
        return ""

    def harness(self, cases: Mapping[int, Case], repeats: int) -> list[Splice]:
        """Each module gets a test of its own, after the last there, to have its names in scope."""
        modules: dict[int, dict[int, str]] = {}
        for number, case in cases.items():
            module = self._test(case).parent
            end = max(test.node.end_byte for test in self.tests if test.node.parent == module)
            show = 'boatyard_shown.push(format!("{:?}\\n", @));'
            modules.setdefault(end, {})[number] = _body(case, show)
        return [
            (end, end, b"\n" + render("cases", self.grammar, bodies=each, repeats=repeats).encode())
            for end, each in modules.items()
        ]

    def _test(self, case: Case) -> Node:
        return next(test.node for test in self.tests if test.node.start_byte == case.test)

    @cached_property
    def _helpers(self) -> dict[str, Node]:
        functions = (node for node in below(self.root) if node.type == "function_item")
        modules = [test.node.parent for test in self.tests]
        return {
            text(field(node, "name")): node
            for node in functions
            if node.parent in modules and _CHECK.search(text(node))
        }

    def _checked(self, node: Node) -> list[list[Span]] | None:
        node = expression_of(node)
        if node.type == "macro_invocation" and "assert" in (name := text(field(node, "macro"))):
            arguments = split_tokens(parts(node)[-1])
            if name.endswith("assert"):
                return [_sides(arguments[0])] if arguments else []
            return [list(arguments[: 1 if "matches" in name else 2])]
        subject = field(node, "value") if node.type == "match_expression" else None
        subject = subject or field(node, "condition", "value")
        return [[[subject]]] if subject and _CHECK.search(text(node)) else None

    def _entered(self, node: Node, scope: Scope) -> Iterable[Branch] | None:
        node = expression_of(node)
        if node.type == "call_expression" and (
            helper := self._helpers.get(text(field(node, "function")))
        ):
            names = [text(field(each, "pattern")) for each in parts(field(helper, "parameters"))]
            return self._called(helper, names, node, scope)
        if not _CHECK.search(text(node)) and names_in([node]).isdisjoint(self._helpers):
            return None
        if node.type == "for_expression":
            return ((parts(field(node, "body")), row) for row in self._turns(node, scope))
        return [(parts(node), scope)] if node.type == "block" else ()

    def _after(self, node: Node, scope: Scope) -> Scope | None:
        code = self._code([node], scope)
        name, value = field(node, "pattern") or field(node, "name"), field(node, "value")
        if not name:
            return scope.then(Step(code)) if code.text.endswith((";", "}")) else scope
        step = Step(
            code, tuple(sorted(names_in([name]))), True, is_pure=not self._acts(node, scope)
        )
        tables = {text(name): value} if value else {}
        return replace(scope.then(step), tables={**scope.tables, **tables})

    def _acts(self, node: Node, scope: Scope) -> bool:
        """Only a variable that is `mut` can be changed by what uses it."""
        mutable = (step for step in scope.steps if step.code.text.startswith("let mut"))
        return any(not names_in([node]).isdisjoint(step.targets) for step in mutable)

    def _turns(self, loop: Node, scope: Scope) -> Iterator[Scope]:
        pattern, table = field(loop, "pattern"), field(loop, "value")
        name = re.sub(r"^&|\.(into_)?iter\(\).*", "", text(table))
        table = scope.tables.get(name, table)
        lists = ("array_expression", "token_tree")
        listed = (
            next((node for node in below(table) if node.type in lists), None) if table else None
        )
        if not pattern or not listed:
            return
        is_tokens = listed.type == "token_tree"
        rows = split_tokens(listed) if is_tokens else [[row] for row in parts(listed)]
        targets = tuple(sorted(names_in([pattern])))
        for row in rows[:MAX_ROWS]:
            code = self._code(row, scope)
            written = f"let {text(pattern).lstrip('&')} = {code.text};"
            code = replace(code, text=written, names=code.names | {*targets})
            yield scope.then(Step(code, targets, True, is_pure=True))


def _sides(tokens: list[Node]) -> list[Span]:
    """Both sides of `a == b`; anything else is shown whole."""
    if any(token.type in ("&&", "||", "|") for token in tokens):
        return [tokens]
    groups = itertools.groupby(tokens, key=lambda token: token.type in ("==", "!="))
    return [list(group) for is_sign, group in groups if not is_sign]


def _body(case: Case, show: str) -> str:
    shown = (show.replace("@", code.text) for code in case.shown)
    return "\n".join([*(step.code.text for step in case.steps), *shown])
