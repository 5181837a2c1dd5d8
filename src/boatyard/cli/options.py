"""Options that several commands share."""

from typing import Annotated, Literal

import typer

import boatyard

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Workers = Annotated[
    int | None, typer.Option(help="How many sandboxes work at once.  [default: one a core]")
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on a Ray cluster: local, auto or HOST:PORT."),
]
Profile = Annotated[
    Literal["controls", "hardened", "reviewed"],
    typer.Option(
        help="controls: oracle, nop and leaks. hardened: also repeats, cheats, variants. "
        "reviewed: also a model's review and blind rollouts."
    ),
]
Env = Annotated[
    str,
    typer.Option(
        help="Where code runs: sandbox, docker, any other Harbor environment, or module:Class. "
        "auto is the embedded sandbox, else Docker or Podman."
    ),
]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--env-option", metavar="KEY=VALUE", help="An option of that environment."),
]
BaseAliases = Annotated[
    list[str] | None,
    typer.Option("--base-alias", metavar="IMAGE=OTHER", help="Build on OTHER in place of IMAGE."),
]
BuildSecrets = Annotated[
    list[str] | None,
    typer.Option(
        "--build-secret",
        metavar="KIND=FILE",
        help="A secret for builds only: index, extra-index, netrc, npmrc, git-credentials, ssh, "
        "known-hosts, ca or settings. Also KIND=env:VARIABLE, VARIABLE, or id=NAME,src=FILE.",
    ),
]


PassEnv = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A variable of yours that tasks may ask for."),
]
FullReward = Annotated[
    float, typer.Option(help="The least that a solution must get, for graded rewards.")
]
ModelName = Annotated[
    str | None, typer.Option("--model", "--llm", "-m", help="Any LiteLLM name, or a served one.")
]
Endpoint = Annotated[
    str | None, typer.Option("--llm-endpoint", metavar="URL", help="The model's server.")
]
KeyEnv = Annotated[
    str | None, typer.Option("--llm-key-env", metavar="NAME", help="The variable with its key.")
]
ReasoningEffort = Annotated[
    str | None, typer.Option(help="Such as low, medium, high, xhigh or max.")
]


def model_from(
    name: str | None, endpoint: str | None, key_env: str | None, effort: str | None
) -> "boatyard.Model | None":
    if name is None and (endpoint or key_env or effort):
        raise typer.BadParameter("Name the model too.", param_hint="--model")
    return None if name is None else boatyard.Model(name, endpoint, key_env, effort)


def runtime_from(
    name: str,
    options: list[str] | None,
    aliases: list[str] | None,
    secrets: list[str] | None = None,
) -> "boatyard.Runtime":
    return boatyard.Runtime(
        name, pairs("--env-option", options), pairs("--base-alias", aliases), tuple(secrets or ())
    )


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    parts = [item.partition("=") for item in given or []]
    for key, equals, _ in parts:
        if not key or not equals:
            raise typer.BadParameter(f"{key!r} is not of the form A=B.", param_hint=flag)
    return {key: value for key, _, value in parts}
