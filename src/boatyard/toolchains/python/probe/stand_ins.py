"""Plain Python for the fixtures of pytest and its common plug-ins, which a script cannot have."""

from __future__ import annotations

import ast

_IMPORTS = (
    "import contextlib\nimport os\nimport pathlib\nimport tempfile\nfrom unittest import mock"
)
_VALUES = {
    "tmp_path": "pathlib.Path(tempfile.mkdtemp())",
    "anyio_backend_name": "'asyncio'",
    "anyio_backend_options": "{}",
}
# By the method and its number of positional arguments.
_MONKEYPATCH = {
    ("setenv", 2): "os.environ[{0}] = {1}",
    ("delenv", 1): "os.environ.pop({0}, None)",
    ("chdir", 1): "os.chdir({0})",
    ("setitem", 3): "({0})[{1}] = {2}",
    ("delitem", 2): "({0}).pop({1}, None)",
    ("setattr", 2): "mock.patch({0}, {1}).start()",
    ("setattr", 3): "setattr({0}, {1}, {2})",
    ("delattr", 2): "delattr({0}, {1})",
}


class StandIns(ast.NodeTransformer):
    """For one test. A script that needs any other such fixture fails, and is not used."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self.patches = False

    @property
    def imports(self) -> list[ast.stmt]:
        return ast.parse(_IMPORTS).body if self.patches or "tmp_path" in self._names else []

    def define(self, name: str) -> list[ast.stmt]:
        self._names.add(name)
        return ast.parse(f"{name} = {_VALUES[name]}").body if name in _VALUES else []

    def enter(self, items: list[ast.withitem]) -> list[ast.stmt]:
        """A fixture's `with`, left open for the rest of the script."""
        if not items:
            return []
        lines = [] if "exit_stack" in self._names else ["exit_stack = contextlib.ExitStack()"]
        self._names.add("exit_stack")
        self.patches = True
        for item in items:
            target = f"{ast.unparse(item.optional_vars)} = " if item.optional_vars else ""
            lines.append(f"{target}exit_stack.enter_context({ast.unparse(item.context_expr)})")
        return ast.parse("\n".join(lines)).body

    def rewritten(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self.visit(statement) for statement in statements]

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = node.value
        if isinstance(call, ast.Call) and (method := self._member_of("monkeypatch", call.func)):
            self.patches = True
            if form := _MONKEYPATCH.get((method, len(call.args))):
                plain = ast.parse(form.format(*map(ast.unparse, call.args))).body[0]
                return self.generic_visit(ast.copy_location(plain, node))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        starts = self._member_of("mocker", node.func).partition(".")[0] == "patch"
        self.generic_visit(node)
        return ast.Call(ast.Attribute(node, "start", ast.Load()), [], []) if starts else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == "mocker" and node.id in self._names:
            self.patches = True
            return ast.Name("mock", node.ctx)
        return node

    def _member_of(self, fixture: str, function: ast.expr) -> str:
        if fixture not in self._names:
            return ""
        owner, _, member = ast.unparse(function).partition(".")
        return member if owner == fixture else ""
