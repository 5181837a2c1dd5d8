"""Takes apart tests written for pytest or unittest."""

import ast
import itertools
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace

from boatyard.recipes.history.instruction.examples.sheet import ROWS, Piece, Row, Source, Test
from boatyard.toolchains.declarations.python import Function, parse_python

_CHECK = re.compile(r"(?:^|\.)(?:_?(?:assert|check|verify)\w*|raises|warns|deprecated_call|fail)$")
_SET_UP = ("setUpClass", "setup_class", "setUp", "setup_method", "setup")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def read(text: str) -> tuple[list[Test], Mapping[str, Piece]] | None:
    """Its tests and what it defines, or None if it is not Python 3."""
    module = parse_python(text)
    if not module:
        return None
    reader = _Reader(text.encode(), module)
    scope = reader.scope(module.body)
    return list(reader.tests(module.body, "", scope, [])), scope


class _Reader:
    def __init__(self, data: bytes, module: ast.Module) -> None:
        self._starts = [0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]
        texts = (n for n in ast.walk(module) if isinstance(n, ast.Constant | ast.JoinedStr))
        spans = (self._span(node) for node in texts if node.lineno != node.end_lineno)
        long = [span for span in spans if re.search(rb"\"\"\"|'''|\\\n", data[slice(*span)])]
        self._source = Source(data, long, b"#")
        self._values = {
            ast.unparse(node.targets[0]): node.value
            for node in module.body
            if isinstance(node, ast.Assign)
        }

    def tests(
        self, body: list[ast.stmt], owner: str, scope: Mapping[str, Piece], marks: list[ast.expr]
    ) -> Iterator[Test]:
        functions = [n for n in body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
        set_up = [step for node in functions if node.name in _SET_UP for step in node.body]
        for node in functions:
            if node.name.startswith("test"):
                yield self._test(node, owner, scope, marks, set_up if owner else [])
        for group in (node for node in body if isinstance(node, ast.ClassDef)):
            own = {f"self.{name}": piece for name, piece in self.scope(group.body).items()}
            inner, name = ChainMap(own, scope), f"{owner}{group.name}::"  # type: ignore[arg-type]
            yield from self.tests(group.body, name, inner, marks + group.decorator_list)

    def scope(self, body: list[ast.stmt]) -> dict[str, Piece]:
        found: dict[str, Piece] = {}
        for node in body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    one = type(node)(**{**dict(ast.iter_fields(node)), "names": [alias]})
                    # `import a` and `import a.b` bind one name, and both may be needed.
                    same = found.get(_bound(alias))
                    earlier = [same.text] if same and same.is_import else []
                    text = "\n".join([*earlier, ast.unparse(one)])
                    found[_bound(alias)] = Piece(text, is_import=True)
            elif not getattr(node, "name", "").startswith(("test", "Test")):
                piece = self._piece(node)
                found |= dict.fromkeys(piece.defines, piece)
        return found

    def _test(
        self,
        node: Function,
        owner: str,
        scope: Mapping[str, Piece],
        marks: list[ast.expr],
        set_up: list[ast.stmt],
    ) -> Test:
        about, loops, steps = ast.get_docstring(node) or "", [], []
        given = [each.arg for each in node.args.args if each.arg != "self"]
        for mark in marks + node.decorator_list:
            match mark:
                case ast.Call(ast.Attribute(attr="parametrize") | ast.Name("parametrize")):
                    loops += self._loop(mark)
                case ast.Call(ast.Attribute(attr="usefixtures"), names):
                    given += (str(name.value) for name in names if isinstance(name, ast.Constant))
                case _ if "mark." not in ast.unparse(mark) and "skip" not in ast.unparse(mark):
                    steps.append(Piece(f"# Run under @{' '.join(ast.unparse(mark).split())}"))
        steps += map(self._piece, [*set_up, *node.body[1 if about else 0 :]])
        looped = {name for loop in loops for name in loop.defines}
        given = [name for name in given if name not in looped]
        return Test(owner + node.name, tuple(steps), scope, tuple(loops), about, tuple(given))

    def _loop(self, mark: ast.Call) -> list[Piece]:
        options = {each.arg: each.value for each in mark.keywords}
        options |= dict(zip(("argnames", "argvalues"), mark.args, strict=False))
        if not {"argnames", "argvalues"} <= options.keys():
            return []
        names = re.findall(r"\w+", ast.unparse(options["argnames"]))
        values = self._values.get(ast.unparse(options["argvalues"]), options["argvalues"])
        head = f"for {', '.join(names)} in"
        if not isinstance(values, ast.List | ast.Tuple):
            return [Piece(f"{head} {self._cut(options['argvalues'])}:", frozenset(names))]
        labels = getattr(options.get("ids"), "elts", [])
        rows = []
        for index, value in enumerate(values.elts):
            row = self._row(value, names, index)
            if "ids" in options:
                row = replace(row, label=_label(labels[index], "*") if labels[index:] else "*")
            rows += [] if "xfail" in ast.unparse(value) else [row]
        return [Piece(f"{head} [\n    {ROWS}\n]:", frozenset(names), tuple(rows))]

    def _row(self, value: ast.expr, names: list[str], index: int) -> Row:
        text, label = self._cut(value), None
        cells = getattr(value, "elts", []) if len(names) > 1 else [value]
        if isinstance(value, ast.Call) and ast.unparse(value.func).endswith("param"):
            cells, comments = value.args, re.match(r"(?:#.*\n)*", text)[0]  # type: ignore[index]
            label = next((each.value for each in value.keywords if each.arg == "id"), None)
            listed = ", ".join(map(self._cut, cells))
            if "\n" in listed and len(names) > 1:
                listed = (
                    "\n    " + ",\n".join(map(self._cut, cells)).replace("\n", "\n    ") + ",\n"
                )
            text = comments + (f"({listed})" if len(names) > 1 or "\n" in listed else listed)
        elif isinstance(value, ast.Constant | ast.JoinedStr | ast.BinOp) and "\n" in text:
            text = f"(\n    {text.replace('\n', '\n    ')}\n)" if text[0] != "#" else text
        parts = (_label(cell, f"{name}{index}") for name, cell in zip(names, cells, strict=False))
        return Row(text, _label(label, "*") if label else "-".join(parts) if cells else "*")

    def _piece(self, node: ast.stmt) -> Piece:
        defines, is_check = frozenset(_defined(node)), _checks(node)
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        cases = node.iter if isinstance(node, ast.For) and is_check else None
        if isinstance(cases, ast.List) and cases.lineno != cases.end_lineno:
            rows = tuple(Row(self._cut(each)) for each in cases.elts)
            return Piece(
                self._source.cut(*self._span(node), self._span(cases)), defines, rows, True
            )
        return Piece(self._cut(node), defines, is_check=is_check, is_import=is_import)

    def _cut(self, node: ast.stmt | ast.expr) -> str:
        return self._source.cut(*self._span(node))

    def _span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        first = min([node.lineno, *(mark.lineno for mark in getattr(node, "decorator_list", []))])
        end = self._starts[(node.end_lineno or first) - 1] + (node.end_col_offset or 0)
        return self._starts[first - 1] + node.col_offset, end


def _label(value: ast.expr, otherwise: str) -> str:
    """As pytest names a value in a test's id."""
    if isinstance(value, ast.Constant) and not isinstance(value.value, bytes):
        return str(value.value).encode("unicode_escape").decode()
    return otherwise if isinstance(value, ast.List | ast.Tuple | ast.Dict | ast.Set) else "*"


def _checks(node: ast.stmt) -> bool:
    return not isinstance(node, _DEFINITIONS) and any(
        isinstance(each, ast.Assert)
        or (isinstance(each, ast.Call) and _CHECK.search(_called(each)) is not None)
        for each in ast.walk(node)
    )


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _defined(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Name(name, ast.Store()):
            yield name
        case ast.Attribute(ast.Name("self"), name, ast.Store()):
            yield f"self.{name}"
        case ast.alias():
            yield _bound(node)
        case ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _defined(child)


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
