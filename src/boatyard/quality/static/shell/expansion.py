"""The values of words, and of conditions, in one state."""

import operator
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence, Set

from boatyard.quality.static.shell.nodes import UNKNOWN, Substitution, Variable, Word
from boatyard.quality.static.shell.state import NONZERO, State, known
from boatyard.quality.static.shell.words import OWN_FOLDER

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")
}


def expand(word: Word, state: State, volatile: Set[str]) -> str:
    text = ""
    for part in word:
        if isinstance(part, Variable):
            text += UNKNOWN if part.name in volatile else _value(part, state)
        else:
            text += part.value if isinstance(part, Substitution) else part
    return text


def arguments(words: Iterable[Word], state: State, volatile: Set[str]) -> list[str]:
    found: list[str] = []
    for word in words:
        only = word[0] if len(word) == 1 else None
        if isinstance(only, str):
            found.append(only)
        elif isinstance(only, Variable) and only.name == "@":
            found += state.shell.arguments
        elif isinstance(only, Variable) and not only.quoted:
            found += expand(word, state, volatile).split()
        else:
            found.append(expand(word, state, volatile))
    return found


def _value(variable: Variable, state: State) -> str:
    name, given = variable.name, state.shell.arguments
    if variable == OWN_FOLDER:
        return "/tests"
    if name == "?":
        return state.status
    if name.startswith("PIPESTATUS["):
        statuses = state.pipe_statuses or (state.status,)
        return statuses[int(name[-2])] if int(name[-2]) < len(statuses) else ""
    if name.isdecimal() and name != "0":
        # An unknown argument may have been several, or none.
        if UNKNOWN in given[: int(name)]:
            return UNKNOWN
        value = given[int(name) - 1] if int(name) <= len(given) else ""
    else:
        # Whoever overrides the default of a path under /logs keeps it right.
        usual = variable.default if (variable.default or "").startswith("/logs") else None
        value = dict(state.shell.variables).get(name, usual or UNKNOWN)
    return value or variable.default or ""


def absolute(path: str, state: State) -> str:
    whole = path if path.startswith(("/", UNKNOWN)) else f"{state.shell.folder}/{path}"
    return posixpath.normpath(re.sub("/+", "/", whole))


def holds(words: Sequence[str]) -> bool | None:
    """The outcome of `[ words ]`, or None if it could be either."""
    if "(" in words:
        return None
    for joiners, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
        if at := next((i for i, word in enumerate(words) if word in joiners), 0):
            sides = holds(words[:at]), holds(words[at + 1 :])
            return decisive if decisive in sides else None if None in sides else not decisive
    match words:
        case ["!", *rest] if rest:
            return None if (inner := holds(rest)) is None else not inner
        case [text] if text.replace(UNKNOWN, ""):
            return True
        case ["-z" | "-n" as test, text] if known(text):
            return bool(text) == (test == "-n")
        case [left, "=" | "==" | "!=" as test, right]:
            if {left, right} == {NONZERO, "0"}:
                return test == "!="
            if known(left + right) and not re.search(r"[*?\[(]", right):
                return (left == right) == (test != "!=")
        case [left, test, right] if test in _COMPARISONS:
            if {left, right} == {NONZERO, "0"}:
                return _COMPARISONS[test](left == NONZERO, right == NONZERO)
            if re.fullmatch(r"\d{1,9} \d{1,9}", f"{left} {right}"):
                return _COMPARISONS[test](int(left), int(right))
    return None
