"""The gateway's side towards agents: OpenAI's chat route, under a secret path for each trial."""

import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Iterator
from typing import Any

from aiohttp import web

from boatyard.llm import loopback
from boatyard.llm.completion import Json, ModelError
from boatyard.rollout.gateway.session import ClosedError, Session
from boatyard.rollout.gateway.threads import is_readable
from boatyard.rollout.gateway.tokens import without_tokens
from boatyard.rollout.gateway.upstream import Source


class Gateway:
    def __init__(self, upstream: Source, model: str, address: str) -> None:
        self._model, self._sessions = model, dict[str, Session]()
        self._upstream, self.address = upstream, address

    @contextlib.contextmanager
    def session(self, name: str, sampling: Json, max_turns: int) -> Iterator[Session]:
        secret = secrets.token_urlsafe(16)
        session = self._sessions[secret] = Session(self._upstream, name, sampling, max_turns)
        session.url = f"http://{self.address}/{secret}/v1"
        try:
            yield session
        finally:
            session.end_step()
            del self._sessions[secret]

    async def chat(self, call: web.Request) -> web.Response:
        if not (session := self._sessions.get(call.match_info["secret"])):
            return _error(401, "This episode is over.")
        try:
            request = json.loads(await call.read())
        except (ValueError, RecursionError):
            request = None
        if not is_readable(request) or request.get("n") not in (None, 1):
            return _error(400, "Send one chat request, as JSON, for one reply.")
        try:
            completion = await session.complete(request)
        except ClosedError as error:
            # Agents retry most errors for minutes, and give up at once on this one.
            return _error(401, str(error))
        except ModelError as error:
            if error.kind != "context_overflow":
                return _error(400, error.cause)
            said = f"This model's maximum context length is exceeded. {error.cause}"
            return _error(400, said, "context_length_exceeded")
        reply = without_tokens(completion, keep_logprobs=bool(request.get("logprobs")))
        if request.get("stream"):
            return web.Response(text=_events(reply), content_type="text/event-stream")
        return web.json_response(reply)

    async def models(self, _: web.Request) -> web.Response:
        model = {"id": self._model, "object": "model", "created": 0, "owned_by": "boatyard"}
        return web.json_response({"object": "list", "data": [model]})


@contextlib.asynccontextmanager
async def open_gateway(upstream: Source, model: str) -> AsyncIterator[Gateway]:
    with loopback.listen() as listener:
        gateway = Gateway(upstream, model, f"127.0.0.1:{listener.getsockname()[1]}")
        chat = web.post("/{secret}/v1/chat/completions", gateway.chat)
        async with loopback.serving(
            listener, [chat, web.get("/{secret}/v1/models", gateway.models)]
        ):
            yield gateway


def _error(status: int, message: str, code: str | None = None) -> web.Response:
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return web.json_response({"error": error}, status=status)


def _events(reply: dict[str, Any]) -> str:
    """The whole reply as a stream. The server is never asked for one, so its ids come whole."""
    choice = reply["choices"][0]
    delta = {key: value for key, value in choice["message"].items() if value}
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{**call, "index": index} for index, call in enumerate(calls)]
    ending = {"index": 0, "delta": {}, "finish_reason": choice.get("finish_reason")}
    common = {**reply, "object": "chat.completion.chunk"}
    chunks = (
        {**common, "usage": None, "choices": [{**ending, "delta": delta, "finish_reason": None}]},
        {**common, "choices": [ending]},
    )
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
