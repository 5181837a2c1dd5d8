"""Cases from Go tests, which check with `if` and `t.Errorf`, or with testify."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from boatyard.toolchains.syntax.cases.case import Case, Code, Step
from boatyard.toolchains.syntax.cases.cutter import MAX_ROWS, Branch, Cutter, Scope, Span
from boatyard.toolchains.syntax.imports import imports_of
from boatyard.toolchains.syntax.lines import Splice
from boatyard.toolchains.syntax.nodes import (
    below,
    expression_of,
    field,
    names_in,
    parts,
    text,
    unbracketed,
)
from boatyard.toolchains.syntax.scaffolds import preamble, render

_COMPLAINT = re.compile(r"(\w+)\.(Error|Fatal|Fail)")
_COMPARING = re.compile(r".*\.(\w*Equal\w*|Contains|Compare|Diff|Has\w+fix|Is)")
_ZEROES = {"string": '""', "bool": "false"}


class GoCutter(Cutter):
    def script(self, case: Case, secret: str) -> str:
        specs = {text(i.node) for i in imports_of(self.root, self.grammar) if i.name in case.names}
        imports = sorted(specs | {'"fmt"', '"testing"'}, key=lambda spec: spec.split()[-1])
        body = self._body(case, "fmt.Println")
        package = text(parts(self.root)[0])
        return render("script", self.grammar, package=package, imports=imports, body=body)

    def setting(self, case: Case, script: str) -> str:
        return "Save it beside the package's tests, and run `go test -v -run Reproduce` there."

    def harness(self, cases: Mapping[int, Case], repeats: int) -> list[Splice]:
        bodies = {number: self._body(case, "boatyardShow") for number, case in cases.items()}
        testing = next(
            (i.name for i in imports_of(self.root, self.grammar) if '"testing"' in text(i.node)),
            "testing",
        )
        test = render("cases", self.grammar, bodies=bodies, repeats=repeats, testing=testing)
        head, _ = preamble(self.path, self.root, self.grammar, "boatyard")
        return [head, (len(self.data), len(self.data), f"\n{test}".encode())]

    @cached_property
    def _handles(self) -> set[str]:
        return set(re.findall(r"(\w+) \*?testing\.(?:TB|T|F)\b", self.data.decode()))

    @cached_property
    def _declared(self) -> dict[str, Node]:
        kinds = ("function_declaration", "type_spec", "var_spec")
        found = (node for node in below(self.root, until=kinds) if node.type in kinds)
        return {text(field(node, "name")): node for node in found}

    def _body(self, case: Case, show: str) -> str:
        """Go refuses a variable that is never read, and one that is declared twice."""
        lines: list[str] = []
        declared: set[str] = set()
        for index, step in enumerate(case.steps):
            if not step.value:
                lines.append(step.code.text)
                declared.update(step.targets)
                continue
            later = [*(s.value or s.code for s in case.steps[index + 1 :]), *case.shown]
            read = frozenset().union(*(code.names for code in later))
            targets = [name if name in read else "_" for name in step.targets]
            sign = "=" if declared.issuperset(set(targets) - {"_"}) else ":="
            is_bare = set(targets) == {"_"} and step.value.text.endswith(")")
            lines.append(f"{', '.join(targets)} {sign} " * (not is_bare) + step.value.text)
            declared.update(targets)
        lines += (f"{show}({code.text})" for code in case.shown)
        return textwrap.indent("\n".join(lines), "\t")

    def _checked(self, node: Node) -> list[list[Span]] | None:
        if node.type == "if_statement" and any(
            map(self._complains, parts(field(node, "consequence")))
        ):
            return list(_compared(field(node, "condition")))
        call = expression_of(node)
        arguments = parts(field(call, "arguments"))
        if re.match(r"(assert|require)\.", text(call)) and arguments:
            return [[[argument] for argument in arguments[1:3]]]
        return None

    def _before_check(self, node: Node, scope: Scope) -> Scope:
        first = field(node, "initializer")
        return self._after(first, scope) or scope if first else scope

    def _cases(self, check: Node, groups: list[list[Span]], scope: Scope) -> Iterator[Case]:
        cases = list(super()._cases(check, groups, scope))
        yield from cases
        # Values that differ in each run may still always be equal, or never.
        test = field(check, "condition") if any(len(case.shown) > 1 for case in cases) else None
        for case in super()._cases(check, [[[test]]] if test else [], scope):
            yield replace(case, is_last_resort=True)
        if other := field(check, "alternative"):
            yield from self._walk(parts(other) if other.type == "block" else [other], scope)

    def _complains(self, statement: Node) -> bool:
        found = _COMPLAINT.match(text(statement))
        return bool(found and found[1] in self._handles)

    def _entered(self, node: Node, scope: Scope) -> Iterable[Branch] | None:
        has_return = any(n.type == "return_statement" for n in below(node, until=["func_literal"]))
        if self._handles.isdisjoint(names_in([node])):
            return () if has_return or re.search(r"\b(continue|break)\b", text(node)) else None
        if node.type == "for_statement":
            return ((parts(field(node, "body")), row) for row in self._turns(node, scope))
        if node.type in ("if_statement", "block"):
            inside = self._before_check(node, scope)
            return [(parts(field(node, "consequence") or node), inside)]
        call = expression_of(node)
        if helper := self._declared.get(text(field(call, "function"))):
            return self._called(helper, _field_names(field(helper, "parameters")), call, scope)
        subtests = (part for part in parts(field(call, "arguments")) if part.type == "func_literal")
        return [(parts(field(subtest, "body")), scope) for subtest in subtests]

    def _after(self, node: Node, scope: Scope) -> Scope | None:
        left, right = parts(field(node, "left")), field(node, "right")
        is_plain = left and all(name.type == "identifier" for name in left)
        declares = node.type == "short_var_declaration"
        if not (right and is_plain and (declares or text(field(node, "operator")) == "=")):
            specs = (n for n in below(node, until=["func_literal"]) if n.type.endswith("_spec"))
            names = (text(name) for spec in specs for name in spec.children_by_field_name("name"))
            targets = tuple(names) if node.type.endswith("_declaration") else ()
            tables = {
                text(field(n, "name")): t for n in parts(node) for t in parts(field(n, "value"))
            }
            step = Step(self._code([node], scope), targets, bool(targets), is_pure=bool(targets))
            return replace(scope.then(step), tables={**scope.tables, **tables})
        targets = tuple(map(text, left))
        if text(right) in targets:
            return scope
        local = {name for step in scope.steps for name in step.targets} | {"_"}
        if not declares and not local.issuperset(targets):
            return scope.then(Step(self._code([node], scope)))
        value = self._code([right], scope)
        code = replace(
            value, text=f"{', '.join(targets)} = {value.text}", names=value.names | {*targets}
        )
        # A call that gives only an error, or takes an address, is there for what it does.
        acts = "&" in value.text or all(re.search(r"^_$|[eE]rr", name) for name in targets)
        step = Step(code, targets, True, value, is_pure=not acts)
        return replace(scope.then(step), tables={**scope.tables, targets[0]: parts(right)[0]})

    def _turns(self, loop: Node, scope: Scope) -> Iterator[Scope]:
        """A scope for each row of a table, or for the first turn of any other loop."""
        clause = parts(loop)[0]
        if clause.type != "range_clause":
            yield self._before_check(clause, scope)
            return
        table, names = field(clause, "right"), [*map(text, parts(field(clause, "left"))), "_", "_"]
        known = parts(field(self._declared.get(text(table)), "value"))
        table = scope.tables.get(text(table)) or next(iter(known), table)
        kind = field(table, "type", "element") or field(table, "type", "value")
        for index, element in enumerate(parts(field(table, "body"))[:MAX_ROWS] if kind else ()):
            *key, row = (parts(part)[0] for part in _sides(element))
            number = self._code(key, scope) if key else Code(str(index))
            values = {names[0]: number, names[1]: self._row(row, kind, scope)}
            values.pop("_", None)
            yield replace(scope, values={**scope.values, **values})

    def _row(self, row: Node, kind: Node | None, scope: Scope) -> Code:
        whole = self._code([row], scope)
        if row.type != "literal_value":
            return whole
        struct = field(self._declared.get(text(kind)), "type") or kind
        listed = parts(struct)[0] if struct and struct.type == "struct_type" else None
        fields = {
            text(name): Code(_ZEROES.get(text(field(each, "type")), _zero(field(each, "type"))))
            for each in parts(listed)
            for name in each.children_by_field_name("name")
        }
        for name, element in zip(list(fields), parts(row), strict=False):
            *key, value = _sides(element)
            fields[text(key[0]) if key else name] = self._code([value], scope)
        name = text(kind).replace("*", "&", 1) if text(kind)[0] == "*" else text(kind)
        return replace(whole, text=f"{name}{whole.text}", fields=fields)


def _sides(element: Node) -> list[Node]:
    return parts(element) if element.type == "keyed_element" else [element]


def _zero(kind: Node | None) -> str:
    return "0" if re.fullmatch(r"u?int\d*|float\d+|byte|rune", text(kind)) else "nil"


def _field_names(parameters: Node | None) -> list[str]:
    return [text(n) for each in parts(parameters) for n in each.children_by_field_name("name")]


def _compared(test: Node | None) -> Iterator[list[Span]]:
    if test is None:
        return
    test = unbracketed(test)
    left, right = field(test, "left"), field(test, "right")
    if text(field(test, "operator")) in ("&&", "||"):
        yield from (*_compared(left), *_compared(right))
    elif text(field(test, "operator")) == "!":
        yield from _compared(field(test, "operand"))
    elif left and right:
        yield [[left], [right]]
    elif _COMPARING.fullmatch(text(field(test, "function"))):
        arguments = parts(field(test, "arguments"))
        owner = field(test, "function", "operand")
        yield [[node] for node in [*([owner] if owner and len(arguments) == 1 else []), *arguments]]
    else:
        yield [[test]]
