"""`boatyard train`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import boatyard
from boatyard.cli import episodes, options
from boatyard.cli.stopping import stoppable
from boatyard.task.text import printable

if TYPE_CHECKING:
    from boatyard.rollout.statistics import Estimate
    from boatyard.train.job import Trained


def _option(text: str, default: object, *names: str) -> Any:
    """It is None unless given, so that each backend keeps its own default."""
    return typer.Option(*names, help=f"{text}  [default with trl: {default}]")


@episodes.with_episode_settings
def train(
    path: Annotated[Path, typer.Argument(help="A folder with tasks below it.")],
    model: Annotated[str, typer.Option("--model", "-m", help="A Hugging Face name, or a folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for weights and metrics.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Fields of GRPOConfig, or SkyRL overrides."),
    ] = None,
    backend: Annotated[
        Literal["trl", "skyrl"], typer.Option(help="trl: a CPU or one GPU. skyrl: a cluster.")
    ] = "trl",
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint, or to more --steps.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Build and check the config, and train nothing.")
    ] = False,
    steps: Annotated[int | None, _option("Batches of episodes to train on.", 100)] = None,
    k: Annotated[
        int | None, _option("Attempts at a task in a step.", 8, "-k", "--attempts")
    ] = None,
    tasks_per_step: Annotated[int | None, _option("Tasks in a step.", 4)] = None,
    learning_rate: Annotated[float | None, _option("For RL.", "1e-4")] = None,
    lora_rank: Annotated[int | None, _option("The adapter's rank.", 16)] = None,
    temperature: Annotated[float | None, _option("For every call.", 1)] = None,
    max_tokens: Annotated[int | None, _option("The longest reply.", 512)] = None,
    max_context: Annotated[int | None, _option("The longest episode, in tokens.", 8192)] = None,
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"] | None,
        _option("Of the frozen weights.", "bfloat16 on a GPU, else float32"),
    ] = None,
    seed: Annotated[int | None, _option("For the split, the order and the sampling.", 0)] = None,
    skip_settled: Annotated[
        bool, typer.Option("--skip-settled", help="Skip tasks whose attempts all scored alike.")
    ] = False,
    checkpoint_steps: Annotated[int | None, _option("Steps between checkpoints.", 10)] = None,
    held_out: Annotated[
        Path | None, typer.Option(help="Tasks to evaluate on.  [default: those tagged held-out]")
    ] = None,
    held_out_share: Annotated[
        float | None, typer.Option(help="The share to hold out if none is tagged.  [default: 0.2]")
    ] = None,
    eval_k: Annotated[int | None, _option("Attempts at each held-out task.", 2)] = None,
    eval_temperature: Annotated[float | None, _option("0 is greedy.", "--temperature")] = None,
    warm_up: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Chat JSONL for a supervised warm-up.")
    ] = None,
    warm_up_solutions: Annotated[
        int | None, typer.Option(metavar="N", help="Warm up on the solutions of N training tasks.")
    ] = None,
    warm_up_steps: Annotated[int | None, _option("Batches of 8 conversations.", 20)] = None,
    warm_up_learning_rate: Annotated[float | None, _option("For the warm-up.", "5e-4")] = None,
    as_json: options.Json = False,
    *,
    settings: "boatyard.RolloutSettings",
) -> None:
    """Train a model on tasks, with RL."""
    given = {**locals(), "skip_settled": skip_settled or None}

    from pydantic_core import to_json

    from boatyard.train.run import train_policy
    from boatyard.train.settings import TrainSettings

    names = TrainSettings.model_fields
    with stoppable(f"Add --resume to go on from the last checkpoint in {out}."):
        trained = train_policy(
            path,
            out,
            model=model,
            backend=backend,
            held_out=held_out,
            training=TrainSettings(**{n: given[n] for n in names if given[n] is not None}),
            settings=settings,
            overrides=overrides or (),
            resume=resume,
            dry_run=dry_run,
            progress=lambda text: print(printable(text), file=sys.stderr, flush=True),
        )
    lines = map(printable, _lines(trained, dry_run))
    print(to_json(trained).decode() if as_json else "\n".join(lines))
    raise typer.Exit(int(bool(trained.stopped)))


def _lines(trained: "Trained", dry_run: bool) -> Iterator[str]:
    if dry_run or trained.backend == "skyrl":
        yield f"The config is valid: {trained.config}" if dry_run else f"Results: {trained.out}"
    else:
        yield f"{trained.steps} steps on {trained.training_tasks} tasks; {trained.seconds:.0f} s"
        for row in filter(None, [trained.before, trained.warmed_up, trained.after]):
            stage = row.stage.replace("_", " ")
            yield f"Held-out reward {stage}: {_estimate(row.mean_reward)}"
        if trained.gain:
            yield f"Gain from RL: {_estimate(trained.gain)}"
        if trained.adapter:
            yield f"The LoRA adapter: {trained.adapter}"
        yield f"Also in {trained.out}: metrics.jsonl, reward.svg, and episodes/ to read"
        if trained.adapter:
            yield "To go on, add --resume and more --steps. To use the adapter: docs/training.md"
    yield from (f"Note: {note}" for note in trained.notes)
    yield from f"Stopped: {trained.stopped}".splitlines() if trained.stopped else ()


def _estimate(mean: "Estimate | None") -> str:
    if mean is None:
        return "unknown, as every episode was masked"
    interval = f" (95% interval {mean.low:.2f} to {mean.high:.2f})" * (mean.low < mean.high)
    return f"{mean.value:.2f}{interval}"
