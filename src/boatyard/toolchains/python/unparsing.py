"""Writes a syntax tree as code for a task's Python, which may be older than Boatyard's."""

import ast
import copy

_QUOTES = ("'", '"', "'''", '"""')


def unparse(node: ast.AST) -> str:
    """`ast.unparse` may use an f-string's quotes inside it too, which Python 3.11 refuses."""
    if any(isinstance(each, ast.JoinedStr) for each in ast.walk(node)):
        node = _Requoting().visit(copy.deepcopy(node))
    return ast.unparse(node)


class _Requoting(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Name:
        """A name is written as it is."""
        text = ast.unparse(self.generic_visit(node))
        used = next(q for q in reversed(_QUOTES) if text.startswith(q, 1))
        inside = text[1 + len(used) : -len(used)]
        free = (q for q in (used, *_QUOTES) if q not in inside and not inside.endswith(q[0]))
        quote = next(free, used)
        return ast.Name(f"f{quote}{inside}{quote}")

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.FormattedValue:
        """A format's specification is an f-string with no quotes."""
        node.value = self.visit(node.value)
        if node.format_spec:
            self.generic_visit(node.format_spec)
        return node
