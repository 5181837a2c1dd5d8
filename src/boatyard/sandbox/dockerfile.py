"""Reads the plain Dockerfiles that the sandbox builds by itself. Any other is left to Buildah."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

TRANSIENT_MARK = "# This task only."
_KNOWN = {"ENV", "USER", "WORKDIR", "COPY", "RUN", "ENTRYPOINT"}
_NO_EFFECT = {"CMD", "EXPOSE", "LABEL", "MAINTAINER"}  # Harbor replaces the command.
_VARIABLE = r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})"
_WORD = rf"""(?:[^\s"'\\$]|{_VARIABLE}|'[^']*'|"(?:[^"\\$]|{_VARIABLE})*")+"""
_MAX_LAYERS = 40
_NAMED = re.compile(r"\sAS\s+(\S+)$", re.IGNORECASE)
_BASE = re.compile(
    r"^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)(\S+)(?=(?:[ \t]+AS[ \t]+\S+)?[ \t\r]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_SOURCE = re.compile(
    r"^([ \t]*(?:COPY|RUN)(?:[ \t\\\r\n]+--\S+)*?[ \t\\\r\n]+--(?:mount=(?:\S*,)?)?from=)([^\s,]+)",
    re.IGNORECASE | re.MULTILINE,
)


class _NotPlainError(Exception):
    pass


@dataclass(frozen=True)
class Step:
    instruction: str
    words: tuple[str, ...]
    """A command line, or COPY's paths, or else words that are still to be expanded."""
    text: str

    @property
    def summary(self) -> str:
        line = " ".join(f"{self.instruction} {self.text}".split())
        return line if len(line) <= 80 else f"{line[:77]}..."


@dataclass(frozen=True)
class Stage:
    """The steps that make one layer: up to and including a RUN."""

    steps: tuple[Step, ...]
    transient: bool


@dataclass(frozen=True)
class Plan:
    base: str
    stages: tuple[Stage, ...]


def instructions(text: str) -> Iterator[tuple[str, str]]:
    """Each instruction and its text, continuations joined. The mark comes as one of them."""
    pending = ""
    for line in text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n"):
        if line == TRANSIENT_MARK and not pending:
            yield TRANSIENT_MARK, ""
        elif line.strip() and not line.lstrip().startswith("#"):
            continued = line.rstrip().endswith("\\")
            pending += line.rstrip()[:-1] if continued else line
            if not continued:
                name, *rest = pending.split(None, 1)
                yield name.upper(), "".join(rest).strip()
                pending = ""
    if pending.strip():
        yield "", pending


@functools.lru_cache(maxsize=256)
def plan(text: str) -> Plan | None:
    """None if the Dockerfile uses anything whose meaning is not certain here."""
    lines = list(instructions(text))
    if not lines or lines[0][0] != "FROM" or re.search(r"(?im)^#\s*escape\s*=", text):
        return None
    base = lines[0][1]
    if not re.fullmatch(r"\w[\w.:/@-]*", base) or base == "scratch":
        return None
    stages: list[Stage] = []
    steps: list[Step] = []
    transient = False
    for name, argument in [*lines[1:], (TRANSIENT_MARK, "")]:
        if name in _KNOWN:
            try:
                steps.append(Step(name, _words(name, argument), argument))
            except _NotPlainError:
                return None
        elif name not in (TRANSIENT_MARK, *_NO_EFFECT):
            return None
        if steps and name in ("RUN", TRANSIENT_MARK):
            stages.append(Stage(tuple(steps), transient))
            steps = []
        transient |= name == TRANSIENT_MARK
    return Plan(base, tuple(stages)) if len(stages) <= _MAX_LAYERS else None


def _words(name: str, text: str) -> tuple[str, ...]:
    _require(bool(text) and not text.startswith("--"))
    if name in ("RUN", "ENTRYPOINT"):
        _require(not re.search(r"""(?:^|\s)\d*<<-?["']?\w""", text))  # A here-document.
        return _json_form(text) or ("/bin/sh", "-c", text)
    if name == "COPY":
        listed = _json_form(text)
        paths = listed or tuple(text.split())
        special = r"[$*?\[\\\"']" if listed else r"[$*?\[\\\"'<]"
        _require(len(paths) >= 2 and not any(re.search(special, path) for path in paths))
        _require(len(paths) == 2 or paths[-1].endswith("/"))
        return paths
    words = tuple(match[0] for match in re.finditer(_WORD, text))
    _require(not re.sub(_WORD, "", text).strip() and "".join(words) != "")
    if name == "ENV":
        _require(all(re.match(r"[A-Za-z_]\w*=", word) for word in words))
    else:
        _require(words == (text,))
    return words


def _require(condition: bool) -> None:
    if not condition:
        raise _NotPlainError


def _json_form(text: str) -> tuple[str, ...] | None:
    try:
        value = json.loads(text) if text.startswith("[") else None
    except ValueError:
        return None
    if not isinstance(value, list):
        return None
    _require(bool(value) and all(isinstance(word, str) for word in value))
    return tuple(value)


def expand(word: str, env: Mapping[str, str]) -> str:
    """Removes quotes and fills in variables."""

    def fill(text: str) -> str:
        return re.sub(_VARIABLE, lambda match: env.get(match[1] or match[2], ""), text)

    pieces = re.findall(r"""'([^']*)'|"([^"]*)"|([^'"]+)""", word)
    return "".join(literal + fill(quoted + bare) for literal, quoted, bare in pieces)


def replace_images(text: str, substitute: Callable[[str], str]) -> str:
    """Passes each image that any Dockerfile names, other than its own stages, to `substitute`."""
    arguments: dict[str, str] = {}
    stages = {"scratch"}
    for name, argument in instructions(text):
        if name == "ARG" and stages == {"scratch"}:
            for key, _, value in (word.partition("=") for word in argument.split()):
                arguments[key] = expand(value, arguments)
        elif name == "FROM":
            named = _NAMED.search(argument)
            stages.add(named[1].lower() if named else "")

    def swap(match: re.Match[str]) -> str:
        defaulted = re.sub(r"\$\{(\w+):-(.*?)\}", lambda m: arguments.get(m[1]) or m[2], match[2])
        image = expand(defaulted, arguments)
        own = image.lower() in stages or image.isdecimal()
        return match[0] if own else match[1] + substitute(image)

    return _SOURCE.sub(swap, _BASE.sub(swap, text))


def named_images(text: str) -> list[str]:
    found: dict[str, str] = {}
    replace_images(text, lambda image: found.setdefault(image, image))
    return list(found)
