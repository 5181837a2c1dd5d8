"""Sends a chat request, once. Whoever calls decides on retries."""

import asyncio
import contextlib
import dataclasses
import json
import os
from collections.abc import AsyncIterator, Iterable, Mapping
from types import ModuleType
from urllib.parse import urlsplit, urlunsplit

import aiohttp

from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.llm.loopback import is_local
from boatyard.llm.model import Model
from boatyard.task.errors import BoatyardError

CALL_SECONDS = 1800.0
_OPENAI_LIKE = ("openai", "hosted_vllm")
_ROUTE = "/chat/completions"
# A request may come from a sandbox, and any other field could be a setting of LiteLLM's own,
# such as `api_base`, which would send the key elsewhere.
_CHAT_FIELDS = (
    *("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stop"),
    *("max_tokens", "max_completion_tokens", "reasoning_effort", "thinking", "verbosity", "seed"),
    *("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty"),
)


class Connection:
    """An OpenAI-compatible endpoint is spoken to directly: LiteLLM takes seconds to import, and
    moves the token ids that vLLM returns.
    """

    def __init__(self, model: Model, http: aiohttp.ClientSession, seconds: float) -> None:
        self._model, self._http, self._seconds, self._key = model, http, seconds, model.key()
        self._served_name = _served_name(model)
        self.is_direct = self._served_name is not None

    async def complete(self, request: Json, headers: Mapping[str, str] | None = None) -> Completion:
        """Raises ModelError, and nothing else, for whatever the server or the network did."""
        if effort := self._model.reasoning_effort:
            request = {**request, "reasoning_effort": effort}
        send = self._post if self.is_direct else self._through_litellm
        try:
            async with asyncio.timeout(self._seconds):
                completion = Completion.of(await send(request, dict(headers or {})))
        except TimeoutError:
            cause = f"The model did not answer within {self._seconds:g} s."
            raise ModelError("server_error", cause) from None
        return dataclasses.replace(completion, cost_usd=self._cost(completion))

    async def _post(self, request: Json, headers: dict[str, str]) -> object:
        parts = urlsplit(self._model.endpoint or "")
        url = urlunsplit(parts._replace(path=parts.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE))
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        body = {**request, "model": self._served_name}
        try:
            # A redirect could carry the conversation to a host that the user never named.
            async with self._http.post(url, json=body, headers=headers, allow_redirects=False) as r:
                text = (await r.read()).decode(errors="replace")
        except aiohttp.ClientConnectorError as error:
            raise ModelError("unreachable", f"Nothing answers at {parts.netloc}: {error}") from None
        except aiohttp.ClientError as error:
            cause = self._hidden(f"The connection to {parts.netloc} broke: {error}")
            raise ModelError("server_error", cause) from None
        if r.status != 200:
            raise ModelError.from_status(r.status, self._hidden(text), r.headers)
        try:
            return json.loads(text)
        except ValueError:
            return self._hidden(text)

    async def _through_litellm(self, request: Json, headers: dict[str, str]) -> object:
        library, endpoint = litellm(), self._model.endpoint
        try:
            reply = await library.acompletion(
                **{key: value for key, value in request.items() if key in _CHAT_FIELDS},
                model=self._model.name,
                api_base=endpoint,
                # Given none, LiteLLM would send the provider's key to this endpoint.
                api_key=self._key or ("none" if endpoint else None),
                timeout=self._seconds,
                max_retries=0,
                drop_params=True,
            )
        except Exception as error:  # Its errors share no base but this.
            status, text = getattr(error, "status_code", 500), self._hidden(str(error))
            if "api_key" in text.lower() and status >= 500:
                status = 401  # How it reports a key that is not set.
            said = getattr(error, "litellm_response_headers", None) or {}
            raise ModelError.from_status(status, text, said) from None
        return reply.model_dump(exclude_none=True)

    def _hidden(self, text: str) -> str:
        """Servers do quote the key that they refuse."""
        keys = [self._key or ""]
        if not self.is_direct:
            keys += [value for name, value in os.environ.items() if name.endswith("_API_KEY")]
        for key in (key for key in keys if len(key) >= 12):
            text = text.replace(key, "[key]")
        return text

    def _cost(self, completion: Completion) -> float | None:
        if self.is_direct and not self._model.name.startswith("openai/"):
            return None
        try:
            library = litellm()
            if not library.get_model_info(self._model.name).get("output_cost_per_token"):
                return None
            usage = library.Usage(**completion.body["usage"])
            return float(sum(library.cost_per_token(self._model.name, usage_object=usage)))
        except Exception:  # It raises a bare Exception for a model that it does not know.
            return None


@contextlib.asynccontextmanager
async def connect(model: Model, seconds: float = CALL_SECONDS) -> AsyncIterator[Connection]:
    async with aiohttp.ClientSession(
        # uvicorn, and so vLLM, closes an idle connection after 5 s.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=60),
        trust_env=not is_local(model.endpoint or ""),
    ) as http:
        yield Connection(model, http, seconds)


def check_model(model: Model, fields: Iterable[str] = ()) -> None:
    """Raises what `connect` would, or if one of `fields` would not be sent. It calls nothing."""
    model.key()
    if _served_name(model) is None and (lost := sorted(set(fields) - set(_CHAT_FIELDS))):
        raise BoatyardError(
            f"`{lost[0]}` cannot be sent to {model.name}.",
            "Leave it out, or name an OpenAI-compatible server with --llm-endpoint.",
        )


def forgo_litellm_downloads() -> None:
    """Call it before anything imports LiteLLM, which would fetch its tables from GitHub."""
    for download in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS"):
        os.environ.setdefault(f"LITELLM_LOCAL_{download}", "True")


def litellm() -> ModuleType:
    """Importing it takes seconds, so it waits until a model needs it."""
    forgo_litellm_downloads()
    import litellm as library

    library.suppress_debug_info = True
    return library


def _served_name(model: Model) -> str | None:
    """The model's name at an OpenAI-compatible endpoint, or None if it is LiteLLM's to call."""
    prefix, slash, rest = model.name.partition("/")
    if model.endpoint is None:
        try:
            litellm().get_llm_provider(model.name)
        except Exception:
            raise BoatyardError(
                f"LiteLLM knows no provider for the model {model.name!r}.",
                "Name it as PROVIDER/MODEL, or give its server with --llm-endpoint.",
            ) from None
        return None
    if slash and prefix in _OPENAI_LIKE:
        return rest
    return None if slash and prefix.islower() and prefix in litellm().provider_list else model.name
