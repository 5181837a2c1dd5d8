"""The few shapes that a shell script is reduced to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

UNKNOWN = "\0"
"""Stands, inside any text, for a stretch that only a run would show."""


class UnsureError(Exception):
    """The script does something whose effect cannot be told by reading."""


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool
    default: str | None = None


@dataclass(frozen=True, eq=False)
class Substitution:
    body: Block
    value: str


type Word = tuple[str | Variable | Substitution, ...]


@dataclass(frozen=True, eq=False)
class Output:
    """A redirection into a file. It is `plain` if it replaces the file with standard output."""

    target: Word
    plain: bool


@dataclass(frozen=True, eq=False)
class Command:
    """`[[ ]]` and simple arithmetic tests are spelled as `[`. `stdin` is a here-document."""

    place: str
    words: tuple[Word, ...] = ()
    assignments: tuple[tuple[str, Word], ...] = ()
    outputs: tuple[Output, ...] = ()
    stdin: Word = ()
    stdin_line: int = 0

    def substitutions(self) -> list[Substitution]:
        values = (value for _, value in self.assignments)
        words = (*self.words, *values, *(output.target for output in self.outputs), self.stdin)
        return [part for word in words for part in word if isinstance(part, Substitution)]


@dataclass(frozen=True, eq=False)
class Block:
    """`watched` has the indexes of the statements whose status the next one reads."""

    statements: tuple[Node, ...]
    watched: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Pipeline:
    place: str
    parts: tuple[Node, ...]
    negated: bool


@dataclass(frozen=True, eq=False)
class Chain:
    """`left && right`, or `left || right`."""

    left: Node
    on_success: bool
    right: Node


@dataclass(frozen=True, eq=False)
class Subshell:
    place: str
    body: Node
    background: bool = False


@dataclass(frozen=True, eq=False)
class Redirected:
    """A compound statement, and a command with no words that holds its redirections."""

    opening: Command
    body: Node


@dataclass(frozen=True, eq=False)
class If:
    condition: Node
    then: Node
    otherwise: Node | None


@dataclass(frozen=True, eq=False)
class Loop:
    """With no condition it runs any number of times, and at least once if it is `certain`."""

    condition: Node | None
    body: Node
    certain: bool = False


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    body: Node


type Node = Command | Block | Pipeline | Chain | Subshell | Redirected | If | Loop | Function


@dataclass(frozen=True)
class Script:
    """`volatile` names the variables that loops and arithmetic set, which are never known."""

    body: Block
    volatile: frozenset[str]


def commands(node: Node | None) -> Iterator[Command]:
    """Every command, whether or not a run would reach it."""
    inner: tuple[Node | None, ...] = ()
    match node:
        case Command():
            yield node
            inner = tuple(substitution.body for substitution in node.substitutions())
        case Block():
            inner = node.statements
        case Pipeline():
            inner = node.parts
        case Chain():
            inner = (node.left, node.right)
        case If():
            inner = (node.condition, node.then, node.otherwise)
        case Loop():
            inner = (node.condition, node.body)
        case Redirected():
            inner = (node.opening, node.body)
        case Subshell() | Function():
            inner = (node.body,)
    for child in inner:
        yield from commands(child)


def outline(word: Word) -> str:
    """The word as far as it can be told with no variable known."""
    return "".join(
        part if isinstance(part, str) else part.value if isinstance(part, Substitution) else UNKNOWN
        for part in word
    )
