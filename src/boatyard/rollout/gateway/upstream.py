"""The gateway's side towards the model: its settings, its rate limit, and retries of one call."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import Protocol

from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.llm.connection import Connection
from boatyard.llm.pacing import Pace, back_off
from boatyard.rollout.failures import Failure, FailurePolicy
from boatyard.rollout.gateway.tokens import ASK_FOR_TOKENS

CALL_RETRIES = 5
# With none given, vLLM takes these from the model's generation_config.json.
_UNBIASED = {"temperature": 1.0, "top_p": 1.0}
_ON_POLICY = {**_UNBIASED, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
# Any other field of an agent's may bias or force tokens, which would be trained on as if sampled.
_HARMLESS = (
    *("messages", "tools", "parallel_tool_calls", "stop", "max_tokens", "max_completion_tokens"),
    *("chat_template_kwargs", "reasoning_effort"),
)


def failure_of(error: ModelError) -> Failure:
    return Failure(error.kind) if error.kind in Failure else Failure.SERVER_ERROR


class Source(Protocol):
    """Where a gateway gets its replies: an `Upstream`, here or on a cluster's driver."""

    async def complete(
        self, request: Json, sampling: Json, session: str, on_retry: Callable[[Failure], None]
    ) -> tuple[Completion, float]: ...


class Upstream:
    """`misconfigured` is set if the server, before it has ever answered, is absent or says no."""

    def __init__(
        self,
        connection: Connection,
        policy: FailurePolicy,
        requests_per_minute: float | None,
        *,
        on_policy: bool,
        records: bool = True,
    ) -> None:
        self._connection, self._policy, self._on_policy = connection, policy, on_policy
        self._pace = Pace(requests_per_minute and requests_per_minute / 60)
        self._extras: Json = (
            {**_UNBIASED, **ASK_FOR_TOKENS} if records and connection.is_direct else {}
        )
        self._has_answered = False
        self.misconfigured: ModelError | None = None

    def _settled(self, request: Json, sampling: Json) -> Json:
        """The run's settings win over the agent's."""
        dropped = ["stream", "stream_options", "n"]
        if self._on_policy:
            dropped = [key for key in request if key not in _HARMLESS]
        if "max_tokens" in sampling:
            dropped.append("max_completion_tokens")
        kept = {k: v for k, v in request.items() if k not in dropped and v is not None}
        asked = {key: value for key, value in self._extras.items() if key in ASK_FOR_TOKENS}
        return {
            **self._extras,
            **kept,
            **(_ON_POLICY if self._on_policy else {}),
            **sampling,
            **asked,
        }

    async def complete(
        self,
        request: Json,
        sampling: Json,
        session: str,
        on_retry: Callable[[Failure], None] = lambda _: None,
    ) -> tuple[Completion, float]:
        """Also gives the seconds that went on our rate limit and on failed tries."""
        failures, started = 0, time.monotonic()
        while True:
            await self._pace.wait()
            extras, waited = self._extras, time.monotonic() - started
            try:
                # Routers keep a session on one server by this header, and so keep its cache warm.
                completion = await self._connection.complete(
                    self._settled(request, sampling), {"X-Session-ID": session}
                )
            except ModelError as error:
                if self._gives_up_extras(error, extras):
                    continue
                failures += 1
                if not self._is_worth_retrying(error, failures):
                    raise
                on_retry(failure_of(error))
                await asyncio.sleep(
                    back_off(failures, self._policy.retry_seconds, error.retry_after)
                )
            else:
                self._has_answered, self.misconfigured = True, None
                return completion, waited

    def _gives_up_extras(self, error: ModelError, sent: Json) -> bool:
        """Evaluation needs no token ids, so a server that refuses them is not asked again."""
        if self._on_policy or error.kind not in ("bad_request", "denied"):
            return False
        named = {key for key in sent if re.search(rf"\b{key}\b", error.cause)}
        if named & ASK_FOR_TOKENS.keys():
            named |= ASK_FOR_TOKENS.keys()
        self._extras = {key: value for key, value in self._extras.items() if key not in named}
        return bool(named)

    def _is_worth_retrying(self, error: ModelError, failures: int) -> bool:
        if not self._has_answered and error.kind in ("denied", "unreachable"):
            if error.kind == "unreachable" and failures < 3:
                return True
            self.misconfigured = error
            return False
        is_wanted = self._policy.retries > 0 and self._policy.action(failure_of(error)) == "retry"
        return error.may_pass and is_wanted and failures <= CALL_RETRIES
