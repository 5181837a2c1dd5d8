"""What is compared of a task, as hashes: its wording, its fix and its parts."""

import hashlib
import itertools
import json
import re
import zlib
from array import array
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boatyard.dataset.curate.entries import Files, content_digest
from boatyard.dataset.curate.fixes import hashes, read_fix
from boatyard.task.config import LINK

MAX_FEATURES = 2048
MAX_TEXT = 1 << 20
_MAX_SCRIPT, _MAX_FIGURES, _MAX_REMEMBERED = 1 << 16, 256, 4096
_PLACE = re.compile(r"(?:steps/[^/]+/)?(instruction\.md$|solution/|tests/|environment/|workdir/)")
_PATCH = (".patch", ".diff", "/solve.sh")
_SCRIPT = (".sh", ".py", "Dockerfile")
_REMARK = re.compile(rb"#(\s.*)?|")
_FENCED = re.compile(r"^(?:```|~~~)[^\n]*\n(.*?)(?:^(?:```|~~~)|\Z)", re.MULTILINE | re.DOTALL)
_LIST_MARK = re.compile(r"^[ \t]*\d{1,2}[.)] ", re.MULTILINE)
_NUMBER = re.compile(r"(?:(?<=\d) ?[-+*/^] ?|(?<!\w)-)?\d+")
_scripts: dict[str, str] = {}

type Features = array[int]


@dataclass(frozen=True, slots=True)
class Sketch:
    """`wording` has the instruction's pairs of words, and `figures` its numbers and code blocks.

    `edits`, `context` and `lines` are those of its `Fix`, if its solution is a patch. The
    rest are digests, and are empty for a part that it lacks.
    """

    wording: Features
    figures: Features
    edits: Features
    context: Features
    lines: int
    content: str = ""
    environment: str = ""
    tests: str = ""
    solution: str = ""

    @property
    def fix_keys(self) -> tuple[tuple[int, int], ...]:
        """Its edit, with each of two ways to tell where it applies."""
        edits, context = zlib.crc32(self.edits), zlib.crc32(self.context)
        return ((edits, self.lines), (edits, context)) if self.edits else ()

    @property
    def instruction_key(self) -> int:
        return zlib.crc32(self.figures, zlib.crc32(self.wording))


def sketch_task(task: Path, files: Files, config: Mapping[str, Any]) -> Sketch:
    parts: dict[str, list[str]] = {}
    for name in sorted(files):
        if place := _PLACE.match(name):
            parts.setdefault(place[1], []).append(name)

    def digest(*places: str, settings: object = None) -> str:
        names = [name for place in places for name in parts.get(place, ())]
        bare = [f"{name} {_bare(task, name, files[name])}" for name in names]
        text = json.dumps([bare, settings], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:24] if names or settings else ""

    return sketch_text(
        "\n".join(_text(task / name) for name in parts.get("instruction.md", ())),
        [_text(task / name) for name in parts.get("solution/", ()) if name.endswith(_PATCH)],
        content=content_digest(files, config),
        environment=digest("environment/", "workdir/", settings=_inputs(config, "environment")),
        tests=digest("tests/", settings=_inputs(config, "verifier")),
        solution=digest("solution/"),
    )


def sketch_text(instruction: str, patches: Iterable[str], **digests: str) -> Sketch:
    instruction = instruction.replace("\r\n", "\n")
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", instruction.casefold())
    wording = hashes(map(" ".join, itertools.pairwise(["", *words, ""]))) if words else []
    blocks = ["".join(block.split()) for block in _FENCED.findall(instruction)]
    numbers = _NUMBER.findall(_LIST_MARK.sub("", _FENCED.sub("", instruction)))
    figures = hashes([*blocks, *(number.replace(" ", "") for number in numbers)])
    if len(figures) > _MAX_FIGURES:
        figures[_MAX_FIGURES:] = hashes([repr(figures[_MAX_FIGURES:])])
    fix = read_fix(patches)
    return Sketch(
        _sampled(wording),
        array("I", figures),
        _sampled(fix.edits if fix else ()),
        _sampled(fix.context if fix else ()),
        fix.lines if fix else 0,
        **digests,
    )


def _sampled(features: Collection[int]) -> Features:
    """The lowest, so that the samples of two long texts can be compared."""
    return array("I", sorted(set(features))[:MAX_FEATURES])


def _inputs(config: Mapping[str, Any], table: str) -> object:
    """The settings that can hold a task's data, or its answer. Limits cannot."""
    given = config.get(table)
    keys = ("docker_image", "env") if isinstance(given, dict) else ()
    return {key: value for key in keys if given and (value := given.get(key))}


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file.read(MAX_TEXT).decode("utf-8-sig", "replace")


def _bare(task: Path, name: str, digest: str) -> str:
    """A script's digest without its comments, blank lines and line ends."""
    if not name.endswith(_SCRIPT) or digest.startswith(LINK):
        return digest
    if digest not in _scripts:
        if len(_scripts) >= _MAX_REMEMBERED:
            _scripts.clear()
        with (task / name).open("rb") as file:
            data = file.read(_MAX_SCRIPT + 1)
        lines = (line.rstrip() for line in data.splitlines())
        code = b"\n".join(line for line in lines if not _REMARK.fullmatch(line.lstrip()))
        _scripts[digest] = digest if len(data) > _MAX_SCRIPT else hashlib.sha256(code).hexdigest()
    return _scripts[digest]
