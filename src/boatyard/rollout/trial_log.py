"""Looks after the logger that Harbor makes for a trial."""

import contextlib
import logging
from collections.abc import Iterator

from harbor.models.trial.result import ExceptionInfo

from boatyard.sandbox.trial_loggers import forget


class _LaterErrors(logging.Handler):
    def __init__(self, found: list[ExceptionInfo]) -> None:
        super().__init__()
        self._found = found

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if error and str(record.msg).startswith("Skipping exception record"):
            self._found.append(ExceptionInfo.from_exception(error))


@contextlib.contextmanager
def later_errors(logger: logging.Logger, found: list[ExceptionInfo]) -> Iterator[None]:
    """Harbor keeps a trial's first error, and only logs a verifier's that follows the agent's."""
    logger.propagate = False  # Its log is in its folder; a trainer's is not the place.
    logger.addHandler(_LaterErrors(found))
    try:
        yield
    finally:
        forget(logger)
