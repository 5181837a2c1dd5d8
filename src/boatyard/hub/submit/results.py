"""What `submit` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

type Outcome = Literal["published", "skipped", "planned", "failed"]


@dataclass(frozen=True)
class SubmittedPackage:
    """A task or a dataset. It is `skipped` if the hub had it, and `planned` in a dry run.

    `content_hash` names this version on the hub; a dry run's takes no account of images. `status`
    is that of a task's published label.
    """

    path: Path
    name: str
    outcome: Outcome
    content_hash: str = ""
    status: str = ""
    error: str = ""


@dataclass(frozen=True)
class Submitted:
    tasks: tuple[SubmittedPackage, ...]
    dataset: SubmittedPackage | None
    images: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def failed(self) -> tuple[SubmittedPackage, ...]:
        packages = (*self.tasks, *filter(None, [self.dataset]))
        return tuple(package for package in packages if package.outcome == "failed")
