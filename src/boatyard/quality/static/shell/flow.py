"""Control flow: carries a set of states through each shape of statement."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from boatyard.quality.static.shell import nodes
from boatyard.quality.static.shell.nodes import UNKNOWN, Node, UnsureError
from boatyard.quality.static.shell.state import Context, State

MAX_STEPS = 20_000
MAX_DEPTH = 12


class Flow(ABC):
    def __init__(self) -> None:
        self.functions: dict[str, Node] = {}
        self._steps = 0

    @abstractmethod
    def command(self, node: nodes.Command, state: State, at: Context) -> Iterable[State]: ...

    @abstractmethod
    def printed(self, node: nodes.Command, state: State, at: Context) -> str: ...

    @abstractmethod
    def trap(self, action: str, state: State, at: Context) -> Iterable[State]: ...

    def run(self, node: Node, states: Iterable[State], at: Context) -> set[State]:
        after: set[State] = set()
        going: set[State] = set()
        for state in states:
            (after if state.leaving else going).add(state)
        self._steps += len(going)
        if self._steps > MAX_STEPS or at.depth > MAX_DEPTH:
            raise UnsureError
        return after | self._step(node, going, at) if going else after

    def apart(self, node: Node, state: State, at: Context) -> set[State]:
        """Runs it in a subshell."""
        inner = state._replace(shell=state.shell._replace(on_exit="", on_error=""))
        return {
            end._replace(shell=state.shell, leaving="", left_at="", by_errexit=False)
            for end in self.finish(self.run(node, [inner], at), at)
        }

    def finish(self, states: Iterable[State], at: Context) -> set[State]:
        """Runs the exit trap."""
        ends = set()
        for state in states:
            if not state.shell.on_exit:
                ends.add(state)
                continue
            begun = state._replace(leaving="", shell=state.shell._replace(on_exit=""))
            for end in self.trap(state.shell.on_exit, begun, at._replace(guarded=False)):
                ends.add(end if end.leaving else end._replace(status=state.status))
        return ends

    def _step(self, node: Node, states: set[State], at: Context) -> set[State]:
        match node:
            case nodes.Command():
                ends = {end for state in states for end in self.command(node, state, at)}
                return self._stop_on_error(ends, node.place, at)
            case nodes.Block():
                last = len(node.statements) - 1
                for index, statement in enumerate(node.statements):
                    watched = index in node.watched or (index == last and at.watched)
                    inner = at if watched == at.watched else at._replace(watched=watched)
                    states = self.run(statement, states, inner)
                    # A mishap that left no trace need not be followed further.
                    states -= {s for s in states if s.mishap and s._replace(mishap=False) in states}
                return states
            case nodes.Chain():
                left = self.run(node.left, states, at._replace(guarded=True))
                onward = {state for state in left if (state.status == "0") == node.on_success}
                return (left - onward) | self.run(node.right, onward, at)
            case nodes.If():
                tried = self.run(node.condition, states, at._replace(guarded=True))
                true = {state for state in tried if state.status == "0" or state.leaving}
                if node.otherwise:
                    false = self.run(node.otherwise, tried - true, at)
                else:
                    false = {state.ending("0", "if") for state in tried - true}
                return self.run(node.then, true, at) | false
            case nodes.Pipeline():
                inner = at._replace(guarded=True) if node.negated else at
                ends = {end for state in states for end in self._pipeline(node, state, inner)}
                return self._stop_on_error(ends, node.place, inner)
            case nodes.Subshell():
                ends = {end for state in states for end in self.apart(node.body, state, at)}
                if node.background:
                    return {end.ending("0") for end in ends}
                return self._stop_on_error(ends, node.place, at)
            case nodes.Redirected():
                opened = {
                    end.ending(state.status, state.status_of)
                    for state in states
                    for end in self.command(node.opening, state, at)
                }
                return self.run(node.body, opened, at)
            case nodes.Loop():
                return self._loop(node, states, at)
            case nodes.Function():
                if self.functions.setdefault(node.name, node.body) is not node.body:
                    raise UnsureError
                return {state.ending("0") for state in states}

    def _stop_on_error(self, states: set[State], place: str, at: Context) -> set[State]:
        if at.guarded:
            return states
        after = {state for state in states if state.status == "0" or state.leaving}
        for state in states - after:
            trapped: Iterable[State] = [state]
            if action := state.shell.on_error:
                begun = state._replace(shell=state.shell._replace(on_error=""))
                trapped = [
                    end._replace(status=state.status, shell=end.shell._replace(on_error=action))
                    for end in self.trap(action, begun, at)
                ]
            for end in trapped:
                stops = end.shell.errexit and not end.leaving
                after.add(
                    end._replace(leaving="exit", left_at=place, by_errexit=True) if stops else end
                )
        return after

    def _pipeline(self, node: nodes.Pipeline, start: State, at: Context) -> Iterable[State]:
        ways: set[tuple[State, tuple[str, ...]]] = {(start, ())}
        if len(node.parts) == 1:
            ways = {(end, (end.status,)) for end in self.run(node.parts[0], [start], at)}
        else:
            for part in node.parts:
                ways = {
                    (end, (*statuses, end.status))
                    for state, statuses in ways
                    for end in self.apart(part, state._replace(status=start.status), at)
                }
                text = self.printed(part, start, at) if isinstance(part, nodes.Command) else UNKNOWN
                at = at._replace(piped=text)
        for end, statuses in ways:
            if end.leaving:
                yield end
                continue
            status, status_of = statuses[-1], end.status_of
            if start.shell.pipefail and len(statuses) > 1:
                status, status_of = next((s for s in reversed(statuses) if s != "0"), "0"), ""
            if at.guarded and status_of and end.tested and not start.tested:
                end = end._replace(misread=(node.place, status_of))
            if node.negated:
                status = "1" if status == "0" else "0"
            yield end._replace(status=status, status_of=status_of, pipe_statuses=statuses)

    def _loop(self, node: nodes.Loop, states: set[State], at: Context) -> set[State]:
        free = node.condition is None and not node.certain
        after = {state.ending("0") for state in states} if free else set()
        if node.condition:
            states = {state.ending("0") for state in states}
        seen: set[State] = set()
        while states := states - seen:
            seen |= states
            if node.condition:
                entering = set()
                # A loop's status is that of its body, not of the condition that ends it.
                for before in states:
                    for state in self.run(node.condition, [before], at._replace(guarded=True)):
                        if state.status == "0" or state.leaving:
                            entering.add(state)
                        else:
                            after.add(state.ending(before.status))
                states = entering
            ends, states = self.run(node.body, states, at), set()
            for end in ends:
                if end.leaving in ("", "continue"):
                    states.add(end._replace(leaving=""))
                else:
                    after.add(end._replace(leaving="") if end.leaving == "break" else end)
            if not node.condition:
                after |= states
        return after
