"""Groups commands and the operators between them as the shell does.

The grammar gives a redirection to the whole list before it, and so reads `a && b 2>&1 | c` as
`(a && b) | c`. Its lists are therefore flattened, and grouped again here.
"""

from dataclasses import replace

from boatyard.quality.static.shell.nodes import (
    Chain,
    Command,
    Node,
    Pipeline,
    Redirected,
    UnsureError,
)

type Token = Node | str


def attach(tokens: list[Token], extra: Command) -> None:
    """Gives the redirections and trailing words of `extra` to the last command."""
    last = tokens[-1]
    if isinstance(last, str):
        raise UnsureError
    if isinstance(last, Command):
        tokens[-1] = replace(
            last,
            words=last.words + extra.words,
            outputs=last.outputs + extra.outputs,
            stdin=extra.stdin or last.stdin,
            stdin_line=extra.stdin_line or last.stdin_line,
        )
    else:
        tokens[-1] = Redirected(extra, last)


def grouped(tokens: list[Token], place: str) -> Node:
    for index in reversed(range(len(tokens))):
        if tokens[index] in ("&&", "||"):
            left, right = grouped(tokens[:index], place), grouped(tokens[index + 1 :], place)
            return Chain(left, tokens[index] == "&&", right)
    parts = tuple(token for token in tokens if not isinstance(token, str))
    if not parts or len(parts) != 1 + tokens.count("|") + tokens.count("|&"):
        raise UnsureError
    return parts[0] if len(tokens) == 1 else Pipeline(place, parts, negated=tokens[0] == "!")
