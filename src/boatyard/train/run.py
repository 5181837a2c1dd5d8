"""From a folder of tasks to a better policy."""

import dataclasses
import os
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from boatyard.rollout.setup import RolloutSettings
from boatyard.task.errors import BoatyardError, OutputError
from boatyard.train.job import Job, Trained
from boatyard.train.settings import TrainSettings, flag
from boatyard.train.split import split_tasks

_SKYRL_KEYS = {
    "seed": "trainer.seed",
    "k": "generator.n_samples_per_prompt",
    "tasks_per_step": "trainer.train_batch_size",
    "learning_rate": "trainer.policy.optimizer_config.lr",
    "steps": "trainer.max_training_steps",
    "max_tokens": "generator.sampling_params.max_generate_length",
    "max_context": "generator.inference_engine.engine_init_kwargs.max_model_len",
    "temperature": "generator.sampling_params.temperature",
    "lora_rank": "trainer.policy.model.lora.rank",
    "checkpoint_steps": "trainer.ckpt_interval",
    "eval_k": "generator.eval_n_samples_per_prompt",
    "eval_temperature": "generator.eval_sampling_params.temperature",
    "skip_settled": "trainer.algorithm.zero_variance_filter",
}


def train_policy(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str,
    backend: Literal["trl", "skyrl"] = "trl",
    held_out: str | os.PathLike[str] | None = None,
    training: TrainSettings | None = None,
    settings: RolloutSettings | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Trained:
    """Trains `model`, a Hugging Face name or a folder, on the tasks at or below `path`.

    `overrides` are `key=value` settings of the backend's own config. From a running event loop,
    call this through `asyncio.to_thread`.
    """
    started, target = time.monotonic(), Path(out).expanduser().absolute()
    training, settings = training or TrainSettings(), settings or RolloutSettings()
    if backend not in ("trl", "skyrl"):
        raise BoatyardError(f"There is no backend {backend!r}.", "Use trl or skyrl.")
    if not model.strip():
        raise BoatyardError("--model is empty.", "Give a Hugging Face name, or a model's folder.")
    if bad := [item for item in overrides if item.find("=") < 1]:
        raise BoatyardError(f"{bad[0]!r} is not of the form KEY=VALUE.", "Give only one PATH.")
    split = split_tasks(path, held_out, training.held_out_share, training.seed)
    if "held_out_share" in training.model_fields_set and not split.basis.endswith("seed"):
        raise BoatyardError(
            f"The held-out tasks are those {split.basis}.", "Leave --held-out-share out."
        )
    for task in (*split.training.values(), *split.held_out.values()):
        if target.resolve().is_relative_to(task.resolve()):
            raise OutputError(f"--out is inside the task {task}.", "Name a folder outside it.")
    say = progress or (lambda _: None)
    say(f"{len(split.training)} tasks to train on; {len(split.held_out)} held out, {split.basis}")
    job = Job(split, model, target, training, settings, overrides, resume, dry_run, say)
    trained = _on_trl(job) if backend == "trl" else _on_skyrl(job)
    return dataclasses.replace(trained, seconds=round(time.monotonic() - started, 1))


def _on_trl(job: Job) -> Trained:
    if missing := [name for name in ("torch", "trl", "peft") if not find_spec(name)]:
        raise BoatyardError(
            f"Training needs the extra `trl`, and {missing[0]} is not installed.",
            "In Boatyard's folder, run scripts/setup-train once, then use "
            ".tools/train/bin/boatyard. In an environment of your own: pip install '.[trl]'",
        )
    # Left to themselves, torch's idle threads spin on the cores that the sandboxes need.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Else much of a CPU step is page faults.
    from boatyard.train.embedded.run import run

    return run(job)


def _on_skyrl(job: Job) -> Trained:
    from boatyard.train.skyrl.launch import launch

    given = job.training.model_dump(exclude_unset=True, exclude={"held_out_share"})
    if others := [name for name in given if name not in _SKYRL_KEYS]:
        raise BoatyardError(
            f"{flag(others[0])} is for --backend trl only.",
            "Leave it out. SkyRL's own settings follow the command, as KEY=VALUE.",
        )
    ours = [
        f"{_SKYRL_KEYS[k]}={str(value).lower()}" for k, value in given.items() if value is not None
    ]
    training, held_out = list(job.split.training.values()), list(job.split.held_out.values())
    launched = launch(
        training,
        held_out,
        model=job.model,
        out=job.out,
        settings=job.settings,
        overrides=[*ours, *["trainer.resume_mode=latest"] * job.resume, *job.overrides],
        dry_run=job.dry_run,
    )
    counts = len(training), len(held_out)
    return Trained(job.out, "skyrl", job.model, *counts, launched.config, tuple(launched.notes))
