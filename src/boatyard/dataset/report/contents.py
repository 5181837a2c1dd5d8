"""A task's instructions and solutions, cut to size. Nothing outside the task is ever read."""

import codecs
import contextlib
import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from boatyard.dataset.overview import TaskRow, leaves
from boatyard.dataset.report.text import field, file_name, visible

MAX_LINES = 5_000
MAX_FILES = 50
_MAX_PARSED_BYTES = 4 << 20
_PATCHES = (".patch", ".diff")
_SCRIPTS = ("solve.sh", "solve.bat")


@dataclass(frozen=True)
class Excerpt:
    """`note` says how `text` differs from the file, or why there is none."""

    path: str
    text: str = ""
    note: str = ""
    is_diff: bool = False


@dataclass(frozen=True)
class Contents:
    """`files`, the most changed first, and the counts of lines include the parts that are cut."""

    instructions: tuple[Excerpt, ...]
    solutions: tuple[Excerpt, ...]
    files: tuple[str, ...]
    added: int
    removed: int
    cut: bool


def bytes_allowed(tasks: int) -> int:
    """For one task's instructions, and again for its solutions. It bounds the page's size."""
    return 1000 * max(8, min(250, 200_000 // max(tasks, 1)))


def read_contents(row: TaskRow, allowed: int) -> Contents:
    folders = [f"steps/{step}/" for step in row.steps if "\0" not in step]
    instructions = [f"{folder}instruction.md" for folder in folders or [""]]
    solutions = [name for folder in ("", *folders) for name in _solutions(row.path, folder)]
    reader = _Reader(row.path)
    asked, answered = reader.excerpts(instructions, allowed), reader.excerpts(solutions, allowed)
    files = tuple(name for name, _ in reader.files.most_common())
    return Contents(asked, answered, files, reader.added, reader.removed, reader.cut)


def _solutions(task: Path, prefix: str) -> list[str]:
    folder = f"{prefix}solution"
    # Even the names in a folder of the host's stay off the page.
    if leaves(task, task / folder):
        return [folder]
    try:
        names = sorted(os.listdir(task / folder))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        return [folder]
    patches = [name for name in names if name.endswith(_PATCHES)]
    return [f"{folder}/{name}" for name in patches or [n for n in names if n in _SCRIPTS]]


class _Reader:
    def __init__(self, task: Path) -> None:
        self._task = task
        self.files: Counter[str] = Counter()
        self.added = self.removed = 0
        self.cut = False

    def excerpts(self, names: Sequence[str], allowed: int) -> tuple[Excerpt, ...]:
        shown = names[:MAX_FILES]
        excerpts = [self._excerpt(name, allowed // len(shown), len(shown)) for name in shown]
        if len(names) > len(shown):
            self.cut = True
            excerpts.append(Excerpt("…", note=f"Cut: {len(names) - len(shown):,} more files."))
        return tuple(excerpts)

    def _excerpt(self, name: str, allowed: int, among: int) -> Excerpt:
        path, shown, is_diff = self._task / name, file_name(name), name.endswith(_PATCHES)
        if leaves(self._task, path):
            return Excerpt(shown, note="Not shown: it leads out of the task.")
        try:
            size = path.stat().st_size
            if not path.is_file():
                return Excerpt(shown, note="Not shown: it is not a plain file, or cannot be read.")
            with path.open("rb") as file:
                content = file.read(min(size, _MAX_PARSED_BYTES if is_diff else allowed))
        except OSError as error:
            return Excerpt(shown, note=f"Not shown: {error.strerror}.")
        if is_diff and len(content) == size:
            self._count(content)
        head = _head(content[:allowed], size, MAX_LINES // among)
        self.cut |= len(head) < size
        text, notes = _decoded(head, size)
        return Excerpt(shown, text, " ".join(notes), is_diff)

    def _count(self, patch: bytes) -> None:
        lines = io.StringIO(patch.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n"))
        # unidiff meets some malformed patches with errors that are not its own.
        with contextlib.suppress(UnidiffParseError, AttributeError, UnboundLocalError, ValueError):
            for change in PatchSet(lines, metadata_only=True):
                self.files[field(_unquoted(change.path))] += change.added + change.removed
                self.added += change.added
                self.removed += change.removed


def _head(content: bytes, size: int, most_lines: int) -> bytes:
    """A file that is cut ends with a whole line, if it has one."""
    lines = content.split(b"\n", most_lines)
    if len(content) == size and not any(lines[most_lines:]):
        return content
    whole = content[: len(content) - len(lines[-1])]
    return whole if len(whole) > len(content) // 2 or len(lines) > most_lines else content


def _decoded(head: bytes, size: int) -> tuple[str, list[str]]:
    notes = []
    try:
        # A cut may fall inside a character, which is no fault of the file's.
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(head, final=len(head) == size)
    except UnicodeDecodeError:
        text = head.decode("utf-8-sig", "backslashreplace")
        notes.append("Bytes that are not UTF-8 are shown as escapes.")
    if len(head) < size:
        notes.append(f"Cut: this is the first {len(head):,} of {size:,} bytes.")
    return visible(text), notes if size else ["The file is empty."]


def _unquoted(path: str) -> str:
    """git puts an unusual name in quotes, with C's escapes."""
    if not (path.startswith('"') and path.endswith('"')):
        return path
    raw = path[1:-1].encode().decode("unicode_escape").encode("latin-1")
    return raw.decode(errors="backslashreplace")
