"""What a model is asked for: cases for a function, and its specification."""

import ast
import contextlib
import random
import textwrap
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from boatyard.author import Tab, render
from boatyard.recipes.equivalence.drafting import transcript
from boatyard.recipes.equivalence.examining import Exam, coverage, missed, usable
from boatyard.recipes.equivalence.functions import Target
from boatyard.recipes.equivalence.slicing import Slicer
from boatyard.recipes.parts.fences import fenced
from boatyard.recipes.parts.stubs import as_diff, quoted_line
from boatyard.toolchains.python.cases import Case
from boatyard.toolchains.python.mutations import Mutation
from boatyard.toolchains.python.mutations.source import Source
from boatyard.toolchains.python.unparsing import unparse

_PROMPTS = Path(__file__).with_name("prompts")
_ASKED, _MAX_TAKEN, _MAX_QUOTED, _MAX_CHARACTERS = 30, 60, 20, 2000
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_FLAWS = {
    "failed": "It failed before its last line.",
    "opaque": "Its result cannot be compared. Call it, or take plain values from it.",
    "accident": "It ends in an error that the project does not raise on purpose.",
    "worldly": "It uses the clock, chance, files or the environment.",
    "unstable": "It gave different outcomes in two runs.",
    "costly": "It does too much work.",
    "": "It did not run the function, or its result is too long.",
}


class Tests(BaseModel):
    imports: str = Field(description="The import lines that the tests need")
    tests: list[str] = Field(min_length=1, description="Each a script that ends in an expression")


class Specification(BaseModel):
    text: str = Field(min_length=80, max_length=4000, description="Markdown, with no heading")


class Writer:
    """For one function. Each method may raise NoAnswer."""

    def __init__(self, target: Target, slicer: Slicer, tab: Tab) -> None:
        self._target, self._tab = target, tab
        files = slicer.slice(target.module, target.body)
        self._values = {
            "name": target.name,
            "module": target.module,
            "files": {path: fenced(text, "python") for path, text in files.items()},
        }

    async def scripts(self, tried: Sequence[Case], survivors: Sequence[Mutation] = ()) -> list[str]:
        """New ones. The model is told what came of those `tried`, and of what they miss."""
        good = usable(tried)
        bad = [case for case in tried if case not in good and case.script]
        prompt = render(
            _PROMPTS / "tests.md.j2",
            count=_ASKED,
            is_first=not tried,
            kept=transcript(_some(good)) if good else "",
            coverage=f"{coverage(self._target, good):.0%}",
            missed=missed(self._target, good),
            survivors=[as_diff(self._target.body, each) for each in survivors[:_MAX_QUOTED]],
            refused=[
                (fenced(case.script, "python"), f"{_FLAWS[case.flaw]} {case.note}".strip())
                for case in bad[-_MAX_QUOTED // 2 :]
            ],
            **self._values,
        )
        reply = await self._tab.ask(prompt, Tests, check=_unreadable)
        known = {case.script for case in tried}
        return [script for script in _scripts(reply) if script not in known]

    async def specification(self, exam: Exam) -> str:
        prompt = render(
            _PROMPTS / "specification.md.j2",
            shown=transcript(exam.shown),
            hidden=transcript(_some(exam.hidden)),
            **self._values,
        )
        return (await self._tab.ask(prompt, Specification, check=self._telling)).text.strip()

    def _telling(self, reply: Specification) -> str | None:
        if ">>>" in reply.text or "```" in reply.text:
            return "Give no example and no block of code. Examples are added to your text."
        copied = quoted_line(reply.text, [self._target.body])
        return copied and f"It quotes the body: `{copied}`. Say what comes out, not how."


def _some(cases: Sequence[Case]) -> list[Case]:
    short = [case for case in cases if len(case.script + case.text) <= _MAX_CHARACTERS // 2]
    return random.Random(0).sample(short, min(len(short), _MAX_QUOTED))


def _parsed(text: str) -> ast.Module:
    return Source(textwrap.dedent(text).strip().encode()).tree


def _unreadable(reply: Tests) -> str | None:
    try:
        _parsed(reply.imports)
    except _UNPARSABLE as error:
        return f"`imports` is not valid Python: {error}"
    return None if _scripts(reply) else "No test is valid Python that ends in an expression."


def _scripts(reply: Tests) -> list[str]:
    """Each takes only the imports that it uses, so that one bad import spoils few."""
    scripts: dict[str, None] = {}
    for test in reply.tests[:_MAX_TAKEN]:
        with contextlib.suppress(*_UNPARSABLE):
            tree = _parsed(test)
            if tree.body and isinstance(tree.body[-1], ast.Expr) and len(test) <= _MAX_CHARACTERS:
                used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
                scripts["\n".join([*_imports(reply.imports, used), unparse(tree)])] = None
    return list(scripts)


def _imports(text: str, used: set[str]) -> list[str]:
    lines = []
    for node in _parsed(text).body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                if (alias.asname or alias.name.partition(".")[0]) in {*used, "*"}:
                    node.names = [alias]
                    lines.append(ast.unparse(node))
    return lines
