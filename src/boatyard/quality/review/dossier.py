"""A task's text as a model is shown it, and the checking of what the model quotes from it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from pydantic import BaseModel, Field

from boatyard.quality.advice import whole
from boatyard.quality.controls import Baseline
from boatyard.task.config import read_config

MAX_CHARACTERS = 160_000
_MAX_FILE = 24_000
_MAX_DATA_FILE = 3_000
_MAX_LISTED = 150
_SHORTEST_QUOTE = 6
_GRADER = re.compile(r"tests/grader(/|\.py$)")
_DATA = re.compile(r"\.(csv|tsv|log|jsonl|ndjson|lock|svg|dat)$")


class Quote(BaseModel, frozen=True):
    file: str = Field(description="Its name, exactly as it is shown.")
    text: str = Field(description="One short passage, copied exactly, with nothing left out.")


@dataclass(frozen=True)
class Dossier:
    """Absolute names are in the agent's sandbox. `unshown` files are binary, or found no room."""

    files: Mapping[str, str]
    unshown: tuple[str, ...] = ()

    def with_files(self, files: Mapping[str, str]) -> "Dossier":
        more = {name: _cut(text, _MAX_FILE) for name, text in files.items()}
        return Dossier({**self.files, **more}, self.unshown)

    def place(self, quote: Quote) -> str | None:
        """`FILE:LINE`, if the words are there. Their spacing may differ."""
        words, text = quote.text.split(), self.files.get(quote.file, "")
        if len("".join(words)) < _SHORTEST_QUOTE:
            return None
        found = re.search(r"\s*".join(map(re.escape, words)), text)
        return found and f"{quote.file}:{text.count('\n', 0, found.start()) + 1}"

    def __str__(self) -> str:
        # No file can close its own frame, as it would have to hold a digest of itself.
        mark = hashlib.sha256(repr(dict(self.files)).encode()).hexdigest()[:8]
        framed = [
            f'<file-{mark} name="{name}">\n{text.rstrip()}\n</file-{mark}>'
            for name, text in self.files.items()
        ]
        if listed := "\n".join(self.unshown[:_MAX_LISTED]):
            left = len(self.unshown) - _MAX_LISTED
            more = f"\nand {left} more" * (left > 0)
            framed.append(f"<not-shown-{mark}>\n{listed}{more}\n</not-shown-{mark}>")
        return "\n\n".join(framed)


def dossier_of(task: Path, baseline: Baseline) -> Dossier:
    """What matters most comes first, since a large task does not fit."""
    scene, brief = baseline.scene, baseline.scene.brief
    visible = {
        path: entry.text
        for path, entry in baseline.visible.items()
        if not entry.is_link and b"\0" not in entry.data
    }
    changed = [change.path for change in scene.changes if change.path in visible]
    tests = [(brief.place(f"tests/{name}"), text) for name, text in brief.tests.items()]
    earlier = sorted(task.glob("steps/*/instruction.md")) if baseline.index else []
    texts = [
        (brief.place("instruction.md"), brief.instruction),
        *((path, visible[path]) for path in changed),
        *((brief.place(f"solution/{name}"), text) for name, text in brief.solution.items()),
        ("task.toml", settings_of(task)),
        ("environment/Dockerfile", brief.dockerfile),
        *sorted(tests, key=lambda item: (bool(_GRADER.search(item[0])), len(item[1]) > _MAX_FILE)),
        *visible.items(),
        *((str(path.relative_to(task)), path.read_text(errors="replace")) for path in earlier),
    ]
    return fitted(texts, scene.project)


def settings_of(task: Path) -> str:
    """task.toml without its metadata, where earlier verdicts would sway the model."""
    return tomlkit.dumps({k: v for k, v in read_config(task).items() if k != "metadata"})


def fitted(texts: Iterable[tuple[str, str]], others: Iterable[str] = ()) -> Dossier:
    files, names, room = dict[str, str](), list[str](), MAX_CHARACTERS
    for name, content in texts:
        names.append(name := _plain_name(name))
        most = max(room - 100, _MAX_FILE) if _GRADER.search(name) else _MAX_FILE
        text = _cut(content, _MAX_DATA_FILE if _DATA.search(name) else most)
        if name not in files and text.strip() and len(text) <= room:
            files[name], room = text, room - len(text)
    every = dict.fromkeys([*names, *map(_plain_name, others)])
    return Dossier(files, tuple(name for name in every if name not in files))


def texts_in(task: Path) -> Iterator[tuple[str, str]]:
    """Every file, the shallowest first, with no text for one that is binary, large or a link."""

    def rank(path: Path) -> tuple[bool, int, Path]:
        # Boatyard's packed grader would take the room of the task's own tests.
        is_packed = path == task / "tests/grader.py" and path.lstat().st_size > _MAX_FILE
        return is_packed, len(path.parts), path

    paths = (folder / name for folder, _, names in task.walk() for name in names)
    for path in sorted(paths, key=rank):
        name = path.relative_to(task).as_posix()
        if name.partition("/")[0] != ".git":
            is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size < 1 << 20
            data = path.read_bytes() if is_plain else b""
            text = "" if b"\0" in data else data.decode(errors="replace")
            yield name, settings_of(task) if name == "task.toml" else text


def _cut(text: str, most: int) -> str:
    note = f"\n[{len(text) - most} more characters are not shown]" * (len(text) > most)
    return whole(text[:most]) + note


def _plain_name(name: str) -> str:
    return "".join(c if c.isprintable() and c not in '"<>' else "?" for c in name)
