"""What running a program, as opposed to a builtin, may do to a state."""

import re
from collections.abc import Sequence
from typing import Protocol

from boatyard.quality.static.shell import reward_files
from boatyard.quality.static.shell.expansion import absolute, holds
from boatyard.quality.static.shell.nodes import UNKNOWN, UnsureError
from boatyard.quality.static.shell.programs import Role, role_of, script_of
from boatyard.quality.static.shell.state import NONZERO, Context, Failure, State

_FILE_TESTS = {"-f", "-e", "-s", "-x", "-r"}
_READERS = ("cat", "diff", "cmp", "grep", "jq", "head", "tail", "wc")
_GRADER = re.compile(r"(?i)grad(e|ing)|verif|eval|scor(e|ing)|judge|reward|harness")
_TESTS = re.compile(r"(?i)/(run[_-]?)?(test|check|verify)[^/]*$")
_FAILS = re.compile(rb"(?m)^\s*assert\b|exit\(1\)|unittest\.main")


class Surroundings(Protocol):
    """What the rest of the task says about the programs that its test script starts."""

    @property
    def folder(self) -> str:
        """Where the script starts."""

    @property
    def written_elsewhere(self) -> frozenset[str]:
        """The reward files, by suffix, that some other file of the task names."""

    @property
    def image_is_opaque(self) -> bool:
        """The image may hold programs that the task does not show."""

    def find(self, path: str) -> tuple[str, bytes] | None:
        """The name in the task, and the content, of a file under /tests."""

    def is_work(self, path: str) -> bool:
        """Whether the file exists only once the agent has made it."""


def run_program(
    argv: Sequence[str], stdin: str, state: State, place: str, at: Context, task: Surroundings
) -> list[State]:
    name, role = argv[0].rpartition("/")[2], role_of(argv)
    passes_on = at.piped is not None and name in ("cat", "head", "tail")
    if passes_on or (name == "mkdir" and argv[-1].startswith("/logs")):
        role = Role.SURE
    state = _write(argv, stdin, role, state, place, task)
    if role is Role.SURE:
        return [state.ending("0", name)]
    failure = _failure(argv, role, state, place, at, task)
    if failure or (role is not Role.CHORE and (at.guarded or at.watched)):
        state = state._replace(looked=True)
    if role is Role.CHORE and not failure:
        # After the tests, a chore that is the condition of something may be how they are judged.
        mishap = state.mishap or not (at.guarded and state.tested)
        return [state.ending("0", name), state.ending(NONZERO, name)._replace(mishap=mishap)]
    if role is Role.TESTS or (role is Role.OTHER and (failure or at.watched)):
        state = state._replace(tested=True)
    return [state.ending("0"), state.ending(NONZERO)._replace(failure=state.failure or failure)]


def run_test(words: Sequence[str], state: State, place: str, task: Surroundings) -> list[State]:
    """`[ words ]`."""
    if _FILE_TESTS.intersection(words):
        state = state._replace(looked=True)
    negated = words[:1] == ["!"]
    present, absent = (state.ending(s) for s in (("1", "0") if negated else ("0", "1")))
    match words[negated:]:
        case [test, path] if test in _FILE_TESTS:
            path = absolute(path, state)
            if path == f"{reward_files.FOLDER}/reward.txt" and state.reward_txt not in (
                UNKNOWN,
                "",
            ):
                return [absent if state.reward_txt is None else present]
            if not state.tested and task.is_work(path):
                return [present, absent._replace(failure=state.failure or Failure("work", place))]
    outcome = holds(words)
    return [present, absent] if outcome is None else [state.ending("0" if outcome else "1")]


def _failure(
    argv: Sequence[str], role: Role, state: State, place: str, at: Context, task: Surroundings
) -> Failure | None:
    if role in (Role.TESTS, Role.BUILD):
        return Failure("tests" if role is Role.TESTS else "build", place)
    if role is Role.OTHER and (script := script_of(argv)):
        path = absolute(script, state)
        if task.is_work(path):
            return Failure("program" if state.looked else "work", place)
        found = task.find(path)
        if found and _TESTS.search(path) and _FAILS.search(found[1]) and not at.captured:
            return Failure("watched", place)
    reads = argv[0] in _READERS and not state.looked
    if reads and any(task.is_work(absolute(word, state)) for word in argv[1:]):
        return Failure("work", place)
    if role is Role.CHORE or at.guarded or not state.shell.errexit:
        return None
    if argv[0] == "grep" and state.tested and "-v" not in argv:
        pattern = next((word.lower() for word in argv[1:] if not word.startswith("-")), "")
        if ("pass" in pattern) != ("fail" in pattern) and "|" not in pattern:
            return Failure("log", place)
    return Failure("watched", place) if at.watched else None


def _write(
    argv: Sequence[str], stdin: str, role: Role, state: State, place: str, task: Surroundings
) -> State:
    name = argv[0].rpartition("/")[2]
    if name == "tee":
        for path in argv[1:]:
            state = reward_files.write(state, path, UNKNOWN if "-a" in argv else stdin, place)
        return state._replace(delegated=True) if reward_files.mentioned(stdin) else state
    if name in ("cp", "mv", "install", "rsync"):
        return reward_files.perhaps_write(state, reward_files.copied(argv, state))
    text = " ".join([*argv, stdin])
    if name in ("ln", "tar", "unzip") and "/logs" in text:
        raise UnsureError
    if name == "rm" and "/logs" in text and (state.reward_txt or state.reward_json):
        raise UnsureError
    if name == "base64":
        return state._replace(delegated=True)
    if role in (Role.SURE, Role.CHORE):
        return state
    suffixes = reward_files.mentioned(text)
    if role is not Role.TOOL:
        suffixes |= reward_files.BOTH if state.delegated else task.written_elsewhere
    state = reward_files.perhaps_write(state, suffixes)
    return _as_a_grader(argv, state, task) if role is Role.OTHER else state


def _as_a_grader(argv: Sequence[str], state: State, task: Surroundings) -> State:
    """The program may be one that writes the reward, and that cannot be read here."""
    if any(word.rstrip("/").endswith(reward_files.FOLDER) for word in argv):
        return reward_files.perhaps_write(state, reward_files.BOTH)
    path = absolute(script_of(argv) or "", state)
    if task.find(path) or task.is_work(path) or argv in (["sh"], ["bash"]):
        return state
    names = (word for word in argv if not word.startswith("/logs/") and " " not in word)
    if any(map(_GRADER.search, names)):
        return reward_files.perhaps_write(state, {"txt"})
    return state._replace(ran_unseen=True) if UNKNOWN in argv[0] or task.image_is_opaque else state
