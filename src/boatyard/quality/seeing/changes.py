"""A file before and after the solution ran."""

import difflib
import functools
from dataclasses import dataclass, field

from boatyard.quality.seeing.code import code_lines, language_of, lines_of

_MAX_CODE_LINES = 20_000
_MAX_DATA_LINES = 1_000


@dataclass(frozen=True)
class Entry:
    """A link's `data` is its target. That of a file too large to read whole only stands for it."""

    data: bytes
    mode: int = 0o644
    is_link: bool = False
    is_whole: bool = True
    mtime: int = field(default=0, compare=False)

    @property
    def text(self) -> str:
        return self.data.decode(errors="surrogateescape")


def entry_of(text: str, mode: int = 0o644) -> Entry:
    return Entry(text.encode(errors="surrogateescape"), mode)


@dataclass(frozen=True)
class Edit:
    """These old lines became these new ones."""

    old: range
    new: range


@dataclass(frozen=True)
class Change:
    """`path` is absolute. None is no file or, for `after` in a task with no solution, unknown."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0] or "/"

    @functools.cached_property
    def is_text(self) -> bool:
        return not any(e and (e.is_link or b"\0" in e.data) for e in (self.before, self.after))

    @functools.cached_property
    def old(self) -> str:
        return self.before.text if self.before else ""

    @functools.cached_property
    def new(self) -> str:
        return self.after.text if self.after else ""

    @functools.cached_property
    def language(self) -> str:
        return language_of(self.path, self.new or self.old) if self.is_text else ""

    @functools.cached_property
    def edits(self) -> tuple[Edit, ...]:
        if not self.is_text or not self.after:
            return ()
        old, new = lines_of(self.old), lines_of(self.new)
        # Matching takes quadratic time at worst, so it is spared the ends that are the same.
        start = _same_at_start(old, new)
        end = _same_at_start(old[start:][::-1], new[start:][::-1])
        one, other = range(start, len(old) - end), range(start, len(new) - end)
        if max(len(one), len(other)) > (_MAX_CODE_LINES if self.language else _MAX_DATA_LINES):
            return (Edit(one, other),)
        matcher = difflib.SequenceMatcher(
            None, old[start : -end or None], new[start : -end or None]
        )
        return tuple(
            Edit(range(start + a, start + b), range(start + c, start + d))
            for tag, a, b, c, d in matcher.get_opcodes()
            if tag != "equal"
        )

    @functools.cached_property
    def old_code(self) -> list[str]:
        return code_lines(self.language or "text", self.old)

    @functools.cached_property
    def new_code(self) -> list[str]:
        return code_lines(self.language or "text", self.new)

    def removed(self, edit: Edit) -> list[str]:
        return list(filter(None, self.old_code[edit.old.start : edit.old.stop]))

    def added(self, edit: Edit) -> list[str]:
        return list(filter(None, self.new_code[edit.new.start : edit.new.stop]))

    def holding(self, text: str) -> Entry:
        """This file, with other text."""
        like = self.after or self.before
        return entry_of(text, like.mode if like and not like.is_link else 0o755)


def _same_at_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
