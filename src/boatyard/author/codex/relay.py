"""Makes Codex's calls on the host, which keeps the key there and holds each to the budget."""

import contextlib
import json
import re
import secrets
from collections.abc import AsyncIterator
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from boatyard.author.budget import Price
from boatyard.author.codex.access import Upstream
from boatyard.author.errors import NoAnswer
from boatyard.author.line import Books, Line, is_refusal
from boatyard.author.store import Question
from boatyard.llm import loopback
from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.llm.model import Model
from boatyard.task.errors import BoatyardError

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_UNPRICED = ("service_tier", "previous_response_id", "conversation", "prompt", "background")
_OWN_TOOLS = ("function", "custom", "namespace", "local_shell")
_PASSED = re.compile(r"x-codex-|x-openai-|openai-beta|originator|session.id|version", re.I)


class Responses:
    """The Responses API as a `Completer`: a request is one message, and its events the reply."""

    def __init__(self, upstream: Upstream, name: str, seconds: float) -> None:
        self._upstream, self._name, self._seconds = upstream, name, seconds

    async def complete(self, request: Json) -> Completion:
        (message,) = request["messages"]
        body = {**_priced(json.loads(message["content"])), "model": self._name}
        if limit := request.get("max_completion_tokens") or request.get("max_tokens"):
            body["max_output_tokens"] = limit
        events = await self._post(body, dict(message["headers"]))
        ending = _ending(events)
        if error := ending.get("error"):
            is_passing = "rate_limit" in str(error) or "server_" in str(error)
            raise ModelError.from_status(500 if is_passing else 400, str(error), {})
        usage = ending.get("usage") or {}
        counts = {"prompt_tokens": usage.get("input_tokens")}
        counts["completion_tokens"] = usage.get("output_tokens")
        return Completion.of({"choices": [{"message": {"content": events}}], "usage": counts})

    async def _post(self, body: Json, headers: dict[str, str]) -> str:
        url, key = f"{self._upstream.url.rstrip('/')}/responses", self._upstream.key
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        parts = urlsplit(url)
        try:
            async with (
                aiohttp.ClientSession(
                    timeout=aiohttp.ClientTimeout(total=self._seconds),
                    trust_env=not loopback.is_local(url),
                ) as http,
                http.post(url, json=body, headers=headers, allow_redirects=False) as response,
            ):
                text = (await response.read()).decode(errors="replace")
        except aiohttp.ClientConnectorError as error:
            raise ModelError("unreachable", f"Nothing answers at {parts.netloc}: {error}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = f"The call to {parts.netloc} broke off ({type(error).__name__})."
            raise ModelError("server_error", cause) from None
        if response.status != 200:
            raise ModelError.from_status(response.status, text, response.headers)
        return text


def _priced(request: Json) -> Json:
    """The sandbox wrote this. A dearer tier, a hosted tool or stored context would cost more than
    its length says.
    """
    kept = {key: value for key, value in request.items() if key not in _UNPRICED}
    if isinstance(tools := kept.get("tools"), list):
        kept["tools"] = [t for t in tools if isinstance(t, dict) and t.get("type") in _OWN_TOOLS]
    return kept


def _ending(events: str) -> Json:
    for line in reversed(events.split("\n")):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if (event := json.loads(line.removeprefix("data:")))["type"] in _ENDINGS:
                return dict(event["response"])
    raise ModelError("server_error", "The model's stream ended before its response did.")


class Relay:
    """`failure` is what ended its last call. By then the call has had all its attempts."""

    def __init__(self, line: Line, tab: str, port: int) -> None:
        self._line, self._tab = line, tab
        # Other users of this machine can reach the port, but cannot guess the path.
        self.path = f"/{secrets.token_hex(16)}"
        self.url = f"http://127.0.0.1:{port}{self.path}"
        self.failure: BoatyardError | None = None

    async def answer(self, call: web.Request) -> web.Response:
        try:
            request = dict(await call.json())
        except (ValueError, TypeError):
            return web.Response(status=400, text="The request is not a JSON object.")
        headers = {name: text for name, text in call.headers.items() if _PASSED.match(name)}
        messages = [{"role": "user", "content": json.dumps(request), "headers": headers}]
        question = replace(Question.of(self._tab, "relay", messages), asked="")
        try:
            reply = await self._line.call(question, messages)
            if is_refusal(reply):
                raise NoAnswer("refused", f"The model refused. {reply.message['refusal']}")
        except BoatyardError as error:
            is_long = isinstance(error, ModelError) and error.kind == "context_overflow"
            self.failure = NoAnswer("too_long", error.cause) if is_long else error
            return web.Response(status=400, text="Boatyard has stopped this call.")
        self.failure = None
        return web.Response(text=reply.text, content_type="text/event-stream")


def relay_line(upstream: Upstream, model: Model, price: Price | None, books: Books) -> Line:
    name, seconds = model.name.removeprefix("openai/"), books.authoring.call_timeout_sec
    return Line(model, Responses(upstream, name, seconds), price, books)


@contextlib.asynccontextmanager
async def open_relay(line: Line, tab: str) -> AsyncIterator[Relay]:
    with loopback.listen() as listener:
        relay = Relay(line, tab, listener.getsockname()[1])
        route = web.post(f"{relay.path}/responses", relay.answer)
        async with loopback.serving(listener, [route], grace_seconds=0.1):
            yield relay
