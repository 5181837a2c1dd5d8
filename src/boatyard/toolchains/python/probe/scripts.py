"""A script made of statements: its text, and ways to make it shorter."""

from __future__ import annotations

import ast
import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from .definitions import FUNCTIONS, names_read

_MAX_TRIES = 150
_REMEMBERED = 2048


@dataclass(frozen=True)
class Script:
    """`shown` is the part that prints, which is never cut. One that `is_async` runs in a loop."""

    imports: Sequence[ast.stmt]
    steps: Sequence[ast.stmt]
    shown: Sequence[ast.stmt]
    is_async: bool = False

    def text(self) -> str:
        body = [*self.steps, *self.shown]
        used = _read(body)
        plain = {"import asyncio"} if self.is_async else set()
        named: dict[str, set[str]] = {}
        for statement in self.imports:
            assert isinstance(statement, (ast.Import, ast.ImportFrom))
            alias = statement.names[0]
            if (alias.asname or alias.name.partition(".")[0]) not in used:
                continue
            if isinstance(statement, ast.Import):
                plain.add(ast.unparse(statement))
            else:
                named.setdefault(statement.module or "", set()).add(ast.unparse(alias))
        lines = sorted(plain) + [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(named.items())
        ]
        parts = ["\n".join(lines), "\n"] if lines else []
        parts += map(_text, _in_a_loop(body, used) if self.is_async else body)
        return "".join(parts).replace("\n\n\n", "\n\n").strip() + "\n"

    def without_unused(self) -> Script:
        """Drops plain definitions that nothing names. This needs no run."""
        used = _read([*self.steps, *self.shown])
        kept = [
            step
            for step in self.steps
            if not isinstance(step, (*FUNCTIONS, ast.ClassDef))
            or step.decorator_list
            or step.name in used
        ]
        return self if len(kept) == len(self.steps) else replace(self, steps=kept).without_unused()


def shorten(script: Script, still_shows: Callable[[Script], bool]) -> Script:
    """Takes out the steps, then the members of classes, that make no difference."""
    tries = iter(range(_MAX_TRIES))

    def attempt(steps: Sequence[ast.stmt]) -> bool:
        nonlocal script
        shorter = replace(script, steps=steps).without_unused()
        if _unbinds(script, shorter) or next(tries, None) is None or not still_shows(shorter):
            return False
        script = shorter
        return True

    def without_steps(cut: Sequence[ast.stmt]) -> bool:
        kept = [step for step in script.steps if step not in cut]
        return len(kept) == len(script.steps) or attempt(kept)

    def without_members(cut: Sequence[ast.stmt]) -> bool:
        return attempt([_without(step, cut) for step in script.steps])

    _by_halves([step for step in script.steps if not _bound(step)], without_steps)
    for step in reversed([step for step in script.steps if _bound(step)]):
        without_steps([step])
    for owner in reversed([step for step in script.steps if isinstance(step, ast.ClassDef)]):
        if owner in script.steps:
            _by_halves(owner.body, without_members)
    if script.is_async and still_shows(plain := replace(script, is_async=False)):
        return plain
    return script


def _in_a_loop(body: list[ast.stmt], used: set[str]) -> list[ast.stmt]:
    name = "run_example" if "main" in used else "main"
    main, start = ast.parse(f"async def {name}(): pass\nasyncio.run({name}())").body
    assert isinstance(main, ast.AsyncFunctionDef)
    main.body = body
    return [main, start]


def _by_halves(parts: Sequence[ast.stmt], cut: Callable[[Sequence[ast.stmt]], bool]) -> None:
    """Most of a test has no bearing on one check, so large cuts are tried first."""
    if parts and not cut(parts) and len(parts) > 1:
        _by_halves(parts[len(parts) // 2 :], cut)
        _by_halves(parts[: len(parts) // 2], cut)


def _without(step: ast.stmt, members: Sequence[ast.stmt]) -> ast.stmt:
    if not isinstance(step, ast.ClassDef) or set(members).isdisjoint(step.body):
        return step
    smaller = copy.copy(step)
    smaller.body = [member for member in step.body if member not in members] or [ast.Pass()]
    return smaller


def _unbinds(script: Script, shorter: Script) -> bool:
    """Whether a name that is read has lost its only binding, which leaves a script that lies."""
    before, after = ({name for step in s.steps for name in _bound(step)} for s in (script, shorter))
    return not (before - after).isdisjoint(_read([*shorter.steps, *shorter.shown]))


def _read(statements: Iterable[ast.stmt]) -> set[str]:
    return {name for statement in statements for name in _read_by(statement)}


# A search asks these of the same few statements hundreds of times.
@functools.lru_cache(_REMEMBERED)
def _read_by(statement: ast.stmt) -> list[str]:
    return names_read([statement])


@functools.lru_cache(_REMEMBERED)
def _text(statement: ast.stmt) -> str:
    gap = "\n" * isinstance(statement, (*FUNCTIONS, ast.ClassDef))
    return f"\n{gap}{ast.unparse(ast.fix_missing_locations(statement))}{gap}"


@functools.lru_cache(_REMEMBERED)
def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    nodes = ast.walk(statement)
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
