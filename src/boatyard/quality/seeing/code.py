"""Which files are code, in what language, and which of their text is more than comment."""

import functools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pygments.lexers import get_lexer_by_name

_LEXERS = {
    "python": "py",
    "javascript": "js mjs cjs jsx",
    "typescript": "ts mts cts tsx",
    "bash": "sh bash",
    "go": "go",
    "rust": "rs",
    "cpp": "c h cc cpp hpp",
    "java": "java",
    "ruby": "rb",
    "perl": "pl pm",
    "awk": "awk",
    "sql": "sql",
}
_BY_SUFFIX = {f".{suffix}": name for name, listed in _LEXERS.items() for suffix in listed.split()}
_BY_PROGRAM = {"python": "python", "node": "javascript", "perl": "perl", "awk": "awk", "sh": "bash"}
_MARKS = {"sql": "--"} | dict.fromkeys(("python", "bash", "ruby", "perl", "awk"), "#")
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|/)(test_[^/]*|conftest\.py)$|[._](test|spec)\."
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    line: int
    """Counted from 0."""

    def is_a(self, *kinds: str) -> bool:
        return self.kind.startswith(kinds)


def language_of(path: str, text: str = "") -> str:
    """Empty for data, settings and prose."""
    if suffix := posixpath.splitext(path)[1]:
        return _BY_SUFFIX.get(suffix, "")
    first = text[:100].partition("\n")[0] if text.startswith("#!") else ""
    return next((name for program, name in _BY_PROGRAM.items() if program in first), "")


def comment_mark(language: str) -> str:
    return _MARKS.get(language, "//")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def lines_of(text: str) -> list[str]:
    """Split at LF alone, as git and the lexers count lines. The ends are kept."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def tokens(language: str, text: str) -> Iterator[Token]:
    """Joined, they are the text. Held all at once, they would take a hundred times its room."""
    line = 0
    for _, kind, piece in get_lexer_by_name(language).get_tokens_unprocessed(text):
        yield Token(".".join(kind), piece, line)
        line += piece.count("\n")


def code_lines(language: str, text: str) -> list[str]:
    """Each line with its comments, docstrings and outer blanks taken out."""
    return [line.strip() for line in _without_prose(language, text).split("\n")]


@functools.lru_cache(maxsize=64)
def _without_prose(language: str, text: str) -> str:
    kept = (
        "\n" * token.text.count("\n") if _is_prose(token) else token.text
        for token in tokens(language, text)
    )
    return "".join(kept)


def _is_prose(token: Token) -> bool:
    return token.is_a("Literal.String.Doc", "Comment") and not token.is_a("Comment.Preproc")
