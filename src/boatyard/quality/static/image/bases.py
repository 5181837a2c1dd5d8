"""Images whose name does not say which version is meant."""

import re
from collections.abc import Iterator

from boatyard.quality.static.notes import Trait
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.sandbox.references import full_reference
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_MOVING = {"latest", "stable", "edge", "nightly", "rolling", "devel", "main", "master", "lts"}
_MOVING |= {"current", "mainline", "testing", "unstable", "sid", "oldstable"}
_VERSIONLESS = {"slim", "alpine"}


def is_official(image: str) -> bool:
    """Docker's own images, which hold nothing made for a task."""
    return UNKNOWN not in image and full_reference(image).startswith("docker.io/library/")


def check_pin(image: str, place: str, *, base: bool = True) -> Iterator[Finding | Trait]:
    """An image that files are only copied from is not a `base`, and gets a warning."""
    if image == "scratch" or "@" in image or UNKNOWN in image or "$" in image:
        return
    tag = image.rpartition("/")[2].partition(":")[2]
    words = re.split(r"[-_]", tag.lower())
    dated = re.search(r"^v?\d|\d{6}", tag)
    if tag and (
        dated or not (words[0] in _MOVING or words[-1] == "latest" or set(words) <= _VERSIONLESS)
    ):
        yield Trait.NO_DIGEST
        return
    yield Finding(
        code=Reason.UNPINNED_BASE,
        place=place,
        message=f"{image} has {'a tag that moves' if tag else 'no tag'}, so the task changes "
        "with each release of it.",
        fix="Name a version, and best a digest too: NAME:VERSION@sha256:...",
        severity="error" if base else "warning",
    )
