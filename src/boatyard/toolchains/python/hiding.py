"""Takes test functions out of a test file, leaving no gap that looks different from the rest."""

import ast
import re
from collections.abc import Collection, Iterator

from boatyard.graders.pytest_patch.loading import blocks
from boatyard.toolchains.python.mutations.source import Source, first_line, last_line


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
        del self._source.tree

    def __contains__(self, line: int) -> bool:
        return line in self._functions

    def text(self, line: int) -> str:
        return b"".join(self._source.lines[line - 1 : self._functions[line][2]]).decode()

    def is_named_once(self, line: int) -> bool:
        """False if other code uses the function, which hiding it would break."""
        return len(re.findall(rb"\b%s\b" % self._functions[line][0].encode(), self.data)) == 1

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


def _blocks(node: ast.AST) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        for block in blocks(node):
            yield node, block
            for statement in block:
                yield from _blocks(statement)
