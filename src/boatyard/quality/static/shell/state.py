"""What is known at one point of one way through a script."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from boatyard.quality.static.shell.nodes import UNKNOWN

NONZERO = "\1"
"""An exit status of which only that much is known."""


def known(text: str) -> bool:
    return UNKNOWN not in text and NONZERO not in text


class Failure(NamedTuple):
    """A command that fails when the agent's work is wrong.

    It runs `tests`, does a `build`, needs a file of the agent's `work`, runs the agent's `program`
    once that is known to exist, searches a `log` for results, or is only `watched`: the script
    goes on to read its status.
    """

    kind: Literal["tests", "build", "work", "program", "log", "watched"]
    place: str


class Shell(NamedTuple):
    """What a subshell changes only for itself."""

    folder: str = UNKNOWN
    variables: frozenset[tuple[str, str]] = frozenset()
    arguments: tuple[str, ...] = ()
    errexit: bool = False
    pipefail: bool = False
    on_exit: str = ""
    on_error: str = ""

    def assign(self, values: Mapping[str, str]) -> "Shell":
        merged = dict(self.variables) | dict(values)
        return self._replace(variables=frozenset(merged.items()))


class State(NamedTuple):
    shell: Shell = Shell()
    status: str = "0"
    pipe_statuses: tuple[str, ...] = ()
    status_of: str = ""
    """The command that set the status, if it is one that says nothing of the agent's work."""
    leaving: Literal["", "exit", "return", "break", "continue"] = ""
    left_at: str = ""
    by_errexit: bool = False

    reward_txt: str | None = None
    reward_json: str | None = None
    written_at: str = ""
    stray: tuple[str, str] | None = None
    """The place and path of a write to something that only looks like a reward file."""
    delegated: bool = False
    """The reward's path has been passed on, so any program may now write it."""

    ran_unseen: bool = False
    """A program of the image's has run that, for all that can be told, is the grader."""

    looked: bool = False
    """Some check has been made that a missing file might have failed."""
    tested: bool = False
    failure: Failure | None = None
    """The first, if any."""
    mishap: bool = False
    """A chore such as `cp` failed, which does not happen on a healthy machine."""
    misread: tuple[str, str] | None = None
    """Where the status of a chore was read after the tests, and that chore's name."""

    def ending(self, status: str, status_of: str = "") -> "State":
        return self._replace(status=status, status_of=status_of, pipe_statuses=())

    def assign(self, values: Mapping[str, str]) -> "State":
        return self._replace(shell=self.shell.assign(values))


class Context(NamedTuple):
    """Where a command stands. `set -e` passes over a `guarded` one, such as the test of an `if`."""

    script: str
    guarded: bool = False
    watched: bool = False
    captured: bool = False
    piped: str | None = None
    depth: int = 0
