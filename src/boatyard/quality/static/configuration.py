"""Reads task.toml as Harbor does, and names the cause where Harbor would refuse it."""

import copy
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from harbor.models.task.config import TaskConfig
from pydantic import ValidationError

from boatyard.quality.static.files import TaskFiles
from boatyard.quality.static.text import SAVE_AS_UTF8, as_harbor_reads, not_utf8
from boatyard.task.config import MAX_CONFIG_BYTES
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

NAME = "task.toml"
_ORDINARY = re.compile(r'"""(?:.|\n)*?"""|"(?:[^"\\\n]|\\.)*"|\'[^\'\n]*\'|#.*')


@dataclass(frozen=True)
class Configuration:
    """`model` is None if Harbor could not make one, even with a byte-order mark taken off."""

    text: str = ""
    tables: dict[str, Any] = field(default_factory=dict)
    model: TaskConfig | None = None
    findings: tuple[Finding, ...] = ()

    def place_of(self, keys: Sequence[str | int]) -> str:
        """The line of the deepest of these nested keys that can be found."""
        start = None
        for key, following in zip(keys, [*keys[1:], None], strict=False):
            name = re.escape(str(key))
            pattern = rf"""(?m)^[ \t]*(\[+[\w. ]*?|[\w.]*?)["']?\b{name}["']?[ \t]*[=.\]]"""
            found = list(re.compile(pattern).finditer(self.text, start or 0))
            if isinstance(following, int):
                found = [match for match in found if match[0].endswith("]")][following:] or found
            if found and isinstance(key, str):
                start = found[0].start()
        return NAME if start is None else f"{NAME}:{self.text.count('\n', 0, start) + 1}"


def read_configuration(files: TaskFiles) -> Configuration:
    if NAME not in files:
        return Configuration()
    if files.sizes[NAME] > MAX_CONFIG_BYTES:
        message, fix = "It is over the limit of 1 MiB.", "Move the data to a file of its own."
        return Configuration(
            findings=(Finding(code=Reason.TOO_LARGE, place=NAME, message=message, fix=fix),)
        )
    data = files.read(NAME)
    if finding := not_utf8(NAME, data, Reason.INVALID_CONFIG):
        return Configuration(findings=(finding,))
    text, findings = as_harbor_reads(data), []
    if text.startswith("\ufeff"):
        text = text[1:]
        message = "It starts with a byte-order mark (BOM), which Harbor's TOML reader refuses."
        mark = Reason.BYTE_ORDER_MARK
        findings.append(Finding(code=mark, place=f"{NAME}:1", message=message, fix=SAVE_AS_UTF8))
    if not text.strip():
        empty = _invalid(NAME, "It is empty, so Harbor uses its defaults.", "Fill it in.")
        findings.append(empty.model_copy(update={"severity": "warning"}))
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return Configuration(text, findings=(*findings, _malformed(text, error)))
    try:
        model = TaskConfig.model_validate(copy.deepcopy(tables))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        return Configuration(text, tables, None, (*findings, *_refused(Configuration(text), error)))
    return Configuration(text, tables, model, tuple(findings))


def _invalid(place: str, message: str, fix: str) -> Finding:
    return Finding(code=Reason.INVALID_CONFIG, place=place, message=message, fix=fix)


def _malformed(text: str, error: Exception) -> Finding:
    if isinstance(error, RecursionError):
        return _invalid(NAME, "Its values are nested too deeply to be read.", "Flatten them.")
    lines = text.rstrip("\n").split("\n")
    where = re.search(r" \(at (?:line (\d+), column (\d+)|end of document)\)", str(error))
    number = min(int(where[1]), len(lines)) if where and where[1] else len(lines)
    place, line = f"{NAME}:{number}", lines[number - 1]
    cause = str(error)[: where.start()] if where else str(error)
    if line.lstrip().startswith("```"):
        return _invalid(place, "It has a Markdown code fence.", "Delete the lines of backticks.")
    if odd := re.search(r"[^\t -~]", _ORDINARY.sub("", line)):
        name = f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], 'control character').lower()}"
        if odd[0] in "\u2018\u2019\u201c\u201d\u201e":
            return _invalid(place, f"It has a smart quote ({name}).", 'Type straight quotes: ".')
        if not odd[0].isalpha():
            fix = "Delete it, or type the plain ASCII character in its place."
            return _invalid(
                place, f"It has a character that TOML does not allow there: {name}.", fix
            )
    fix = "Correct the TOML on this line."
    if "\\" in line and re.search("(?i)escape|hex", cause):
        fix = "Double each backslash, or put the value in single quotes."
    elif cause == "Invalid value":
        fix = "Put text in quotes, and write true and false in lower case."
    elif re.search("overwrite|twice", cause):
        fix = "Keep only one of the keys or tables with this name."
    return _invalid(place, f"It is not valid TOML: {cause}.", fix)


def _refused(configuration: Configuration, error: Exception) -> Iterator[Finding]:
    fix = "Correct the value; Harbor's task format says what each field takes."
    if not isinstance(error, ValidationError):
        yield _invalid(NAME, f"Harbor cannot load it: {error}.", fix)
        return
    places = set()
    for each in error.errors(include_url=False):
        # A field that takes several types has one error for each.
        place = configuration.place_of(each["loc"])
        if place not in places:
            places.add(place)
            keys = (str(key) for key in each["loc"] if key not in ("int", "float", "str"))
            cause = each["msg"].removeprefix("Value error, ").rstrip(".")
            yield _invalid(place, f"Harbor refuses `{'.'.join(keys) or 'the task'}`: {cause}.", fix)
