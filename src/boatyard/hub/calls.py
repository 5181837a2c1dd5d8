"""Calls to the Hub: waiting out its rate limits, trying again, and saying what went wrong."""

import re
import time
from collections.abc import Callable

from huggingface_hub import errors
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]

from boatyard.hub.errors import AGAIN, TransferError
from boatyard.task.errors import BoatyardError
from boatyard.task.text import printable

LOG_IN = "Set HF_TOKEN, or run `hf auth login`."
PAUSES = (0.5, 1.0, 2.0)
# The limit on commits is counted by the hour.
MAX_WAIT = 75 * 60.0
_FIRST_WAIT, _LONGEST_WAIT = 60.0, 600.0
_OVERTAKEN, _OVERLOADED = (409, 412), (408, 413, 504)


class NotFoundError(BoatyardError):
    """Or hidden from this user: the Hub does not say which."""


class FaultError(TransferError):
    """One that may have passed in a moment."""


class OverloadError(FaultError):
    """The request was too large, or took the Hub too long."""


def patiently[T](call: Callable[[], T], report: Callable[[str], None], *, again: bool = True) -> T:
    """A 429 did nothing, so it is always waited out. Other faults are tried `again` if asked."""
    pauses, waited = list(PAUSES if again else ()), 0.0
    while True:
        try:
            return call()
        except (
            httpx.HTTPError,
            OSError,
            RuntimeError,
            ValueError,
            errors.XetDownloadError,
        ) as error:
            cause = _root(error)
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 429:
            seconds = _asked_wait(cause) or min(max(waited, _FIRST_WAIT), _LONGEST_WAIT)
            if (waited := waited + seconds) > MAX_WAIT:
                raise TransferError(f"The Hub's rate limit has not lifted: {_said(cause)}", AGAIN)
            report(f"The Hub's rate limit was reached. Waiting {seconds:.0f} s.")
            time.sleep(seconds)
        elif isinstance(explained := _explained(cause), FaultError) and pauses:
            time.sleep(pauses.pop(0))
        else:
            raise explained from None


def _root(error: BaseException) -> BaseException:
    """The client wraps the faults of uploads and downloads in errors of other kinds."""
    while error.__cause__ and not isinstance(error, httpx.HTTPError):
        error = error.__cause__
    return error


def _asked_wait(error: errors.HfHubHTTPError) -> float:
    headers = error.response.headers
    if (limit := parse_ratelimit_headers(headers)) and not limit.remaining:
        return limit.reset_in_seconds + 1
    return max(int(after), 1) if (after := headers.get("Retry-After", "")).isdecimal() else 0


def _explained(error: BaseException) -> BoatyardError:
    if isinstance(error, errors.OfflineModeIsEnabled):
        return TransferError("HF_HUB_OFFLINE is set, so the Hub cannot be asked.", "Unset it.")
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return BoatyardError(f"{error}.", "Check the disk's free space, and your permissions.")
    if not isinstance(error, errors.HfHubHTTPError):
        return FaultError(f"The Hub did not answer as it should: {_said(error)}", AGAIN)
    status, said = error.response.status_code, _said(error)
    if isinstance(error, errors.GatedRepoError):
        return BoatyardError(
            f"The dataset is gated: {said}", f"Ask for access on its page. {LOG_IN}"
        )
    if status == 404 or (status == 401 and "Authorization" not in error.response.request.headers):
        return NotFoundError(f"The Hub answered {status}: {said}", "Check the name.")
    if status in (401, 403):
        return BoatyardError(
            f"The Hub refused your token: {said}", f"Use one with access to the dataset. {LOG_IN}"
        )
    if status in _OVERLOADED:
        return OverloadError(f"The Hub answered {status}: {said}", AGAIN)
    if status >= 500 or status in _OVERTAKEN:
        return FaultError(f"The Hub answered {status}: {said}", AGAIN)
    return BoatyardError(f"The Hub answered {status}: {said}", f"Mend that. {AGAIN}")


def _said(error: BaseException) -> str:
    text = getattr(error, "server_message", None) or str(error) or type(error).__name__
    # An upload's address is signed in its query.
    text = " ".join(re.sub(r"(https?://[^\s?]*)\?\S+", r"\1", text).split())[:400]
    return printable(text)
