"""`--config`, `--pipeline` and `--pipeline-opt`: other ways to give `generate` its flags."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from boatyard.cli.flag_groups import Command, declaring

_Hidden = Annotated[str | None, typer.Option(hidden=True)]


def _flags(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="YAML, TOML or JSON with these flags' names, or Repo2RLEnv's, and perhaps a list "
            "of `sources`. Flags beat it.",
        ),
    ] = None,
    pipeline: Annotated[
        str | None, typer.Option(metavar="NAME", help="A recipe, by its Repo2RLEnv pipeline.")
    ] = None,
    pipeline_opt: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="An option of that pipeline, such as limit=20."),
    ] = None,
    # The rest of Repo2RLEnv's, so that its command lines run unchanged.
    bootstrap_opt: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    access: _Hidden = None,
    org: _Hidden = None,
    dataset_name: _Hidden = None,
    visibility: _Hidden = None,
    force_bootstrap: Annotated[bool, typer.Option("--force-bootstrap", hidden=True)] = False,
    force_language: Annotated[bool, typer.Option("--force-language", hidden=True)] = False,
) -> None:
    """Only its signature is used."""


type Many = Callable[[list[dict[str, Any]]], None]


def with_config(many: Many) -> Callable[[Command], Command]:
    """Fills in the flags that were not typed. A file that lists sources goes to `many` instead."""
    return functools.partial(_configured, many)


def _configured(many: Many, command: Command) -> Command:
    own, added = inspect.signature(command).parameters, inspect.signature(_flags).parameters

    @functools.wraps(command)
    def wrapped(context: typer.Context, **given: Any) -> None:
        extra = {name: given.pop(name) for name in added if name != "context"}
        if any(value not in (None, False, []) for value in extra.values()):
            from boatyard.cli.config.resolve import Flag, resolve

            flags = [
                Flag(name, (*each.opts,), own[name].annotation)
                for each in context.command.params
                if (name := each.name or "") in own
            ]
            typed = {name: value for name, value in given.items() if _is_typed(context, name)}
            entries, is_list, unused = resolve(flags, typed, **extra)
            if unused:
                print(f"Note: these have no effect here: {', '.join(unused)}.", file=sys.stderr)
            if is_list:
                return many([given | values for values in entries])
            given |= entries[0]
        return command(**given)

    return declaring(wrapped, [*own.values(), *added.values()])


def _is_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"
