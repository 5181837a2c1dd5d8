"""`boatyard rollout`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import boatyard
from boatyard.cli import episodes, options
from boatyard.cli.stopping import resumable
from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.rollout.statistics import Estimate

_MOST_FLAGGED = 10


@episodes.with_episode_settings
def rollout(
    path: Annotated[Path, typer.Argument(help="A task, or a folder with tasks below it.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for episodes and trials.")],
    model: options.ModelName = None,
    k: Annotated[int, typer.Option("-k", "--attempts", help="Attempts at each task.")] = 1,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, or to a higher -k.")
    ] = False,
    skip_settled: Annotated[
        bool, typer.Option("--skip-settled", help="Skip tasks whose attempts all scored alike.")
    ] = False,
    no_record: Annotated[
        bool, typer.Option("--no-record", help="Write no pass rates beside the tasks.")
    ] = False,
    endpoint: options.Endpoint = None,
    key_env: options.KeyEnv = None,
    reasoning_effort: options.ReasoningEffort = None,
    temperature: Annotated[float | None, typer.Option(min=0, help="For every call.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The longest reply.")] = None,
    sampling: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Any other field of a chat request, such as top_p."),
    ] = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
    *,
    settings: "boatyard.RolloutSettings",
) -> None:
    """Run an agent on tasks: measure it, and keep its episodes."""
    from pydantic_core import to_json

    from boatyard.cli.progress import count_display

    named = {"temperature": temperature, "max_tokens": max_tokens}
    fields = episodes.values("--sampling", sampling)
    with resumable("episodes", out), count_display("Running episodes") as show:
        summary = boatyard.run_rollouts(
            path,
            out,
            model=options.model_from(model, endpoint, key_env, reasoning_effort),
            k=k,
            sampling=fields | {key: value for key, value in named.items() if value is not None},
            settings=settings,
            resume=resume,
            skip_settled=skip_settled,
            record=not no_record,
            progress=show,
            ray=ray,
        )
    print(to_json(summary).decode() if as_json else "\n".join(map(printable, _lines(summary))))
    is_all_masked = 0 < summary.episodes == summary.masked
    raise typer.Exit(int(bool(summary.stopped) or is_all_masked))


def _lines(summary: "boatyard.Rollouts") -> Iterator[str]:

    yield (
        f"{counted(summary.episodes, 'episode')} on {counted(len(summary.tasks), 'task')} in "
        f"{summary.seconds:.0f} s" + (f", {summary.masked} masked" if summary.masked else "")
    )
    if summary.mean_reward is not None:
        yield f"Mean reward {summary.mean_reward:.3f}"
        if summary.mean_rubric_score is not None:
            yield f"Mean rubric score {summary.mean_rubric_score:.3f}"
        yield _rate(1, summary.pass_at_1)
        if summary.k > 1:
            yield _rate(summary.k, summary.pass_at_k)
            rates = [task.pass_rate for task in summary.tasks if task.attempts]
            always, never = rates.count(1), rates.count(0)
            sometimes = len(rates) - always - never
            yield f"Tasks solved: {always} always, {sometimes} sometimes, {never} never"
    if summary.calls:
        cost = "cost unknown" if summary.cost_usd is None else f"${summary.cost_usd:.4f}"
        tokens = f"{summary.input_tokens:,} tokens in, {summary.output_tokens:,} out"
        yield f"{counted(summary.calls, 'call')}: {tokens}, {cost}"
    yield from _troubles(summary)
    yield from (f"Note: {note}" for note in summary.notes)
    if summary.exported:
        yield f"{counted(summary.exported, 'winning episode')} in {summary.out / 'sft.jsonl'}"
    yield f"To read the trials: harbor view {summary.out}"
    yield from f"Stopped: {summary.stopped}".splitlines() if summary.stopped else ()


def _troubles(summary: "boatyard.Rollouts") -> Iterator[str]:
    for kind, count in summary.failures.items():
        ends = {"scored": count.scored, "masked": count.masked, "retried": count.retried}
        yield f"{kind}: " + ", ".join(f"{number} {end}" for end, number in ends.items() if number)
        if count.masked:
            yield f"    {' '.join(count.example.split())[:300]}"
    if missing := summary.splits.get("missing_ids"):
        yield f"Episodes with no token ids from the server, which only RL needs: {missing}"
    splits = (f"{n} {split}" for split, n in summary.splits.items() if split != "missing_ids")
    if counts := ", ".join(splits):
        yield f"Episodes whose tokens are not one sequence: {counts}"
    if flagged := summary.flagged:
        yield f"Winning episodes that touched the tests or the grader: {len(flagged)}"
        yield from (f"    {f.trial}: {', '.join(f.touched)}" for f in flagged[:_MOST_FLAGGED])


def _rate(k: int, rate: "Estimate") -> str:
    return f"pass@{k} {rate.value:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})"
