"""Conversations to warm up on: a user's file, or tasks' own solutions played for real."""

import asyncio
import contextlib
import json
import random
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from aiohttp import web

from boatyard.dataset.workers import cancel_all
from boatyard.llm import loopback
from boatyard.llm.completion import Json, text_of
from boatyard.llm.model import Model
from boatyard.rollout.agents.loop import reply_for
from boatyard.rollout.episode import Episode
from boatyard.rollout.gateway.threads import is_readable
from boatyard.rollout.job.export import chat_row, is_exemplary
from boatyard.rollout.runner import Runner, open_runner
from boatyard.rollout.setup import RolloutSettings
from boatyard.task.errors import BoatyardError

_MOST_LINES = 8
_ROLES = ("system", "developer", "user", "assistant", "tool")


def read_conversations(path: Path) -> list[Json]:
    hint = 'Each line must be {"messages": [...]}, as in the sft.jsonl of a rollout.'
    try:
        lines = path.expanduser().read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise BoatyardError(f"--warm-up cannot be read: {error}", hint) from None
    rows = []
    for number, line in ((n, line) for n, line in enumerate(lines, 1) if line.strip()):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not is_readable(row) or all(m["role"] != "assistant" for m in row["messages"][1:]):
            raise BoatyardError(f"Line {number} of {path} is no conversation with a reply.", hint)
        if unknown := [m["role"] for m in row["messages"] if m["role"] not in _ROLES]:
            raise BoatyardError(
                f"Line {number} of {path} has the role {unknown[0]!r}.",
                f"Use one of: {', '.join(_ROLES)}.",
            )
        rows.append(row)
    if not rows:
        raise BoatyardError(f"{path} is empty.", hint)
    return rows


async def demonstrate(
    tasks: Mapping[str, Path], count: int, seed: int, settings: RolloutSettings
) -> list[Json]:
    """Up to `count` wins of the shell agent, whose replies are the lines of each solve.sh."""
    rows, left = list[Json](), random.Random(seed).sample(list(tasks), len(tasks))
    async with _reciter() as model, open_runner(settings, model) as runner:
        while names := left[: count - len(rows)]:
            del left[: len(names)]
            jobs = [asyncio.create_task(_play(runner, tasks[name], settings)) for name in names]
            try:
                for name, won in zip(names, await asyncio.gather(*jobs), strict=True):
                    if won and (row := chat_row(won.conversations[0])):
                        rows.append({**row, "task": name})
            finally:
                await cancel_all(jobs)
    if not rows:
        raise BoatyardError(
            "No task's solution/solve.sh wins when the shell agent types it.",
            "It must need no other file of solution/. Or warm up on a file, with --warm-up.",
        )
    return rows


async def _play(runner: Runner, task: Path, settings: RolloutSettings) -> Episode | None:
    """A line a turn if that runs cleanly, else the whole script in one."""
    try:
        script = (task / "solution/solve.sh").read_text()
    except (OSError, UnicodeError):
        return None
    script = (script.partition("\n")[2] if script.startswith("#!") else script).strip()
    lines = [line for line in script.split("\n") if line.strip()[:1] not in ("", "#")]
    is_short = 1 < len(lines) <= min(_MOST_LINES, settings.agent.max_turns)
    for commands in [lines, [script]] if is_short else [[script]]:
        episode = await runner.run(task, {"recite": [*map(reply_for, commands), "Done."]})
        if is_exemplary(episode, settings.full_reward):
            shown = map(text_of, episode.conversations[0].messages[3::2])
            if len(commands) == 1 or not any("[exit status " in text for text in shown):
                return episode
    return None


@contextlib.asynccontextmanager
async def _reciter() -> AsyncIterator[Model]:
    """A chat server that gives, turn by turn, the replies that the request itself lists."""

    async def answer(call: web.Request) -> web.Response:
        request = await call.json()
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        message = {"role": "assistant", "content": request["recite"][turn]}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    with loopback.listen() as listener:
        async with loopback.serving(listener, [web.post("/v1/chat/completions", answer)]):
            yield Model("solution", f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
