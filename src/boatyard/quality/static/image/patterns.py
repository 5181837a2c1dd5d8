"""Docker's path patterns, which unlike git's are always anchored at the build context."""

import posixpath
import re
from collections.abc import Iterable

_PIECE = re.compile(r"\*\*/|\*\*|\[[^\]]+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def clean(path: str) -> str:
    """Relative to the context, which `..` cannot leave. The context itself is empty."""
    return posixpath.normpath("/" + path.lstrip("/")).lstrip("/")


def matcher(pattern: str, *, deep: bool = True) -> re.Pattern[str]:
    """Matches the start of a path that the pattern names, or that is below one that it names."""
    pattern = re.sub(r"\*{3,}" if deep else r"\*+", "**" if deep else "*", clean(pattern))
    pieces = _PIECE.findall(re.sub(r"(\*\*/)+", "**/", pattern))
    try:
        return re.compile("".join(map(_translate, pieces)) + r"(?=/|\Z)" if pattern else "")
    except re.error:
        return re.compile("(?!)")


def _translate(piece: str) -> str:
    if piece.startswith("[") and len(piece) > 1:
        return "(?!/)[" + piece[1:].replace("[", r"\[")
    return _WILDCARDS.get(piece) or re.escape(piece[-1])


class Ignored:
    """The paths that these lines of a .dockerignore leave out. The last match decides."""

    def __init__(self, lines: Iterable[str]) -> None:
        rules = [line.strip() for line in lines if not line.startswith("#")]
        self._rules = [
            (matcher(pattern), not rule.startswith("!"))
            for rule in reversed(rules)
            if clean(pattern := rule.removeprefix("!").strip())
        ]

    def __contains__(self, path: str) -> bool:
        return next((ignores for pattern, ignores in self._rules if pattern.match(path)), False)
