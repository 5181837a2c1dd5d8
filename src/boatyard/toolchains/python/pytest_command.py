"""`--test-command`, read as arguments for pytest, which alone gives the results we need."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from boatyard.task.errors import ProjectError

_LAUNCHER = r"(?:(?:uv|poetry|pdm|hatch|pipenv) run )?(?:\S*python[\d.]* -m )?(?:coverage run -m )?"
_HINT = "Write it as `pytest ARGUMENTS` or `python -m unittest ...`, after any NAME=value."


@dataclass(frozen=True)
class PytestCommand:
    arguments: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def parse_test_command(command: str | None, paths: Collection[str]) -> PytestCommand:
    if command is None:
        return PytestCommand()
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ProjectError(f"--test-command cannot be read: {error}.", _HINT) from None
    variables = {}
    while words and (setting := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        variables[setting[1]] = setting[2]
        del words[0]
    if any(word in ("&&", "||", ";", "|", ">") for word in words):
        raise ProjectError(
            "--test-command must be one command, as no shell runs it.",
            "Move the other steps to --install-command.",
        )
    for count in range(1, len(words) + 1):
        start = " ".join(words[:count])
        if re.fullmatch(_LAUNCHER + r"(?:\S*/)?py\.?test", start):
            return PytestCommand(tuple(words[count:]), variables)
        if re.fullmatch(_LAUNCHER + "unittest", start):
            return PytestCommand(_from_unittest(words[count:], paths), variables)
    raise ProjectError(f"--test-command {command!r} runs neither pytest nor unittest.", _HINT)


def _from_unittest(words: list[str], paths: Collection[str]) -> tuple[str, ...]:
    pattern, places = "test*.py", []
    remaining = iter(words)
    for word in remaining:
        if word in ("-p", "--pattern"):
            pattern = next(remaining, pattern)
        elif word in ("-t", "--top-level-directory", "-k"):
            next(remaining, None)
        elif word != "discover" and not word.startswith("-"):
            places.append(_as_path(word, paths))
    return (*places, "-o", f"python_files={pattern}")


def _as_path(name: str, paths: Collection[str]) -> str:
    """unittest names tests with dots: `tests.test_x.Case` is `tests/test_x.py::Case`."""
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        if (file := "/".join(parts[:count]) + ".py") in paths:
            return "::".join([file, *parts[count:]])
    folder = "/".join(parts)
    return folder if any(path.startswith(f"{folder}/") for path in paths) else name
