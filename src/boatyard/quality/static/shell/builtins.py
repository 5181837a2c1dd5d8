"""The builtins that change the shell itself."""

import re
from collections.abc import Mapping, Sequence

from boatyard.quality.static.shell import reward_files
from boatyard.quality.static.shell.expansion import absolute
from boatyard.quality.static.shell.nodes import UNKNOWN, UnsureError
from boatyard.quality.static.shell.state import NONZERO, Context, Shell, State, known

DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")


def run_builtin(
    argv: Sequence[str], values: Mapping[str, str], state: State, place: str, at: Context
) -> list[State] | None:
    """None if the command is not one of these."""
    name, *words = argv
    done = state.ending("0", name)
    match argv:
        case ["exit" | "return", *_]:
            left = state._replace(leaving="exit" if name == "exit" else "return", left_at=place)
            status = words[0] if words else state.status
            certain = status == NONZERO or re.fullmatch(r"0|[1-9]\d?", status)
            return [left.ending(each) for each in ([status] if certain else ["0", NONZERO])]
        case ["break"]:
            return [done._replace(leaving="break")]
        case ["continue"]:
            return [done._replace(leaving="continue")]
        case ["false"]:
            return [state.ending("1")]
        case ["set", *_]:
            return [done._replace(shell=with_options(state.shell, words))]
        case ["shift"] if state.shell.arguments[:1] != (UNKNOWN,):
            return [done._replace(shell=state.shell._replace(arguments=state.shell.arguments[1:]))]
        case ["shift", *_]:
            return [done._replace(shell=state.shell._replace(arguments=(UNKNOWN,)))]
        case ["cd" | "pushd" | "popd", *_]:
            plain = len(words) == 1 and not words[0].startswith(("-", "~"))
            shell = state.shell._replace(folder=absolute(words[0], state) if plain else UNKNOWN)
            # The script has no plan for a failure that it does not test for.
            observed = at.guarded or at.watched or at.depth or state.shell.errexit
            failed = [state.ending("1", name)._replace(mishap=True)] if observed else []
            return [done._replace(shell=shell), *failed]
        case ["trap", *_]:
            return [done._replace(shell=_with_trap(state.shell, words))]
        case ["read" | "mapfile" | "readarray" | "getopts" | "let" | "unset", *_] | [
            "printf",
            "-v",
            *_,
        ]:
            names = re.findall(r"[A-Za-z_]\w*", " ".join(words))
            state = state.assign(dict.fromkeys(names, UNKNOWN))
            return [state.ending("0")] + [state.ending("1")] * (name not in ("unset", "printf"))
        case ["eval", word] if word == UNKNOWN and not at.depth and not state.tested:
            # Before the tests, this is a tool setting up its own environment.
            return [done, state.ending(NONZERO)]
        case ["break" | "continue" | "eval" | "alias" | "builtin" | "coproc", *_]:
            raise UnsureError
        case ["shopt", *_]:
            if any(
                word in ("lastpipe", "inherit_errexit") or "o" in word[:3] for word in words[:2]
            ):
                raise UnsureError
            return [done]
    return [_declare(name, words, values, done)] if name in DECLARATIONS else None


def with_options(shell: Shell, words: Sequence[str]) -> Shell:
    """After `set words`."""
    remaining = iter(words)
    for word in remaining:
        if not re.fullmatch(r"[-+][a-zA-Z]+", word):
            if not known(word):
                raise UnsureError
            return shell._replace(arguments=(UNKNOWN,))
        long = next(remaining, "") if "o" in word else ""
        if "a" in word or long == "allexport":
            raise UnsureError
        if "e" in word or long == "errexit":
            shell = shell._replace(errexit=word[0] == "-")
        if long == "pipefail":
            shell = shell._replace(pipefail=word[0] == "-")
    return shell


def _with_trap(shell: Shell, words: Sequence[str]) -> Shell:
    action, *signals = [word for word in words if word != "--"] or [""]
    action = "" if action == "-" else action.replace(UNKNOWN, "${unknown}")
    names = {signal.upper() for signal in signals}
    if names & {"RETURN", "DEBUG"}:
        raise UnsureError
    if names & {"EXIT", "0"}:
        shell = shell._replace(on_exit=action)
    return shell._replace(on_error=action) if "ERR" in names else shell


def _declare(name: str, words: Sequence[str], values: Mapping[str, str], state: State) -> State:
    if any(re.match(r"-\w*[fn]", word) or "=" in word for word in words):
        raise UnsureError
    if any(re.match(r"-\w*[iluaA]", word) for word in words):
        values = dict.fromkeys(values, UNKNOWN)
    if name not in ("export", "readonly"):
        state = state.assign({word: UNKNOWN for word in words if word.isidentifier()})
    state = state.assign(values)
    exported = (text for key, text in state.shell.variables if key in values or key in words)
    if (name == "export" or "-x" in words) and any(map(reward_files.mentioned, exported)):
        return state._replace(delegated=True)
    return state
