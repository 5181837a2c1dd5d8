"""The start of a project's Dockerfile: Debian, the user's image, or the user's own Dockerfile."""

import io
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dockerfile_parse import DockerfileParser
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from boatyard.task.errors import ProjectError
from boatyard.toolchains.contract import Overrides

_DEBIAN = {"3.11.2": "debian:bookworm-slim", "3.13.5": "debian:trixie-slim"}
_WORKSPACE = "/workspace"
_STAGE = "boatyard-project"


@dataclass(frozen=True)
class Base:
    text: str
    workspace: str = _WORKSPACE


def given_base(overrides: Overrides) -> Base | None:
    if overrides.dockerfile and overrides.base_image:
        raise ProjectError("--dockerfile and --base-image both name a base.", "Give only one.")
    if overrides.dockerfile:
        return from_dockerfile(overrides.dockerfile)
    return from_image(overrides.base_image) if overrides.base_image else None


def from_image(image: str) -> Base:
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", image, re.ASCII):
        raise ProjectError(f"{image!r} is not an image's name.", "Write it like python:3.12-slim.")
    return Base(f"FROM {image}")


def for_python(requirement: str) -> Base:
    try:
        allowed = SpecifierSet(requirement)
    except InvalidSpecifier:
        allowed = SpecifierSet()
    for version, image in _DEBIAN.items():
        if version in allowed:
            return from_image(image)
    raise ProjectError(
        f"The project needs Python {requirement}, and the default images have 3.11 and 3.13.",
        "Name an image that has it, such as --base-image python:3.12-slim.",
    )


def from_dockerfile(path: Path) -> Base:
    """Its build context is the project. A task holds that as an archive, so COPY is redirected."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ProjectError(f"--dockerfile cannot be read: {error}", "Name a UTF-8 file.") from None
    steps = [
        (step["instruction"], step["value"], step["startline"], step["endline"])
        for step in DockerfileParser(fileobj=io.BytesIO(text.encode())).structure
    ]
    stages = [first for name, _, first, _ in steps if name == "FROM"]
    if not stages:
        raise ProjectError(f"{path} has no FROM line.", "Give --dockerfile a Dockerfile.")
    copies = [step for step in steps if _copies_context(*step[:2])]
    if not copies:
        return Base(text.rstrip())

    lines = [f"{line}\n" for line in text.split("\n")]
    for _, value, first, last in copies:
        lines[first : last + 1] = [f"COPY --from={_STAGE} {value}\n"] + [""] * (last - first)
    lines[stages[0]] = f"FROM scratch AS {_STAGE}\nADD project.tar.gz /\n\n{lines[stages[0]]}"
    shifted = re.sub(r"(?<=--from=)\d+", lambda stage: str(int(stage[0]) + 1), "".join(lines))

    # Installing the project where that file put it leaves no second, correct copy.
    workspace = PurePosixPath("/")
    for name, value, first, _ in steps:
        if name == "WORKDIR" and first > stages[-1]:
            workspace /= value.strip("\"'")
    usable = re.fullmatch(r"(/[\w.-]+)+", str(workspace), re.ASCII)
    return Base(shifted.rstrip(), str(workspace) if usable else _WORKSPACE)


def _copies_context(instruction: str, value: str) -> bool:
    return instruction in ("COPY", "ADD") and not re.search(r"--from=|<<|://|git@", value)
