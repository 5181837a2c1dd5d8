"""Whether a task's label still holds."""

from collections.abc import Iterator

from boatyard.quality.static.layout import Layout
from boatyard.task.config import read_config
from boatyard.task.errors import BoatyardError
from boatyard.task.finding import Finding
from boatyard.task.label import current_label
from boatyard.task.reasons import Reason

_MESSAGES = {
    Reason.STALE_LABEL: "The task has changed since it was checked, so its label no longer holds.",
    Reason.EDITED_LABEL: "The label is not as a check wrote it.",
}


def check_label(task: Layout) -> Iterator[Finding]:
    metadata = task.configuration.tables.get("metadata")
    # The digest reads every file, which is safe only once the walk has accepted them all.
    if not isinstance(metadata, dict) or "boatyard" not in metadata or not task.files.whole:
        return
    try:
        label = current_label(task.files.root, read_config(task.files.root))
    except BoatyardError as error:
        place = task.configuration.place_of(["metadata", "boatyard"])
        message = error.cause.replace(str(task.files.root), "It")
        yield Finding(code=Reason.INVALID_CONFIG, place=place, message=message, fix=error.next_step)
        return
    # A label that holds has a digest, and its codes are the verdict of an earlier check.
    for code, message in _MESSAGES.items():
        if code in label.reason_codes and not label.digest:
            place = task.configuration.place_of(["metadata", "boatyard", "evaluation"])
            yield Finding(
                code=code, place=place, message=message, fix="Run `boatyard quality run` on it."
            )
