"""The names and tags that packages get on the Harbor hub."""

import re
from collections.abc import Iterable
from pathlib import Path

from harbor.models.dataset.manifest import DatasetInfo
from harbor.models.package.version_ref import validate_tag

from boatyard.task.config import read_config
from boatyard.task.errors import BoatyardError

_PLACEHOLDER = "boatyard/"  # The org of every generated task.
_RULE = "Use letters, digits, `.`, `_` and `-`, starting with a letter or a digit."


class NoOrgError(BoatyardError):
    """It stops the run, since the hub would create whichever org was named."""


def checked_org(org: str | None) -> str | None:
    if org is not None and not _is_name(f"{org}/name"):
        raise BoatyardError(f"--org {org!r} is not the name of an organization.", _RULE)
    return org


def checked_tags(tags: Iterable[str]) -> frozenset[str]:
    try:
        return frozenset(validate_tag(tag.strip()) for tag in tags)
    except ValueError as error:
        raise BoatyardError(f"--tag: {error}", "Use one such as v1.0 or stable.") from None


def checked_name(name: str) -> str:
    if not _is_name(name):
        raise BoatyardError(f"{name!r} is not a name of the form ORG/NAME.", _RULE)
    return name


def own_name(task: Path) -> str:
    table = read_config(task).get("task")
    return str(table.get("name", "")) if isinstance(table, dict) else ""


def hub_name(task: Path, own: str, org: str | None) -> str:
    if org is None and ("/" not in own or own.startswith(_PLACEHOLDER)):
        raise NoOrgError(f"{task} names no organization of yours.", "Name one with --org.")
    short = own.rpartition("/")[2] or slug(task)
    return checked_name(f"{org}/{short}" if org else own)


def slug(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9._]+|\.{2,}", "-", folder.resolve().name).strip("._-")


def _is_name(name: str) -> bool:
    return name.isprintable() and DatasetInfo.is_valid_name_format(name)
