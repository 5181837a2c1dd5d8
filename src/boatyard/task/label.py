"""A task's label, `[metadata.boatyard.evaluation]`, and the digest that ties it to the files."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from boatyard.task.errors import BoatyardError
from boatyard.task.shared_files import file_digest

FORMAT_VERSION = 1


class Status(StrEnum):
    UNVERIFIED = "unverified"
    VERIFIED = "verified"
    NEEDS_REPAIR = "needs_repair"
    BLOCKED = "blocked"


class Label(BaseModel):
    """The outcome of checking a task. It is stale once `digest` is not the task's digest."""

    model_config = ConfigDict(frozen=True)

    status: Status = Status.UNVERIFIED
    profile: str = ""
    reason_codes: tuple[str, ...] = ()
    digest: str = ""
    evidence: Mapping[str, JsonValue] = {}


def task_digest(task: Path) -> str:
    """Covers every file's name and content, and all of task.toml but the label.

    Run bits are left out: hubs and zip files lose them, and Harbor restores those it needs.
    """
    config = _read_config(task)
    _boatyard_table(config).pop("evaluation", None)
    entries = {"task.toml": json.dumps(config, sort_keys=True, default=str)}
    for path in task.rglob("*"):
        name = path.relative_to(task).as_posix()
        if path.is_symlink():
            entries[name] = f"-> {path.readlink()}"
        elif path.is_file() and name != "task.toml":
            entries[name] = file_digest(path)
    return "sha256:" + hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()


def read_label(task: Path) -> Label:
    """The label as it was stored; `unverified` for a task that has none."""
    try:
        return Label.model_validate(_boatyard_table(_read_config(task)).get("evaluation", {}))
    except ValidationError as error:
        first = error.errors()[0]
        raise BoatyardError(
            f"The label of {task} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.",
            "Delete its [metadata.boatyard.evaluation] table, which leaves it unverified.",
        ) from None


def _read_config(task: Path) -> dict[str, Any]:
    try:
        config = tomllib.loads((task / "task.toml").read_text(encoding="utf-8-sig"))
        version = _boatyard_table(config).get("format_version", FORMAT_VERSION)
    except (OSError, ValueError) as error:
        raise BoatyardError(
            f"{task} is not a readable task: {error}", "Name a folder that has a valid task.toml."
        ) from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise BoatyardError(f"{task} has the unknown format {version!r}.", "Upgrade Boatyard.")
    return config


def _boatyard_table(config: dict[str, Any]) -> dict[str, Any]:
    """Adds the table where it is missing, so that labelling a task leaves its digest alone."""
    table = config
    for key in ("metadata", "boatyard"):
        if not isinstance(table := table.setdefault(key, {}), dict):
            raise ValueError(f"`{key}` is not a table")
    return table
