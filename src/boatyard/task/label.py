"""A task's label, `[metadata.boatyard.evaluation]`: what was checked, and what came of it."""

import hashlib
import json
import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from boatyard.task.config import digest_with, read_config
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason
from boatyard.task.usage import Usage


class Status(StrEnum):
    UNVERIFIED = "unverified"
    VERIFIED = "verified"
    NEEDS_REPAIR = "needs_repair"
    BLOCKED = "blocked"


class Check(BaseModel, frozen=True):
    """One thing that was tried.

    A cheat is `shared` if it won as it would against any verifier in the agent's own sandbox. A
    `fault` gave no reward at all.
    """

    kind: str
    name: str = ""
    step: str = ""
    result: Literal["passed", "failed", "shared", "skipped", "fault"]
    rewards: Mapping[str, float] = {}
    note: str = ""


class Submission(BaseModel, frozen=True):
    """A model's bash `scripts`, which were run, and which a repair of the task is held to."""

    name: str
    step: str = ""
    must: Literal["fail", "pass"]
    claim: str = ""
    scripts: tuple[str, ...]


class Review(BaseModel, frozen=True):
    model: str
    rollouts: int = 0
    spend: Usage = Usage()
    submissions: tuple[Submission, ...] = ()


class Repair(BaseModel, frozen=True):
    """`original` is the digest of what was replaced, and `kept_in` its path from the task's parent.

    `spend` includes the reviews of the original and of each revision.
    """

    model: str
    revisions: int
    mended: tuple[str, ...]
    changed: tuple[str, ...]
    original: str
    kept_in: str = ""
    spend: Usage = Usage()

    def __str__(self) -> str:
        mended, changed = ", ".join(self.mended), ", ".join(self.changed)
        return f"Revision {self.revisions} mended {mended}, by changing {changed}."


class Evidence(BaseModel, frozen=True):
    """`notes` say where the sandbox differed from what the task asked for."""

    environment: str = ""
    harbor: str = ""
    boatyard: str = ""
    repeats: int = 1
    full_reward: float = 1.0
    notes: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    review: Review | None = None
    repair: Repair | None = None

    @property
    def spend(self) -> Usage:
        return next((part.spend for part in (self.repair, self.review) if part), Usage())

    @property
    def shared_cheats(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c.name or c.kind for c in self.checks if c.result == "shared"))


class Label(BaseModel, frozen=True):
    status: Status = Status.UNVERIFIED
    profile: str = ""
    reason_codes: tuple[str, ...] = ()
    digest: str = ""
    findings: tuple[Finding, ...] = ()
    evidence: Evidence = Evidence()

    def as_table(self) -> dict[str, Any]:
        table = self.model_dump(mode="json", exclude_defaults=True)
        table = {"status": str(self.status), "reason_codes": [], **table}
        return table | {"seal": _seal(table)}


def read_label(task: str | os.PathLike[str]) -> Label:
    """The label that holds now.

    It is `unverified` for a task that has none, for one that has changed since it was checked
    (`stale_label`), and for one whose label was not written by a check (`edited_label`).
    """
    return current_label(Path(task), read_config(Path(task)))


def current_label(task: Path, config: Mapping[str, Any]) -> Label:
    """`read_label`, for a caller that already has `read_config(task)`."""
    table = config["metadata"]["boatyard"].get("evaluation", {})
    if table in ({}, {"status": "unverified"}):
        return Label()
    try:
        label = Label.model_validate(table)
    except ValidationError:
        return Label(reason_codes=(Reason.EDITED_LABEL,))
    if table.get("seal") != _seal(table):
        return Label(reason_codes=(Reason.EDITED_LABEL,))
    if label.digest != digest_with(task, config):
        return Label(reason_codes=(Reason.STALE_LABEL,))
    return label


def repo2rlenv_label(config: Mapping[str, Any]) -> Label | None:
    """Repo2RLEnv's label, as it stands. Boatyard shows it and keeps it, but vouches for nothing."""
    try:
        table = config["metadata"]["repo2env"]["evaluation"]
        return Label(**{k: table[k] for k in ("status", "profile", "reason_codes") if k in table})
    except (LookupError, TypeError, ValidationError):
        return None


def _seal(table: Mapping[str, Any]) -> str:
    """A checksum that shows an edit. It is no signature: anyone can compute it."""
    content = {key: value for key, value in table.items() if key != "seal"}
    text = json.dumps(content, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
