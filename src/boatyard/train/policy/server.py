"""OpenAI's chat route on loopback, with vLLM's `return_token_ids`."""

import asyncio
import contextlib
import threading
import time
import uuid
from collections.abc import Iterator
from typing import Any, Literal

from aiohttp import web
from jinja2 import TemplateError
from pydantic import BaseModel, Field

from boatyard.llm import loopback
from boatyard.llm.completion import Json
from boatyard.train.policy.chat import Chat
from boatyard.train.policy.sampler import Order, Sample, Sampler
from boatyard.train.policy.splice import Splicer

_ROOM = {"cpu": 16_384, "cuda": 65_536}


class _Switches(BaseModel, extra="forbid"):
    """Any other name could be an argument of the tokenizer's, such as a template to run."""

    enable_thinking: bool | None = None
    thinking: bool | None = None
    reasoning_effort: str | None = None


class _Request(BaseModel):
    """A setting that would change the sampling, and is not applied, must be neutral."""

    messages: list[Json] = Field(min_length=1)
    model: str = "policy"
    tools: list[Json] = []
    tool_choice: Any = "auto"
    temperature: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    top_p: float = Field(default=1.0, gt=0, le=1)
    top_k: int = Field(default=0, ge=-1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    stop: str | list[str] = []
    seed: int | None = None
    chat_template_kwargs: _Switches = _Switches()
    logprobs: bool = False
    return_token_ids: bool = False
    n: Literal[1] = 1
    stream: Literal[False] = False
    min_p: float = Field(default=0, ge=0, le=0)
    repetition_penalty: float = Field(default=1, ge=1, le=1)
    presence_penalty: float = Field(default=0, ge=0, le=0)
    frequency_penalty: float = Field(default=0, ge=0, le=0)

    @property
    def stops(self) -> list[str]:
        return list(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop))


class PolicyServer:
    """`url` ends in /v1. After a change to the weights, call `reset`."""

    def __init__(self, chat: Chat, sampler: Sampler, context: int, url: str) -> None:
        self._sampler, self._splicer, self._context = sampler, Splicer(chat), context
        self.chat, self.url, self.reset = chat, url, sampler.reset

    async def answer(self, call: web.Request) -> web.Response:
        session = call.headers.get("X-Session-ID", "")
        try:
            given = {key: value for key, value in (await call.json()).items() if value is not None}
            request = _Request.model_validate(given)
            switches = request.chat_template_kwargs.model_dump(exclude_none=True)
            prompt = self._splicer.prompt(session, request.messages, request.tools, **switches)
        except (ValueError, LookupError, TypeError, AttributeError, TemplateError) as error:
            return _error(400, f"This is no chat request that the policy can take: {error}")
        if len(prompt) >= self._context:
            return _error(
                400,
                f"This model's maximum context length is {self._context} tokens. However, your "
                f"request has {len(prompt)} input tokens.",
            )
        try:
            sample = await asyncio.wrap_future(self._sampler.submit(self._order(request, prompt)))
        except Exception as error:
            return _error(500, f"{type(error).__name__}: {error}")
        reply = self._reply(request, prompt, sample)
        history = [*request.messages, reply["choices"][0]["message"]]
        self._splicer.remember(session, history, request.tools, prompt + sample.ids)
        return web.json_response(reply)

    def _order(self, request: _Request, prompt: list[int]) -> Order:
        stops = request.stops
        window = max((len(stop.encode()) for stop in stops), default=0) + 4

        def is_over(ids: list[int]) -> bool:
            tail = self.chat.text(ids[-window:]) if stops else ""
            return ids[-1] in self.chat.end_ids or any(stop in tail for stop in stops)

        room = self._context - len(prompt)
        most = min(room, request.max_completion_tokens or request.max_tokens or room)
        drawing = request.model_dump(include={"temperature", "top_p", "top_k", "seed"})
        return Order(prompt, most, is_over, **drawing)

    def _reply(self, request: _Request, prompt: list[int], sample: Sample) -> Json:
        ids = sample.ids
        is_ended = ids[-1] in self.chat.end_ids
        text = self.chat.text(ids[:-1] if is_ended else ids)
        if cuts := [text.index(stop) for stop in request.stops if stop in text]:
            text, is_ended = text[: min(cuts)], True
        may_call = is_ended and request.tool_choice != "none"
        message = self.chat.message(prompt, ids, text, request.tools if may_call else [])
        finish = "tool_calls" if "tool_calls" in message else "stop" if is_ended else "length"
        choice: Json = {"index": 0, "message": message, "finish_reason": finish}
        if request.logprobs:
            choice["logprobs"] = {
                "content": [
                    {"token": self.chat.token(token), "logprob": logprob, "top_logprobs": []}
                    for token, logprob in zip(ids, sample.logprobs, strict=True)
                ]
            }
        counts = {"prompt_tokens": len(prompt), "completion_tokens": len(ids)}
        reply = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.model,
            "choices": [choice],
            "usage": {**counts, "total_tokens": sum(counts.values())},
        }
        if request.return_token_ids:
            reply["prompt_token_ids"], choice["token_ids"] = prompt, ids
        return reply


@contextlib.contextmanager
def serve_policy(
    model: Any, tokenizer: Any, *, context: int | None = None
) -> Iterator[PolicyServer]:
    """Serves from other threads. `model` must be in eval mode while it is asked."""
    ends = model.generation_config.eos_token_id
    end_ids = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    longest = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    context = min(filter(None, [context, longest]), default=8192)
    sampler = Sampler(model, _ROOM.get(model.device.type, _ROOM["cpu"]))
    with loopback.listen() as listener, sampler.running():
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        server = PolicyServer(Chat(tokenizer, end_ids), sampler, context, url)
        serving = loopback.serving(listener, [web.post("/v1/chat/completions", server.answer)])
        stack, loop = contextlib.AsyncExitStack(), asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, name="policy", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(stack.enter_async_context(serving), loop).result()
            yield server
        finally:
            asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def _error(status: int, message: str) -> web.Response:
    kind = "BadRequestError" if status == 400 else "InternalServerError"
    error = {"message": message, "type": kind, "param": None, "code": status}
    return web.json_response({"error": error}, status=status)
