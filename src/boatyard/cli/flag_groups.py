"""Lets a command take one object, which a function builds from flags of its own."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

type Command = Callable[..., None]


def with_flags(name: str, build: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command the parameters of `build` in place of its keyword parameter `name`."""
    flags = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapped(**given: Any) -> None:
            rest = {flag: value for flag, value in given.items() if flag not in flags}
            command(**rest, **{name: built(build, given)})

        own = inspect.signature(command).parameters.values()
        return declaring(wrapped, [*(each for each in own if each.name != name), *flags.values()])

    return decorate


def built[T](build: Callable[..., T], given: Mapping[str, Any]) -> T:
    return build(**{flag: given[flag] for flag in inspect.signature(build).parameters})


def declaring(command: Command, parameters: Iterable[inspect.Parameter]) -> Command:
    """Typer reads a command's flags from its signature and its annotations."""
    merged = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    vars(command)["__signature__"] = inspect.Signature(merged)
    command.__annotations__ = {each.name: each.annotation for each in merged}
    return command
