"""Takes test functions out of a test file, leaving no gap that looks different from the rest."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator

from boatyard.graders.pytest_patch.loading import blocks
from boatyard.toolchains.python.mutations.source import Source, first_line, last_line

_MODULE = 0


class TestFile:
    """Functions are named by their first line, decorators included."""

    __test__ = False

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._source = Source(data)
        # Only lines are kept: trees for all of a large suite's files would fill the memory.
        self._functions = {
            first_line(node): (node.name, self._source.with_comments(node), last_line(node))
            for _, block in _blocks(self._source.tree)
            for node in block
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        }
        self._blocks = [
            [first_line(node) for node in block]
            for owner, block in _blocks(self._source.tree)
            if not isinstance(owner, ast.Module)
        ]
        self._users = _users(self._source.tree)
        del self._source.tree

    def __contains__(self, line: int) -> bool:
        return line in self._functions

    def text(self, line: int) -> str:
        return b"".join(self._source.lines[line - 1 : self._functions[line][2]]).decode()

    def with_users(self, line: int) -> set[int] | None:
        """The function, and all that would break without it. None if the file itself would."""
        found = [line]
        for user in found:
            if user == _MODULE:
                return None
            found += self._users.get(self._functions[user][0], set()).difference(found)
        return set(found)

    def without(self, hidden: Collection[int]) -> bytes:
        source = self._source
        lines = list(source.lines)
        leaders: set[int] = set()
        for block in self._blocks:
            leaders.update(block[: next((i for i, n in enumerate(block) if n not in hidden), 0)])
        for line in hidden:
            _, first, last = self._functions[line]
            if line in leaders:  # Nothing of its block stays above it, so the gap below goes.
                while source.is_blank(last + 1):
                    last += 1
            else:
                while first > 1 and source.is_blank(first - 1):
                    first -= 1
            lines[first - 1 : last] = [b""] * (last - first + 1)
        for block in self._blocks:
            if all(line in hidden for line in block):
                header = source.lines[block[0] - 1]
                indent = header[: len(header) - len(header.lstrip())]
                lines[block[0] - 1] = indent + b"pass" + header[len(header.rstrip(b"\r\n")) :]
        return self.data[: source.line_start(1)] + b"".join(lines)


def _users(tree: ast.Module) -> dict[str, set[int]]:
    """For each function's name, the functions that use it."""
    defined, users = set(), defaultdict(set)
    pending: list[tuple[ast.AST, int]] = [(tree, _MODULE)]
    while pending:
        node, user = pending.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and user == _MODULE:
            defined.add(node.name)
            user = first_line(node)
        elif isinstance(node, (ast.Name, ast.Attribute)):
            users[node.id if isinstance(node, ast.Name) else node.attr].add(user)
        pending += ((child, user) for child in ast.iter_child_nodes(node))
    return {name: users[name] for name in defined.intersection(users)}


def _blocks(node: ast.AST) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        for block in blocks(node):
            yield node, block
            for statement in block:
                yield from _blocks(statement)
