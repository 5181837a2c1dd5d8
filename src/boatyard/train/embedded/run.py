"""One run of the embedded backend: evaluate, warm up, train, and evaluate again."""

import asyncio
import contextlib
import dataclasses
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import datasets
import torch
import transformers
from pydantic import JsonValue

from boatyard.llm.completion import Json
from boatyard.llm.model import Model
from boatyard.rollout.breaker import TooManyFailuresError
from boatyard.rollout.failures import Failure
from boatyard.rollout.runner import open_runner
from boatyard.rollout.setup import MAX_WORKERS
from boatyard.rollout.trials import check_setup
from boatyard.sandbox.scratch import plain_disk_errors
from boatyard.task.atomic import replace_text
from boatyard.task.errors import BoatyardError
from boatyard.train import demonstrations
from boatyard.train.embedded.config import FOR_MEMORY, grpo_config
from boatyard.train.embedded.model import load_adapter, load_model, load_tokenizer, save_adapter
from boatyard.train.embedded.steps import Steps
from boatyard.train.embedded.warm_up import warm_up
from boatyard.train.folder import TrainingFolder, open_folder
from boatyard.train.job import Job, Trained
from boatyard.train.metrics import gain
from boatyard.train.policy.server import serve_policy
from boatyard.train.schedule import is_settled

_POLICY = "policy"
_FREE_ON_RESUME = {"steps", "checkpoint_steps"}


def run(job: Job) -> Trained:
    hint = "Free some space, then run again with --resume."
    with _quiet(), plain_disk_errors(job.out, hint):
        config, rows, stopped = grpo_config(job), _given_conversations(job), None
        asyncio.run(check_setup(job.settings, Model(_POLICY, "http://127.0.0.1:1"), on_policy=True))
        tokenizer = load_tokenizer(job.model)
        with open_folder(job.out, _identity(job), job.resume) as folder:
            replace_text(job.out / "grpo_config.json", config.to_json_string() + "\n")
            try:
                if not job.dry_run:
                    _train(job, folder, tokenizer, config, rows)
            except TooManyFailuresError as error:
                stopped = str(error)
            except torch.OutOfMemoryError:
                raise BoatyardError(
                    "The GPU ran out of memory.",
                    "Add per_device_train_batch_size=1 gradient_checkpointing=true. "
                    "If that is not enough, also lower --max-context.",
                ) from None
            return _summary(job, folder, stopped)


def _train(job: Job, folder: TrainingFolder, tokenizer: Any, config: Any, rows: list[Json]) -> None:
    training, (checkpoint, step) = job.training, folder.rewind(job.training.steps)
    job.say(f"Loading {job.model}" + (f", to go on from step {step}" if step else ""))
    model = load_model(job.model, training)
    # The sampler is fastest with a whole step's requests before it.
    whole_step = min(training.k * training.tasks_per_step, MAX_WORKERS)
    workers = job.settings.workers or min(whole_step, 4 * job.settings.at_once)
    settings = dataclasses.replace(job.settings, workers=workers)
    with (
        serve_policy(model, tokenizer, context=training.max_context) as server,
        asyncio.Runner() as loop,
    ):
        stack = contextlib.AsyncExitStack()
        opened = open_runner(settings, Model(_POLICY, server.url), tokens="one_segment")
        runner = loop.run(stack.enter_async_context(opened))
        try:
            steps = Steps(job, folder, server, runner, loop)
            steps.evaluate("before")
            if folder.warm_up.exists():
                load_adapter(model, folder.warm_up)
            elif training.has_warm_up:
                rows = rows + loop.run(_demonstrations(job))
                job.say(f"Warming up on {len(rows)} conversations")
                warm_up(job, model, tokenizer, server.chat, rows)
                save_adapter(model, folder.warm_up)
            if training.has_warm_up:
                steps.evaluate("warmed_up")
            steps.train(model, tokenizer, config, checkpoint)
            save_adapter(model, folder.adapter)
            steps.evaluate("after")
        finally:
            loop.run(stack.aclose())


def _given_conversations(job: Job) -> list[Json]:
    training = job.training
    if training.warm_up_solutions and job.settings.agent.name != "shell":
        raise BoatyardError("--warm-up-solutions is for the shell agent.", "Use --warm-up FILE.")
    rows = demonstrations.read_conversations(training.warm_up) if training.warm_up else []
    kept = [row for row in rows if not job.split.bars(row.get("task"), row.get("digest"))]
    if rows and not kept:
        raise BoatyardError(f"All of {training.warm_up} is about held-out tasks.", "Use another.")
    if len(kept) < len(rows):
        job.say(f"{len(rows) - len(kept)} conversations about held-out tasks are left out")
    return kept


async def _demonstrations(job: Job) -> list[Json]:
    if not (count := job.training.warm_up_solutions):
        return []
    settings = dataclasses.replace(job.settings, judge=None)
    rows = await demonstrations.demonstrate(job.split.training, count, job.training.seed, settings)
    replace_text(job.out / "demonstrations.jsonl", "".join(f"{json.dumps(r)}\n" for r in rows))
    return rows


def _identity(job: Job) -> dict[str, JsonValue]:
    judge = job.settings.judge
    given = {
        "model": job.model,
        "tasks": job.split.digest,
        "agent": job.settings.player,
        "agent_options": dict(job.settings.agent.options),
        "judge": judge and [judge.model.name, judge.weight],
        "max_turns": job.settings.agent.max_turns,
        **job.training.model_dump(mode="json", exclude=_FREE_ON_RESUME),
        "overrides": sorted(o for o in job.overrides if not o.startswith(FOR_MEMORY)),
    }
    identity: dict[str, JsonValue] = json.loads(json.dumps(given))
    return identity


def _summary(job: Job, folder: TrainingFolder, stopped: str | None) -> Trained:
    before, warmed_up, after = map(folder.row, ("before", "warmed_up", "after"))
    start, steps = warmed_up or before, [row for row in folder.rows if row.stage == "step"]
    notes = []
    if not job.split.held_out:
        notes.append("No task is held out, so nothing measures the result.")
    if steps and all(is_settled(group) for row in steps for group in row.rewards.values()):
        advice = "a longer warm-up, or other tasks" if job.training.has_warm_up else "a warm-up"
        notes.append(f"Every task's attempts scored alike, so RL taught nothing. Try {advice}.")
    cut = sum(row.failures.get(Failure.CUT_OFF, 0) for row in steps)
    if 2 * cut > sum(row.episodes for row in steps):
        notes.append(f"{cut} training episodes had a reply that was cut off by --max-tokens.")
    if masked := sum(row.masked for row in folder.rows):
        kinds = sum((Counter(row.failures) for row in folder.rows if row.masked), Counter[str]())
        notes.append(f"{masked} episodes were masked. Failures: {', '.join(sorted(kinds))}.")
    if late := sum(row.failures.get(Failure.AGENT_TIMEOUT, 0) for row in folder.rows):
        notes.append(f"{late} agents timed out. Their clocks ran while the policy served others.")
    if flagged := sum(len(row.flagged) for row in folder.rows):
        notes.append(f"{flagged} wins touched the tests or the grader; metrics.jsonl lists them.")
    return Trained(
        out=job.out,
        backend="trl",
        model=job.model,
        training_tasks=len(job.split.training),
        held_out_tasks=len(job.split.held_out),
        config=job.out / "grpo_config.json",
        notes=tuple(notes),
        steps=len(steps),
        adapter=folder.adapter if folder.adapter.exists() else None,
        before=before,
        warmed_up=warmed_up,
        after=after,
        gain=gain(start, after) if start and after else None,
        stopped=stopped,
    )


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Keeps stdout for the result. TRL would also warn of every masked episode, in full."""

    def is_news(record: logging.LogRecord) -> bool:
        return "All reward functions returned None" not in record.getMessage()

    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    if not sys.stderr.isatty():
        datasets.disable_progress_bars()
        transformers.logging.disable_progress_bar()
    logger = logging.getLogger("trl.trainer.grpo_trainer")
    logger.addFilter(is_news)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        logger.removeFilter(is_news)
