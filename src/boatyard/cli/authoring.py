"""The flags of every command that asks a model to write or review."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from boatyard.author.settings import DEFAULT_MODEL, Authoring, fallback_for
from boatyard.cli import options
from boatyard.cli.flag_groups import with_flags


def _flag(*names: str, says: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=says, metavar=metavar)


def authoring_from(
    model: options.ModelName = None,
    llm_endpoint: options.Endpoint = None,
    llm_key_env: options.KeyEnv = None,
    reasoning_effort: options.ReasoningEffort = None,
    llm_fallback: Annotated[
        str | None, _flag(says="The model to ask when the first fails or refuses.", metavar="MODEL")
    ] = None,
    llm_fallback_endpoint: Annotated[
        str | None, _flag(says="The fallback's server.", metavar="URL")
    ] = None,
    llm_fallback_key_env: Annotated[
        str | None, _flag(says="The variable with the fallback's key.", metavar="NAME")
    ] = None,
    max_spend_usd: Annotated[
        float | None, _flag(says="The most to spend on models, resumes included.")
    ] = None,
    llm_price: Annotated[
        str | None,
        _flag(says="Dollars a million tokens, for a model with no known price.", metavar="IN,OUT"),
    ] = None,
    llm_timeout_sec: Annotated[
        float, _flag(says="The time limit of one call.")
    ] = Authoring.call_timeout_sec,
    max_attempts: Annotated[
        int, _flag("--llm-max-attempts", "--codex-max-attempts", says="Tries of a call that fails.")
    ] = Authoring.max_attempts,
    retry_base_sec: Annotated[
        float | None,
        _flag(
            "--llm-retry-base-sec",
            "--codex-retry-base-sec",
            says="The first wait, which then doubles.  [default: 4, or 15 for Codex]",
        ),
    ] = None,
    author: Annotated[
        Literal["auto", "shell", "codex"],
        _flag(says="The agent that writes. auto is shell, or codex if there is only its login."),
    ] = "auto",
    creator_timeout_sec: Annotated[
        float, _flag(says="The time limit of one agent's work.")
    ] = Authoring.creator_timeout_sec,
    generator_image: Annotated[
        str | None,
        _flag(says="What agents work in: an image, or a Dockerfile's folder.", metavar="IMAGE"),
    ] = None,
    auth_json: Annotated[
        Path | None, _flag(says="The Codex login.  [default: ~/.codex/auth.json]")
    ] = None,
    codex_version: Annotated[
        str | None, _flag(says="The Codex CLI to install.  [default: pinned]", metavar="VERSION")
    ] = None,
) -> Authoring:
    if model is None and reasoning_effort and not llm_endpoint:
        model = DEFAULT_MODEL.name
    first = options.model_from(model, llm_endpoint, llm_key_env, reasoning_effort)
    fallback = None
    if llm_fallback is not None:
        fallback = fallback_for(first, llm_fallback, llm_fallback_endpoint, llm_fallback_key_env)
    elif llm_fallback_endpoint or llm_fallback_key_env:
        raise typer.BadParameter("Name the model too.", param_hint="--llm-fallback")
    return Authoring(
        model=first,
        fallback=fallback,
        max_spend_usd=max_spend_usd,
        price_usd=None if llm_price is None else _price(llm_price),
        agent=author,
        max_attempts=max_attempts,
        retry_base_sec=retry_base_sec,
        call_timeout_sec=llm_timeout_sec,
        creator_timeout_sec=creator_timeout_sec,
        auth_json=auth_json,
        codex_version=codex_version,
        generator_image=generator_image,
    )


def _price(text: str) -> tuple[float, float]:
    try:
        read, written = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter("Write it as 1.25,10.", param_hint="--llm-price") from None
    return read, written


with_authoring = with_flags("authoring", authoring_from)
