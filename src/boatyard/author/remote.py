"""A cluster's worker makes no model call itself. It asks the driver, which has the budget."""

import json
from collections.abc import Sequence

from boatyard.author.caller import Caller, DirectCaller
from boatyard.author.secrets import Secrets
from boatyard.author.settings import Authoring
from boatyard.cluster.channel import Remote
from boatyard.llm.completion import Completion, Json, ModelError
from boatyard.sandbox import Runtime
from boatyard.task.errors import BoatyardError
from boatyard.task.usage import Usage


class Switchboard:
    """On the driver, for one worker. Work that another began is given the same replies."""

    def __init__(self, caller: DirectCaller | None, asker: str) -> None:
        self._direct, self._asker = caller, asker

    @property
    def _caller(self) -> DirectCaller:
        assert self._direct, "A run with no model gives its workers no caller."
        return self._direct

    async def reply(self, key: str, messages: Sequence[Json]) -> Completion:
        return await self._caller.reply(key, messages, self._asker)

    def spent_on(self, key: str | None) -> Usage:
        return self._caller.spent_on(key)

    def failing(self, key: str) -> ModelError | None:
        return self._caller.failing(key)


class RemoteCaller[T: Switchboard](Caller):
    def __init__(self, driver: Remote[T], authoring: Authoring, runtime: Runtime) -> None:
        super().__init__(authoring, runtime, Secrets())
        self._driver = driver

    async def reply(self, key: str, messages: Sequence[Json]) -> Completion:
        """The driver hides its own keys, but does not know this machine's."""
        discreet = json.loads(self.secrets.hide(json.dumps(messages)))
        return await self._driver.call(Switchboard.reply, key, discreet)

    def spent_on(self, key: str | None) -> Usage:
        return self._driver.wait(Switchboard.spent_on, key)

    def failing(self, key: str) -> ModelError | None:
        return self._driver.wait(Switchboard.failing, key)


def for_cluster(authoring: Authoring) -> Authoring:
    """Resolved, or an error if its agent cannot work on another machine."""
    if (resolved := authoring.resolve()).agent == "codex":
        raise BoatyardError(
            "Codex cannot be the author with --ray: every node would need your login or key.",
            "Give --model with a key, and --author shell.",
        )
    return resolved
