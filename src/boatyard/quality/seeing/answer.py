"""Judges whether a text gives a change away."""

import re
from collections.abc import Iterable

from boatyard.quality.seeing.changes import Change
from boatyard.quality.seeing.code import lines_of

_CONTEXT = 3
_MAX_PASSAGES = 50
_ALIKE = 0.7
_MIN_LINE = 10
MIN_TELLING = 20
# An instruction may fairly give names, messages and settings, and anyone would write the rest.
_PLAIN = re.compile(
    r"(export |pub |async )*(def|class|function|func|fn|import|from|use|package)\b"
    r"|(raise|throw|set|cd)\b"
    r"|if __name__|module\.exports|.*\brequire\(|(const |let |var )?[\w.]+ *:?= *[-\d\"'].*"
    r"|(\w+\.)*(print|echo|exit|log|main)\b|\w+\(\) *\{$|.*<<"
)


def telling(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if len(line) >= _MIN_LINE and not _PLAIN.match(line)]


def telling_lines(change: Change) -> list[str]:
    """The new lines of code that only someone who had solved the task would write."""
    added = telling(line for edit in change.edits for line in change.added(edit))
    # Lexing is slow, and is not needed for a line that is nowhere in the old text.
    old = set(change.old_code) if any(line in change.old for line in added) else set()
    return [line for line in added if line not in old]


def passages(change: Change, context: int = _CONTEXT) -> list[list[str]]:
    """Each edited place as it is once mended, with the lines around it."""
    new, old = lines_of(change.new), "\n".join(stripped(change.old))
    found = (
        stripped("".join(new[max(0, edit.new.start - context) : edit.new.stop + context]))
        for edit in change.edits[:_MAX_PASSAGES]
    )
    return [lines for lines in found if "\n".join(lines) not in old]


def needles(change: Change) -> list[str]:
    """Lines of which any copy of the answer has one."""
    new = lines_of(change.new)
    added = (stripped("".join(new[edit.new.start : edit.new.stop])) for edit in change.edits)
    groups = [telling_lines(change), *added] if change.before else [telling_lines(change)]
    if not all(groups):
        groups += passages(change)
    return [max(lines, key=len)[:200] for lines in groups if lines]


def holds(text: str, name: str, change: Change, context: int = _CONTEXT) -> bool:
    """Whether the file `name` has the code of a change."""
    lines = stripped(text)
    if name.endswith((".patch", ".diff", ".rej")):
        present = {line[1:].strip() for line in text.splitlines()}
        return any(present.issuperset(passage) for passage in passages(change))
    whole = "\n".join(lines)
    for passage in map("\n".join, passages(change, context)):
        if len(passage) >= MIN_TELLING and passage in whole:
            return True
    # Another version of the file may have the correct lines among others that differ.
    ending = re.sub(r".*/(?!__init__)", "", change.path)
    is_namesake = bool(re.search(rf"/\.?{re.escape(ending.removesuffix('.py'))}[^/]*$", name))
    own = {*stripped(change.new), *stripped(change.old)}
    is_namesake &= sum(line in own for line in lines) >= _ALIKE * len(lines)
    wanted = telling_lines(change)
    enough = len("".join(wanted)) >= MIN_TELLING and (
        is_namesake or (len(wanted) > 1 and not change.before)
    )
    return enough and all(line in whole for line in wanted)


def stripped(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.splitlines())))
