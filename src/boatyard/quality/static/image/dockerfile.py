"""Reads any Dockerfile as far as the checks need: stages, lines, variables and here-documents."""

import functools
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from boatyard.quality.static.shell.nodes import UNKNOWN

_HERE_DOCUMENT = re.compile(
    r""""(?:\\.|[^"\\])*"|'[^']*'|\$\(\(.*?\)\)|(?<!<)<<(-?)\s*(["']?)([A-Za-z_][\w.-]*)\2"""
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}$]*))?\}|\{[^}]*\})")


@dataclass(frozen=True)
class Instruction:
    """`text` comes after the flags. `documents` are its here-documents, as names and bodies."""

    line: int
    name: str
    flags: Mapping[str, str]
    text: str
    documents: tuple[tuple[str, str], ...] = ()

    def words(self, variables: Mapping[str, str]) -> list[str]:
        try:
            listed = json.loads(self.text) if self.text.startswith("[") else None
        except (ValueError, RecursionError):
            listed = None
        try:
            words = map(str, listed) if isinstance(listed, list) else shlex.split(self.text)
        except ValueError:
            return [UNKNOWN]
        return [
            _VARIABLE.sub(lambda m: variables.get(m[1] or m[2]) or m[3] or UNKNOWN, word)
            for word in words
        ]


@dataclass
class Stage:
    """`parent` is the index of the earlier stage that `base` names, if it names one."""

    line: int
    base: str
    name: str
    parent: int | None
    arguments: Mapping[str, str]
    instructions: list[Instruction] = field(default_factory=list)


def instructions(text: str) -> Iterator[Instruction]:
    escape = "`" if re.match(r"(?i)(#.*\n)*?#\s*escape\s*=\s*`", text) else "\\"
    # The last line ends an instruction that was left continued.
    lines = enumerate([*text.replace("\r\n", "\n").split("\n"), UNKNOWN], 1)
    pending, start = "", 0
    for number, line in lines:
        if (
            line.lstrip().startswith("#")
            or not line.strip()
            or (line == UNKNOWN and not pending.strip())
        ):
            continue
        start = start if pending else number
        if line.rstrip().endswith(escape):
            pending += line.rstrip()[:-1]
            continue
        name, rest = [*(pending + line.removesuffix(UNKNOWN)).split(None, 1), "", ""][:2]
        pending, name, flags = "", name.upper(), {}
        while flag := re.match(r"--([\w-]+)(?:=(\S*))?\s*", rest):
            flags[flag[1]], rest = flag[2] or "", rest[flag.end() :]
        documents = []
        if "<<" in rest and name in ("RUN", "COPY", "ADD"):
            for found in _HERE_DOCUMENT.finditer(rest):
                if found[3]:
                    documents.append((found[3], _body(lines, found[3], "\t" if found[1] else "")))
        yield Instruction(start, name, flags, rest.strip(), tuple(documents))


def _body(lines: Iterator[tuple[int, str]], end: str, indent: str) -> str:
    body = []
    for _, line in lines:
        if line.lstrip(indent) == end:
            break
        body.append(line.lstrip(indent) + "\n")
    return "".join(body)


@functools.lru_cache(maxsize=16)
def read_dockerfile(text: str) -> tuple[Stage, ...]:
    stages: list[Stage] = []
    arguments: dict[str, str] = {}
    for instruction in instructions(text):
        if instruction.name == "FROM" and (words := instruction.words(arguments)):
            name = words[2].lower() if len(words) == 3 else ""
            stages.append(
                Stage(instruction.line, words[0], name, stage_named(stages, words[0]), arguments)
            )
        elif stages:
            stages[-1].instructions.append(instruction)
        elif instruction.name == "ARG":
            arguments |= settings(instruction, arguments)
    return tuple(stages)


def stage_named(stages: Sequence[Stage], name: str) -> int | None:
    found = (i for i, stage in enumerate(stages) if name and name.lower() in (stage.name, str(i)))
    return next(found, None)


def settings(instruction: Instruction, variables: Mapping[str, str]) -> dict[str, str]:
    """What an ARG or ENV sets."""
    words = instruction.words(variables)
    if instruction.name == "ENV" and words and "=" not in words[0]:
        return {words[0]: " ".join(words[1:])}
    return dict(word.split("=", 1) for word in words if "=" in word)
