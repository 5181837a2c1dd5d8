"""Something that a check found wrong with a task."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel


class Finding(BaseModel, frozen=True):
    """`code` is a `Reason`; `place` is a path in the task or its sandbox, maybe with `:LINE`.

    An error fails the task. A warning is advice.
    """

    code: str
    place: str
    message: str
    fix: str
    severity: Literal["error", "warning"] = "error"


def reason_codes(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(f.code) for f in findings if f.severity == "error"))
