"""Takes the bodies out of Python functions, and leaves their signatures and docstrings.

`mutations.bodies.find_bodies` finds the functions. The result is a `bug` for `PatchTasks.draft`.
"""

import ast
import difflib
import functools
import inspect
import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from boatyard.quality.seeing.answer import MIN_TELLING, stripped, telling
from boatyard.recipes.parts.built_project import editable_files
from boatyard.recipes.parts.fences import fenced
from boatyard.task.patch import FileChange
from boatyard.task.text import printable
from boatyard.toolchains.python.mutations import Kind, Mutation, apply, find_mutations
from boatyard.toolchains.python.mutations.bodies import Body, find_bodies
from boatyard.toolchains.python.mutations.finder import Place
from boatyard.toolchains.python.project import Project

_PLACEHOLDER = "raise NotImplementedError"
_MOST_DIFF_LINES = 12
_mutations = functools.lru_cache(16)(find_mutations)


@dataclass(frozen=True, eq=False)
class Traced:
    """A function, and for each of its statements the set of sound tests that ran it."""

    body: Body
    statements: Mapping[int, int]
    runs_at_import: bool

    @property
    def callers(self) -> int:
        return self.statements[min(self.statements)]

    def __str__(self) -> str:
        return str(self.body.place)


def traced_functions(project: Project) -> list[Traced]:
    """The project's functions and methods, in the order of its source."""
    survey, found = project.survey, []
    for path in editable_files(project):
        reached, at_import = survey.reached[path], survey.at_import.get(path, frozenset())
        for body in find_bodies(path, project.read(path)):
            if lines := {n: survey.reaching(path, [n]) for n in body.lines if n in reached}:
                found.append(Traced(body, lines, not at_import.isdisjoint(lines)))
    return found


def callers_of(functions: Iterable[Traced]) -> int:
    return functools.reduce(operator.or_, (function.callers for function in functions), 0)


def by_file(functions: Iterable[Traced]) -> dict[str, list[str]]:
    """Their names. A property's getter and setter have one."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for function in functions:
        files[function.body.place.path][function.body.place.qualified_name] = None
    return {path: list(names) for path, names in files.items()}


def stub_of(body: Body) -> Mutation:
    """The stub, for a probe to try."""
    start, end = map(body.source.line_start, (body.lines.start, body.lines.stop))
    text = body.indented(_PLACEHOLDER).encode()
    return Mutation(Kind.REMOVED_METHOD, body.place, start, end, text, body.lines.start)


def near_misses(body: Body) -> list[Mutation]:
    """Slips that whoever writes the body again might make."""
    found = _mutations(body.place.path, body.source.data)
    return [m for m in found if m.place.unit == body.place.unit and m.kind != Kind.REMOVED_METHOD]


def as_diff(body: Body, miss: Mutation) -> str:
    """The lines that a near miss changes, for a model to read."""
    before = body.source.data.decode().splitlines()
    after = apply(body.source.data, [miss]).decode().splitlines()
    lines = list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]
    return fenced("\n".join([f"# {body.place}", *lines[:_MOST_DIFF_LINES]]), "diff")


def quoted_line(text: str, bodies: Iterable[Body]) -> str | None:
    """A line of theirs that the text would give away."""
    lines = (line for body in bodies for line in telling(stripped(body.text)))
    return next((line for line in lines if len(line) >= MIN_TELLING and line in text), None)


def stubbed(
    bodies: Iterable[Body], docstrings: Mapping[Place, str] | None = None
) -> list[FileChange]:
    """One change for each file. A text in `docstrings` takes the place of its function's own."""
    files: dict[str, dict[Place, Body]] = defaultdict(dict)
    for body in bodies:
        files[body.place.path][body.place] = body
    changes = []
    for path, found in sorted(files.items()):
        before = after = next(iter(found.values())).source.data
        for body in sorted(found.values(), key=lambda body: -body.lines.start):
            for start, end, text in _edits(body, (docstrings or {}).get(body.place, "")):
                after = after[:start] + text + after[end:]
        changes.append(FileChange(path, before, after))
    return changes


def _edits(body: Body, docstring: str) -> list[tuple[int, int, bytes]]:
    """The last comes first, so that each leaves the others' offsets as they are."""
    source, first = body.source, body.function.body[0]
    newline = "\r\n" if source.lines[body.lines.start - 1].endswith(b"\r\n") else "\n"
    literal = _literal(docstring, body.indent).replace("\n", newline) if docstring.strip() else ""
    start, end = source.line_start(body.lines.start), source.line_start(_stop(body))
    stub = f"{body.indent}{_PLACEHOLDER}{newline}"
    if not literal:
        return [(start, end, stub.encode())]
    if ast.get_docstring(body.function) is None:
        return [(start, end, f"{body.indent}{literal}{newline}{stub}".encode())]
    return [(start, end, stub.encode()), (source.start(first), source.end(first), literal.encode())]


def _stop(body: Body) -> int:
    """Comments that trail inside the function are part of how it works, so they go too."""
    stop, inside = body.lines.stop, body.indent.encode()
    for number, line in enumerate(body.source.lines[stop - 1 :], stop):
        if line.startswith(inside) and line.lstrip().startswith(b"#"):
            stop = number + 1
        elif line.strip():
            break
    return stop


def _literal(text: str, indent: str) -> str:
    """Whatever the text holds, it stays one string."""
    escaped = inspect.cleandoc(text).strip().replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    first, *rest = (printable(line.rstrip()) for line in escaped.split("\n"))
    if not rest and not first.endswith('"'):
        return f'"""{first}"""'
    return "\n".join([f'"""{first}', *(line and indent + line for line in rest), f'{indent}"""'])
