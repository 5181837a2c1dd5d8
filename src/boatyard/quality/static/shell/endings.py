"""Every way in which a test script can end.

Each program may succeed or fail, and each condition that is not known goes both ways. So the
endings found include all the real ones, and whatever holds for all of them is true.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from boatyard.quality.static.shell import reward_files
from boatyard.quality.static.shell.builtins import DECLARATIONS, run_builtin, with_options
from boatyard.quality.static.shell.effects import Surroundings, run_program, run_test
from boatyard.quality.static.shell.expansion import absolute, arguments, expand
from boatyard.quality.static.shell.flow import Flow
from boatyard.quality.static.shell.nodes import (
    UNKNOWN,
    Block,
    Command,
    Node,
    Output,
    Pipeline,
    UnsureError,
    Variable,
    commands,
    outline,
)
from boatyard.quality.static.shell.parse import parse
from boatyard.quality.static.shell.programs import SHELL, script_of, unwrapped
from boatyard.quality.static.shell.state import Context, Shell, State, known

_SHEBANG = re.compile(rb"#![ \t]*\S*/(?:env +(?:-S +)?)?(?:ba|da)?sh\b([^\n]*)")
_ENVIRONMENT_FILE = re.compile(r"activate|\benv\b|nvm|profile|bashrc|conda|os-release")


def endings(name: str, source: bytes, task: Surroundings) -> set[State] | None:
    """None if the script cannot be followed."""
    start = State(Shell(folder=task.folder))
    try:
        return _Walk(task).process(name, source, shebang_options(source), [], start, Context(name))
    except (UnsureError, RecursionError):
        return None


def shebang_options(source: bytes) -> list[str]:
    found = _SHEBANG.match(source)
    return found[1].decode(errors="replace").split() if found else []


class _Walk(Flow):
    def __init__(self, task: Surroundings) -> None:
        super().__init__()
        self._task = task
        self._volatile: set[str] = set()

    def process(
        self,
        name: str,
        source: bytes,
        options: list[str],
        given: list[str],
        state: State,
        at: Context,
    ) -> set[State]:
        """Runs a script in a shell of its own."""
        shell = with_options(Shell(state.shell.folder), options)._replace(arguments=tuple(given))
        at = Context(name, watched=at.watched, captured=at.captured, depth=at.depth)
        outer, self.functions = self.functions, {}
        ends = self.run(self._load(name, source), [state._replace(shell=shell)], at)
        ends = self.finish(ends, at)
        self.functions = outer
        return ends

    def trap(self, action: str, state: State, at: Context) -> Iterable[State]:
        body = self._load(at.script, action.encode(), numbered=False)
        ends = self.run(body, [state], at._replace(depth=at.depth + 1))
        return [end._replace(left_at=state.left_at) for end in ends]

    def printed(self, node: Command, state: State, at: Context) -> str:
        argv = arguments(node.words, state, self._volatile)
        if node.outputs or not argv or argv[0] in self.functions:
            return UNKNOWN
        return reward_files.printed(argv, self._stdin(node, state, at))

    def command(self, node: Command, state: State, at: Context) -> Iterable[State]:
        if state.tested and state.status_of and not state.misread and _reads_status(node):
            state = state._replace(misread=(node.place, state.status_of))
        argv = arguments(node.words, state, self._volatile)
        values: dict[str, str] = {}
        for name, word in node.assignments:
            seen = state.assign(values) if values and not argv else state
            values[name] = expand(word, seen, self._volatile)
        stdin = self._stdin(node, state, at)
        for ready in self._substitute(node, state, at):
            if argv:
                ready = ready._replace(status=state.status)
                ends = self._dispatch(argv, values, stdin, ready, node.place, at)
            else:
                done = ready if node.substitutions() else ready.ending("0", "an assignment")
                ends = [done.assign(values)]
            for end in ends:
                yield self._redirect(node, argv, stdin, state, end) if node.outputs else end
            # Whether a file can be written may be the very thing that is tested.
            if at.guarded and argv[:1] == ["echo"] and any(map(_is_outside_logs, node.outputs)):
                yield ready.ending("1")._replace(mishap=True)

    def _load(self, name: str, source: bytes, *, numbered: bool = True) -> Block:
        if not (script := parse(name, source, numbered=numbered)):
            raise UnsureError
        self._volatile |= script.volatile
        return script.body

    def _stdin(self, node: Command, state: State, at: Context) -> str:
        return expand(node.stdin, state, self._volatile) if node.stdin else at.piped or UNKNOWN

    def _substitute(self, node: Command, state: State, at: Context) -> set[State]:
        states = {state}
        for substitution in node.substitutions():
            inner = at._replace(captured=True, guarded=at.guarded or bool(node.words))
            # Bash turns `set -e` off inside, but an assignment still passes the status on.
            errexit = state.shell.errexit and _is_plain(substitution.body, self.functions)
            shell = state.shell._replace(errexit=errexit)
            states = {
                end._replace(shell=state.shell)
                for each in states
                for end in self.apart(substitution.body, each._replace(shell=shell), inner)
            }
        return states

    def _redirect(
        self, node: Command, argv: list[str], stdin: str, before: State, state: State
    ) -> State:
        own = bool(argv) and argv[0] not in self.functions and len(node.outputs) == 1
        content = reward_files.printed(argv, stdin) if own else UNKNOWN
        for output in node.outputs:
            path = expand(output.target, before, self._volatile)
            state = reward_files.write(
                state, path, content if output.plain else UNKNOWN, node.place
            )
        # It may be writing a program that is run later.
        writes_text = argv[:1] in (["cat"], ["echo"], ["printf"]) and "reward." not in path
        if writes_text and reward_files.mentioned(stdin if argv[0] == "cat" else " ".join(argv)):
            return state._replace(delegated=True)
        return state

    def _dispatch(
        self,
        argv: list[str],
        values: Mapping[str, str],
        stdin: str,
        state: State,
        place: str,
        at: Context,
    ) -> Iterable[State]:
        name, deeper = argv[0], at._replace(depth=at.depth + 1)
        if values and name not in DECLARATIONS:
            if name in self.functions:
                raise UnsureError
            if any(map(reward_files.mentioned, values.values())):
                state = state._replace(delegated=True)
        if name in self.functions:
            return self._call(self.functions[name], argv[1:], state, deeper)
        if name in ("[", "test"):
            return run_test(argv[1:-1] if name == "[" else argv[1:], state, place, self._task)
        if name in ("source", "."):
            return self._source(argv, state, deeper)
        if name == "eval" and known(text := " ".join(argv[1:])):
            return self.run(self._load(place, text.encode(), numbered=False), [state], deeper)
        if name == "exec":
            if len(argv) == 1:
                return [state.ending("0")]
            state = state._replace(shell=state.shell._replace(on_exit=""))
            ends = self._dispatch(argv[1:], {}, stdin, state, place, at)
            return [end._replace(leaving="exit", left_at=place) for end in ends]
        if (ends_here := run_builtin(argv, values, state, place, at)) is not None:
            return ends_here
        hides_call = not known(posixpath.basename(name)) or name == "time"
        if hides_call and self.functions:
            raise UnsureError
        return self._program(unwrapped(argv), stdin, state, place, at)

    def _program(
        self, argv: list[str], stdin: str, state: State, place: str, at: Context
    ) -> Iterable[State]:
        script = script_of(argv)
        if script and (found := self._task.find(absolute(script, state))):
            name, source = found
            start = argv.index(script)
            direct = start == 0 and (_SHEBANG.match(source) or name.endswith(".sh"))
            if direct or SHELL.fullmatch(posixpath.basename(argv[0])):
                options = shebang_options(source) if direct else argv[1:start]
                deeper = at._replace(depth=at.depth + 1)
                ends = self.process(name, source, options, argv[start + 1 :], state, deeper)
                return [end._replace(shell=state.shell, leaving="") for end in ends]
        return run_program(argv, stdin, state, place, at, self._task)

    def _source(self, argv: Sequence[str], state: State, at: Context) -> Iterable[State]:
        path = absolute(argv[1], state) if len(argv) == 2 else ""
        if found := self._task.find(path):
            ends = self.run(self._load(*found), [state], at)
            return [end._replace(leaving="") if end.leaving == "return" else end for end in ends]
        if not _ENVIRONMENT_FILE.search(path):
            raise UnsureError
        return [state.ending("0", "source"), state.ending("1", "source")._replace(mishap=True)]

    def _call(self, body: Node, given: list[str], state: State, at: Context) -> Iterable[State]:
        outer = dict(state.shell.variables)
        # A name that is local on one way through the function may be global on another.
        local = _local_names(body)
        begun = state._replace(shell=state.shell._replace(arguments=tuple(given)))
        for end in self.run(body, [begun], at):
            inner = dict(end.shell.variables)
            shell = end.shell.assign({n: UNKNOWN for n in local if inner.get(n) != outer.get(n)})
            end = end._replace(
                shell=shell._replace(arguments=state.shell.arguments), pipe_statuses=()
            )
            yield end._replace(leaving="", left_at="") if end.leaving == "return" else end


def _is_outside_logs(output: Output) -> bool:
    return not outline(output.target).startswith(("/logs/", "/dev/", UNKNOWN))


def _reads_status(node: Command) -> bool:
    words = (*node.words, *(value for _, value in node.assignments))
    return any(isinstance(part, Variable) and part.name == "?" for word in words for part in word)


def _is_plain(body: Block, functions: Mapping[str, Node]) -> bool:
    """Whether `set -e` makes no difference inside it: one pipeline of programs."""
    parts = body.statements
    if len(parts) != 1:
        return False
    return all(
        isinstance(part, Command) and part.words and outline(part.words[0]) not in functions
        for part in (parts[0].parts if isinstance(parts[0], Pipeline) else parts)
    )


def _local_names(body: Node) -> set[str]:
    names: set[str] = set()
    for command in commands(body):
        if command.words and outline(command.words[0]) in ("local", "declare", "typeset"):
            names.update(dict(command.assignments), map(outline, command.words[1:]))
    return names
