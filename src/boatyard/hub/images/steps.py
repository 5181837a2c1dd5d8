"""Divides a Dockerfile into the steps that go into an image, and those that stay with the task."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from boatyard.quality.static.image.dockerfile import Instruction, instructions, settings
from boatyard.sandbox.dockerfile import TRANSIENT_MARK
from boatyard.sandbox.secrets.mounts import without_mounts
from boatyard.sandbox.store import Image

EVERYTHING = "."
_AS_WRITTEN = ("ARG", "CMD", "EXPOSE")
_SETTINGS = ("ENV", "USER", "WORKDIR", *_AS_WRITTEN)
_LITERAL = re.compile(r"""[^\x00-\x1f"'\\$]*""")


class UnfitError(Exception):
    """Why a task is published as it is."""


@dataclass(frozen=True)
class Step:
    """`lines` are as written, and `lead` is the comments and blank lines above them."""

    instruction: Instruction
    lead: str
    lines: str

    @property
    def name(self) -> str:
        return self.instruction.name

    @property
    def is_marked(self) -> bool:
        return any(line.startswith(TRANSIENT_MARK) for line in self.lead.split("\n"))

    @property
    def mounts(self) -> list[dict[str, str]]:
        written = re.findall(r"--mount=(\S+)", self.lines) if self.instruction.flags else []
        pairs = ([pair.partition("=")[::2] for pair in mount.split(",")] for mount in written)
        return [{key.lower(): value.strip("\"'") for key, value in each} for each in pairs]

    @property
    def needs_stages(self) -> bool:
        """Whether it starts a stage, or reads from another stage or image."""
        places = [self.instruction.flags, *self.mounts]
        return self.name == "FROM" or any("from" in each for each in places)

    @property
    def sources(self) -> list[str]:
        """The paths and patterns that it may read in the build context."""
        if self.name in ("COPY", "ADD") and "from" not in self.instruction.flags:
            words = self.instruction.words({})[:-1]
            # Docker reads these as escapes and quotes in ways that a shell does not.
            is_odd = "\\" in self.instruction.text or not words
            return [EVERYTHING] if is_odd else [w for w in words if not w.startswith("<<")]
        return [
            mount.get("source") or mount.get("src") or EVERYTHING
            for mount in self.mounts
            if mount.get("type", "bind") == "bind" and "from" not in mount
        ]


@dataclass(frozen=True)
class Division:
    shared: tuple[Step, ...]
    own: tuple[Step, ...]

    @property
    def shared_text(self) -> str:
        return _text(self.shared)

    def whole(self) -> "Division":
        return Division((*self.shared, *self.own), ())

    def based_on(self, reference: str, image: Image) -> str:
        """The task's Dockerfile, given the image that the shared steps made."""
        starts = [n for n, step in enumerate(self.shared) if step.name == "FROM"]
        arguments = [step.lines for step in self.shared[: starts[0]] if step.name == "ARG"]
        restated = _restated(self.shared[starts[-1] :], image)
        own = without_mounts(_text(self.own))
        return "".join([*arguments, f"FROM {reference}\n", *restated, own])

    def lone_base(self) -> str | None:
        """The image in FROM, if the shared steps add nothing to its files."""
        acting = [step for step in self.shared if step.name not in _SETTINGS]
        return acting[0].instruction.text if len(acting) == 1 else None


@functools.lru_cache(maxsize=256)
def divide(text: str) -> Division:
    """At the mark, or else before the COPYs that follow the last step that may need a network."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if re.search(r"(?im)^#\s*escape\s*=\s*`", text):
        raise UnfitError("Its Dockerfile sets an escape character.")
    steps = _steps(text)
    bound = max((n for n, step in enumerate(steps) if step.needs_stages), default=-1)
    if not any(step.name == "FROM" for step in steps):
        raise UnfitError("Its Dockerfile has no FROM.")
    if any(step.name == "ONBUILD" for step in steps):
        raise UnfitError("Its Dockerfile has an ONBUILD, which a prebuilt base would set off.")
    later = range(bound + 1, len(steps))
    cut = next((n for n in later if steps[n].is_marked), None)
    if cut is None:
        last = max((n for n in later if steps[n].name in ("RUN", "ADD")), default=bound)
        cut = next((n for n in later if n > last and steps[n].name == "COPY"), len(steps))
    return Division(steps[:cut], steps[cut:])


def _steps(text: str) -> tuple[Step, ...]:
    lines, found = [f"{line}\n" for line in text.split("\n")], list(instructions(text))
    starts = [each.line - 1 for each in found]
    steps, before = [], 0
    for each, (start, end) in zip(found, itertools.pairwise([*starts, len(lines)]), strict=True):
        while end > start + 1 and lines[end - 1].strip()[:1] in ("", "#"):
            end -= 1
        steps.append(Step(each, "".join(lines[before:start]), "".join(lines[start:end])))
        before = end
    return tuple(steps)


def _text(steps: Sequence[Step]) -> str:
    return "".join(step.lead + step.lines for step in steps)


def _restated(stage: Sequence[Step], image: Image) -> list[str]:
    """The image has these, but Harbor's remote environments read them from the Dockerfile.

    An ARG is in no image, and the task's own steps may use it.
    """
    lines = [step.lines for step in stage if step.name in _AS_WRITTEN]
    names = [name for s in stage if s.name == "ENV" for name in settings(s.instruction, {})]
    pairs = [
        f'{name}="{image.env[name]}"'
        for name in dict.fromkeys(names)
        if re.fullmatch(r"[A-Za-z_]\w*", name) and _LITERAL.fullmatch(image.env.get(name, "$"))
    ]
    if pairs:
        lines.append("ENV " + " \\\n    ".join(pairs) + "\n")
    for name, value in (("USER", image.user), ("WORKDIR", image.workdir)):
        if any(step.name == name for step in stage) and _LITERAL.fullmatch(value or "$"):
            lines.append(f"{name} {value}\n")
    return lines
