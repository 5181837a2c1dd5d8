"""Options that several commands share."""

from typing import Annotated, Literal

import typer

import boatyard

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Workers = Annotated[
    int | None, typer.Option(help="How many sandboxes work at once.  [default: one a core]")
]
Profile = Annotated[
    Literal["controls", "hardened"],
    typer.Option(help="controls: oracle, nop and leaks. hardened: also repeats, cheats, variants."),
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


def runtime_from(
    name: str, options: list[str] | None, aliases: list[str] | None
) -> "boatyard.Runtime":
    return boatyard.Runtime(name, _pairs("--env-option", options), _pairs("--base-alias", aliases))


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in given or []]
    for key, equals, _ in pairs:
        if not key or not equals:
            raise typer.BadParameter(f"{key!r} is not of the form A=B.", param_hint=flag)
    return {key: value for key, _, value in pairs}
