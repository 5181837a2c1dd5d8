"""Plain Python for the fixtures and clean-ups of test runners, which a script cannot have."""

from __future__ import annotations

import ast
import re

from .definitions import Function

# Not `from unittest import mock`, as tests give that name to things of their own.
_MODULES = ("contextlib", "io", "logging", "os", "pathlib", "tempfile", "unittest.mock")
_CAPLOG = "log_text = io.StringIO()\nlogging.root.addHandler(logging.StreamHandler(log_text))"
_PATCH = re.compile(r"([\w.]+\.)?patch(?P<form>\.object|\.dict)?")
_CLEAN_UPS = ("self.addCleanup", "self.addAsyncCleanup", "request.addfinalizer")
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
    ("setattr", 2): "unittest.mock.patch({0}, {1}).start()",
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
        is_needed = self.patches or "tmp_path" in self._names
        return [ast.Import([ast.alias(name)]) for name in _MODULES if is_needed]

    def define(self, name: str) -> list[ast.stmt]:
        self._names.add(name)
        if name == "caplog":
            self.patches = True
            return ast.parse(_CAPLOG).body
        return ast.parse(f"{name} = {_VALUES[name]}").body if name in _VALUES else []

    def start_patches(self, test: Function) -> list[ast.stmt]:
        """Its `@patch` decorators as statements. The arguments that they fill are taken from it."""
        started: list[ast.stmt] = []
        for call in reversed(test.decorator_list):
            if isinstance(call, ast.Call) and (found := _PATCH.fullmatch(ast.unparse(call.func))):
                self.patches = True
                given = len(call.args) + any(keyword.arg == "new" for keyword in call.keywords)
                makes_mock = given == {None: 1, ".object": 2}.get(found["form"])
                arguments = [argument for argument in test.args.args if argument.arg != "self"]
                target = ""
                if makes_mock and arguments:
                    test.args.args.remove(arguments[0])
                    target = f"{arguments[0].arg} = "
                started += ast.parse(f"{target}{ast.unparse(call)}.start()").body
        return started

    def enter(self, items: list[ast.withitem]) -> list[ast.stmt]:
        """A fixture's `with`, left open for the rest of the script."""
        if not items:
            return []
        lines = self._open_stack()
        for item in items:
            target = f"{ast.unparse(item.optional_vars)} = " if item.optional_vars else ""
            lines.append(f"{target}exit_stack.enter_context({ast.unparse(item.context_expr)})")
        return ast.parse("\n".join(lines)).body

    def rewritten(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        enters = any(_is_entering(node) for each in statements for node in ast.walk(each))
        opening = ast.parse("".join(self._open_stack())).body if enters else []
        return [*opening, *map(self.visit, statements)]

    def _open_stack(self) -> list[str]:
        lines = [] if "exit_stack" in self._names else ["exit_stack = contextlib.ExitStack()"]
        self._names.add("exit_stack")
        self.patches = True
        return lines

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = node.value
        if isinstance(call, ast.Call) and ast.unparse(call.func) in _CLEAN_UPS:
            self.patches = True  # What it would have undone stays in the process.
            return ast.copy_location(ast.Pass(), node)
        if isinstance(call, ast.Call) and (method := self._member_of("monkeypatch", call.func)):
            self.patches = True
            if form := _MONKEYPATCH.get((method, len(call.args))):
                plain = ast.parse(form.format(*map(ast.unparse, call.args))).body[0]
                return self.generic_visit(ast.copy_location(plain, node))
        if isinstance(call, ast.Call) and self._member_of("caplog", call.func) == "set_level":
            level, *logger = map(ast.unparse, [*call.args, *(k.value for k in call.keywords)])
            text = f"logging.getLogger({''.join(logger)}).setLevel({level})"
            return ast.copy_location(ast.parse(text).body[0], node)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if _is_entering(node):
            return ast.parse("exit_stack.enter_context", mode="eval").body
        if self._member_of("caplog", node) == "text":
            return ast.parse("log_text.getvalue()", mode="eval").body
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        starts = self._member_of("mocker", node.func).partition(".")[0] == "patch"
        self.generic_visit(node)
        return ast.Call(ast.Attribute(node, "start", ast.Load()), [], []) if starts else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == "mocker" and node.id in self._names:
            self.patches = True
            return ast.Attribute(ast.Name("unittest", ast.Load()), "mock", node.ctx)
        return node

    def _member_of(self, fixture: str, function: ast.expr) -> str:
        if fixture not in self._names:
            return ""
        owner, _, member = ast.unparse(function).partition(".")
        return member if owner == fixture else ""


def _is_entering(node: ast.AST) -> bool:
    is_named = isinstance(node, ast.Attribute) and node.attr == "enterContext"
    return is_named and ast.unparse(node) == "self.enterContext"
