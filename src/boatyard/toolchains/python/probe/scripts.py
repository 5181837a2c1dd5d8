"""A script made of statements: its text, and ways to make it shorter."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .definitions import names_read

_MAX_TRIES = 80


@dataclass(frozen=True)
class Script:
    """`shown` is the part that prints, which is never cut."""

    imports: Sequence[ast.stmt]
    steps: Sequence[ast.stmt]
    shown: Sequence[ast.stmt]

    def text(self) -> str:
        body = [*self.steps, *self.shown]
        used = set(names_read(body))
        plain: set[str] = set()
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
        for statement in body:
            gap = "\n" * isinstance(statement, (ast.FunctionDef, ast.ClassDef))
            parts.append(f"\n{gap}{ast.unparse(ast.fix_missing_locations(statement))}{gap}")
        return "".join(parts).replace("\n\n\n", "\n\n").strip() + "\n"

    def without_unused(self) -> Script:
        """Drops plain definitions that nothing names. This needs no run."""
        used = set(names_read([*self.steps, *self.shown]))
        kept = [
            step
            for step in self.steps
            if not isinstance(step, (ast.FunctionDef, ast.ClassDef))
            or step.decorator_list
            or step.name in used
        ]
        return self if len(kept) == len(self.steps) else replace(self, steps=kept).without_unused()


def shorten(script: Script, still_shows: Callable[[Script], bool]) -> Script:
    """Takes out each step, then each member of a class, that makes no difference."""
    tries = iter(range(_MAX_TRIES))

    def attempt(steps: Sequence[ast.stmt]) -> bool:
        nonlocal script
        shorter = replace(script, steps=steps).without_unused()
        if next(tries, None) is None or not still_shows(shorter):
            return False
        script = shorter
        return True

    for step in reversed(script.steps):
        if step in script.steps and not _needed_by_name(step, script):
            attempt([other for other in script.steps if other is not step])
    for owner in reversed([step for step in script.steps if isinstance(step, ast.ClassDef)]):
        for member in reversed(owner.body):
            smaller = copy.copy(owner)
            smaller.body = [other for other in owner.body if other is not member] or [ast.Pass()]
            if owner in script.steps and attempt(
                [smaller if step is owner else step for step in script.steps]
            ):
                owner = smaller
    return script


def _needed_by_name(step: ast.stmt, script: Script) -> bool:
    """Whether it alone binds a name that is read. Cutting it would leave a script that lies."""
    others = [other for other in (*script.steps, *script.shown) if other is not step]
    bound_elsewhere = {name for other in others for name in _bound(other)}
    return not (_bound(step) - bound_elsewhere).isdisjoint(names_read(others))


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    nodes = ast.walk(statement)
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
