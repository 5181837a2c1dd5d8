"""A web service that speaks JSON: its pages, rate limits, faults and refusals."""

import contextlib
import json
import logging
import os
import re
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from boatyard.task.errors import SourceError
from boatyard.task.hosts import is_loopback

MAX_WAIT_SECONDS = 3700  # GitHub's primary limit lifts within the hour.
MAX_TRIES = 6
_MAX_REDIRECTS = 5
_log = logging.getLogger(__name__)


class Refusal(SourceError):
    """An answer that another try would not change. `said` is the service's own message."""

    def __init__(self, cause: str, next_step: str = "", status: int = 0, said: str = "") -> None:
        super().__init__(cause, next_step)
        self.status, self.said = status, said


class JsonApi:
    """Sends one request at a time, as GitHub asks, so a rate limit holds back every thread.

    Every request goes to the scheme, host and port of `base`, whatever an answer links to.
    `advice` gives the next step for a status, and under 0 for a service that cannot be reached.
    """

    def __init__(
        self,
        base: str,
        advice: Mapping[int, str],
        token: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._base, self._advice, self._token = httpx.URL(base.rstrip("/") + "/"), advice, token
        self.host = self._base.netloc.decode()
        login = {"Authorization": f"Bearer {token}"} if token else {}
        self._client = httpx.Client(
            headers={"User-Agent": "boatyard", **(headers or {}), **login},
            timeout=60,
            verify=_trust(self._base),
            trust_env=not is_loopback(self._base.host),
        )
        self._turn, self._closed = threading.Lock(), threading.Event()

    def get(self, path: str) -> Any:
        return self._parse(self._ask("GET", self._base.join(path)))

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        """For queries only, since it is repeated after a fault."""
        return self._parse(self._ask("POST", self._base.join(path), body))

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        url, seen = self._base.join(path).copy_merge_params(query), set()
        while url not in seen:
            seen.add(url)
            response = self._ask("GET", url)
            if not isinstance(items := self._parse(response), list):
                raise self.unexpected()
            yield from items
            if not (items and (link := response.links.get("next"))):
                return
            # Only the link's query is used: behind a proxy, its host is often an inner one.
            url = response.url.copy_with(query=httpx.URL(link["url"]).query)
        raise SourceError(f"{self.host} gives the same page again and again.", self._advice[0])

    def close(self) -> None:
        """Also ends the wait of any thread."""
        self._closed.set()
        self._client.close()

    def unexpected(self) -> SourceError:
        return SourceError(f"{self.host} does not answer as its API should.", self._advice[0])

    def _ask(self, method: str, url: httpx.URL, body: object = None) -> httpx.Response:
        with self._turn:
            for _ in range(_MAX_REDIRECTS):
                response = self._insist(method, url, body)
                if response.next_request is None:
                    break
                url = response.next_request.url
                if (url.scheme, url.netloc) != (self._base.scheme, self._base.netloc):
                    place = self._clean(f"{url.scheme}://{url.netloc.decode()}")
                    cause = f"{self.host} redirects to {place}, where requests do not follow."
                    raise SourceError(cause, self._advice[0])
        if response.is_success:
            return response
        status, said = response.status_code, self._message(response)
        cause = f"{self.host} answered {status} for {url.path}: {said}"
        raise Refusal(self._clean(cause), self._advice.get(status, self._advice[0]), status, said)

    def _insist(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        for done in range(MAX_TRIES):
            if self._closed.is_set():
                raise SourceError(f"The connection to {self.host} was closed.")
            wait, step = 2.0**done, self._advice[0]
            try:
                response = self._client.request(method, url, json=body)
            except httpx.RequestError as error:
                problem = f"cannot be reached: {self._clean(str(error)) or type(error).__name__}"
                if "CERTIFICATE_VERIFY_FAILED" in problem:
                    step = "Name the file of its certificate authority in SSL_CERT_FILE."
                    break
                # With no network at all, half a minute of tries would only delay the message.
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and done >= 2:
                    break
            else:
                step = "Run again later, with --resume."
                if _is_throttled(response):
                    wait = _asked_wait(response) or 60 * wait
                    problem = f"is limiting requests, and asks for a wait of {wait:.0f} s"
                elif response.is_server_error:
                    wait = _asked_wait(response) or wait
                    problem = f"answered {response.status_code}: {self._message(response)}"
                else:
                    return response
            if wait > MAX_WAIT_SECONDS or done == MAX_TRIES - 1:
                break
            if wait >= 10:
                _log.warning("%s %s. Waiting.", self.host, problem)
            self._pause(wait)
        raise SourceError(f"{self.host} {problem}.", step)

    def _pause(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _parse(self, response: httpx.Response) -> Any:
        try:
            return json.loads(self._clean(response.text))
        except (ValueError, RecursionError):
            raise self.unexpected() from None

    def _message(self, response: httpx.Response) -> str:
        try:
            body = self._parse(response)
            said = str(body.get("message") or body.get("error_description") or body["error"])
        except (SourceError, AttributeError, KeyError):
            said = httpx.codes.get_reason_phrase(response.status_code)
        return "".join(c if c.isprintable() else " " for c in said[:300])

    def _clean(self, text: str) -> str:
        """A service may echo the token, or an issue quote it. A short one would match any text."""
        return text.replace(self._token, "***") if len(self._token) >= 8 else text


def _trust(url: httpx.URL) -> ssl.SSLContext:
    """The public authorities, the system's, and those that git or requests was told of."""
    if url.scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    for name in ("GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"):
        if path := os.environ.get(name):
            try:
                context.load_verify_locations(path)
            except OSError:
                raise SourceError(f"{name} names no certificate file.", "Correct it.") from None
    return context


def _is_throttled(response: httpx.Response) -> bool:
    is_spent = response.headers.get("x-ratelimit-remaining") == "0"
    if response.status_code == 200:
        # GraphQL reports its limits as errors in a successful answer.
        with contextlib.suppress(AttributeError, ValueError):
            errors = response.url.path.endswith("/graphql") and response.json().get("errors")
            return bool(re.search(r"(?i)rate.limit", str(errors)))
    if response.status_code == 403:
        return is_spent or "retry-after" in response.headers or "rate limit" in response.text
    return response.status_code == 429


def _asked_wait(response: httpx.Response) -> float | None:
    """Times are compared with the service's own clock, since this machine's may be off."""
    headers = response.headers
    now = _moment(headers.get("date", "")) or time.time()
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(int(after), 1)
    if moment := _moment(after):
        return max(moment - now, 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - now, 0) + 1
    return None


def _moment(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except ValueError:
        return None
