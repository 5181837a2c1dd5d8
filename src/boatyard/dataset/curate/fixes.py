"""What a patch changes, apart from how it was written down."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_TOKEN = re.compile(r"\w+|\S")
# Makers differ in whether a fix includes these.
_ASIDE = re.compile(
    r"(^|/)(docs?|tests?|__tests__|\.changeset|changelog[^/]*|news|changes)(/|$)"
    r"|(^|/)test_[^/]*$|[._](test|spec)\.\w+$|\.(md|rst|lock)$|(^|/)(authors|package-lock\.json)$"
    r"|(^|/)changes\.txt$",
    re.IGNORECASE,
)
_NEARBY = 3


@dataclass(frozen=True, slots=True)
class Fix:
    """`edits` are hashes of what comes and goes, and `context` of the lines next to that.

    `lines` is a hash of where in its files it applies.
    """

    edits: set[int]
    context: set[int]
    lines: int


@dataclass
class _Run:
    """Changed lines that follow one another."""

    file: str
    line: int
    above: list[str]
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)


def read_fix(texts: Iterable[str]) -> Fix | None:
    """From the diffs in these texts, which may also be scripts that hold one."""
    runs = [run for text in texts for run in _runs(text)]
    runs = [run for run in runs if not _ASIDE.search(run.file)] or runs
    edits, context = set[int](), set[int]()
    for run in runs:
        # The last two parts, as a project may be a folder of its repository, or lie under src/.
        place = "/".join(run.file.removeprefix("src/").split("/")[-2:])
        before, after = _triples(run.removed), _triples(run.added)
        if before == after:  # Only spacing or repetition changes, which may be the whole bug.
            before, after = set(map(str.rstrip, run.removed)), set(map(str.rstrip, run.added))
        edits.update(hashes(before - after, f"-{place}"), hashes(after - before, f"+{place}"))
        for side, lines in (("above", run.above), ("below", run.below)):
            context.update(hashes(filter(None, map(str.strip, lines)), side))
    places = sorted((run.file, run.line) for run in runs)
    return Fix(edits, context, *hashes([repr(places)])) if edits else None


def hashes(texts: Iterable[str], kind: str = "") -> list[int]:
    start = zlib.crc32(kind.encode(errors="replace"))
    return [zlib.crc32(text.encode(errors="replace"), start) for text in texts]


def _triples(lines: list[str]) -> set[str]:
    """Those that both sides have cancel out, so two bugs in one long line have little in common."""
    tokens = ["\n", "\n", *_TOKEN.findall("\n".join(lines)), "\n", "\n"]
    return set(map(" ".join, zip(tokens, tokens[1:], tokens[2:], strict=False))) if lines else set()


def _runs(text: str) -> Iterator[_Run]:
    lines, file = iter(text.replace("\r\n", "\n").split("\n")), ""
    for line in lines:
        if line.startswith(("--- ", "+++ ")):
            path = line[4:].partition("\t")[0].strip().strip('"')
            file = file if path == "/dev/null" else re.sub(r"^[ab]/", "", path)
        elif file and (hunk := _HUNK.match(line)):
            yield from _hunk(file, lines, *(int(number or 1) for number in hunk.groups()))


def _hunk(file: str, lines: Iterator[str], at: int, old: int, new: int) -> list[_Run]:
    """It is read by its counts, as a removed line may itself begin with `--`."""
    runs: list[_Run] = []
    unchanged: list[str] = []
    while (old > 0 or new > 0) and (line := next(lines, None)) is not None:
        sign, rest = line[:1], line[1:]
        if sign in ("-", "+"):
            if unchanged or not runs:
                runs.append(_Run(file, at, unchanged[-_NEARBY:]))
            (runs[-1].removed if sign == "-" else runs[-1].added).append(rest)
            unchanged = []
        elif sign in (" ", ""):
            unchanged.append(rest)
            if runs and len(unchanged) <= _NEARBY:
                runs[-1].below.append(rest)
        elif sign != "\\":
            break
        is_old, is_new = sign not in ("+", "\\"), sign not in ("-", "\\")
        at, old, new = at + is_old, old - is_old, new - is_new
    return runs
