"""The flags of `rollout` and `train` that say how episodes are run."""

import contextlib
import json
from typing import Annotated, Any

import typer

import boatyard
from boatyard.cli import options
from boatyard.cli.flag_groups import with_flags


def values(flag: str, given: list[str] | None) -> dict[str, Any]:
    """JSON where it is JSON, as Harbor reads `--ak`."""
    read: dict[str, Any] = options.pairs(flag, given)
    for key, text in read.items():
        with contextlib.suppress(ValueError):
            read[key] = json.loads({"True": "true", "False": "false"}.get(text, text))
    return read


def _settings_from(
    agent: Annotated[
        str,
        typer.Option(
            "--agent", "-a", help="shell, command, any of Harbor's agents, or module:Class."
        ),
    ] = "shell",
    agent_options: Annotated[
        list[str] | None,
        typer.Option(
            "--agent-option", "--ak", metavar="KEY=VALUE", help="An option of that agent."
        ),
    ] = None,
    agent_install: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Installs the agent, once, in place of its own way."),
    ] = None,
    max_turns: Annotated[int, typer.Option(help="The most replies in one episode.")] = 50,
    agent_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="In place of each task's own limit.")
    ] = None,
    with_skill: Annotated[
        bool, typer.Option("--with-skill", help="Install the skill that each task was made from.")
    ] = False,
    judge_model: Annotated[
        str | None, typer.Option(help="A model that adds a score for keeping to tests/rubric.md.")
    ] = None,
    judge_endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="That model's server.")
    ] = None,
    judge_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable with its key.")
    ] = None,
    judge_weight: Annotated[
        float, typer.Option(help="What keeping to all of the rubric adds.")
    ] = 0.2,
    on: Annotated[
        list[str] | None,
        typer.Option(metavar="FAILURE=ACTION", help="Changes the policy: retry, mask or score."),
    ] = None,
    retries: Annotated[int, typer.Option(help="Further tries of an episode that fails.")] = 2,
    retry_seconds: Annotated[
        float, typer.Option(help="The first back-off. It doubles each time.")
    ] = 1.0,
    max_failure_rate: Annotated[
        float, typer.Option(help="Stop when more than this share of episodes is masked.")
    ] = 0.3,
    workers: Annotated[
        int | None,
        typer.Option(help="Episodes at once.  [default: eight a core; in training, a step's]"),
    ] = None,
    requests_per_minute: Annotated[
        float | None, typer.Option(help="A limit on calls to the model.")
    ] = None,
    starts_per_second: Annotated[
        float | None, typer.Option(help="A limit on starting sandboxes.")
    ] = None,
    full_reward: options.FullReward = 1.0,
    pass_env: options.PassEnv = None,
    env: options.Env = "auto",
    env_options: options.EnvOptions = None,
    base_aliases: options.BaseAliases = None,
    build_secrets: options.BuildSecrets = None,
) -> "boatyard.RolloutSettings":
    judge = None
    if judge_model is not None:
        judge = boatyard.Judge(
            boatyard.Model(judge_model, judge_endpoint, judge_key_env), judge_weight
        )
    elif judge_endpoint or judge_key_env:
        raise typer.BadParameter("Name the judge too.", param_hint="--judge-model")
    own, actions = values("--agent-option", agent_options), options.pairs("--on", on)
    return boatyard.RolloutSettings(
        agent=boatyard.Agent(agent, own, agent_install, max_turns, agent_timeout),
        policy=boatyard.FailurePolicy(actions, retries, retry_seconds, max_failure_rate),
        runtime=options.runtime_from(env, env_options, base_aliases, build_secrets),
        workers=workers,
        requests_per_minute=requests_per_minute,
        starts_per_second=starts_per_second,
        pass_env=tuple(pass_env or ()),
        full_reward=full_reward,
        with_skill=with_skill,
        judge=judge,
    )


with_episode_settings = with_flags("settings", _settings_from)
