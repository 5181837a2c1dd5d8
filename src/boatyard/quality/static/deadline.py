"""Keeps one odd task, such as one with a pattern that backtracks for ever, from stalling a run."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class TooSlowError(Exception):
    pass


@contextlib.contextmanager
def processor_limit(seconds: float) -> Iterator[None]:
    """Raises once that much has been used. Other threads would count, so it needs to be alone."""

    def interrupt(*_: object) -> None:
        raise TooSlowError(f"it took over {seconds:g} s")

    if threading.current_thread() is not threading.main_thread() or threading.active_count() > 1:
        yield
        return
    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
