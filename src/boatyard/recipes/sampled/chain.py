"""The task and its truth, the initial-state tests, the final tests, and then the environment.

Each is written in a conversation of its own, so the environment is held to tests that its builder
did not write, and cannot edit.
"""

import contextlib
import dataclasses
import functools
import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from pathlib import Path

from boatyard.author import Tab, render
from boatyard.recipes.contract import Candidate, Context, Drop, Listed, Proposal, Settings, Work
from boatyard.recipes.parts.built_draft import open_draft
from boatyard.recipes.parts.terminal.assembly import slug
from boatyard.recipes.parts.terminal.submission import Submission
from boatyard.recipes.parts.terminal.workshop import TERMINAL_FLAGS, Workshop
from boatyard.recipes.parts.terminal.writing import Commission, write_task
from boatyard.recipes.parts.unsound import Unsound
from boatyard.recipes.sampled.draws import Draw, Sampler
from boatyard.recipes.sampled.inspection import require_initial_state, require_program
from boatyard.recipes.sampled.records import FORM, Design, FinalTests, InitialTests
from boatyard.recipes.sampled.taxonomy import BUILT_IN
from boatyard.task.draft import Draft, Provenance

_PROMPTS = Path(__file__).with_name("prompts")
_OBJECTION = "tests/objection.md"
_MOST_OBJECTIONS = 2
_LONGEST_OBJECTION = 4000


class Sampled(ABC):
    source = "taxonomy file"
    default_source = BUILT_IN
    needs_model = True
    default_profile = "hardened"
    flags = TERMINAL_FLAGS

    @abstractmethod
    def sampler(self, source: str, settings: Settings) -> Sampler: ...

    def preview(self, source: str, settings: Settings) -> list[Listed]:
        return self.sampler(source, settings).listing()

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        yield await _work(context, self.sampler(context.source, context.settings))


async def _work(context: Context, sampler: Sampler) -> Work:
    workshop = Workshop.of(context)
    source = f"taxonomy:{Path(sampler.source).name}"

    def candidate(number: int) -> Candidate:
        draw = sampler.nth(context.seed, number)
        key = f"draw-{number + 1}-{draw.digest[-12:]}"
        origin = Provenance(
            recipe=sampler.recipe,
            source=source,
            revision=draw.digest,
            licence=sampler.licence,
            seed=context.seed,
            language="",
            transfer="files",
            tags=(draw.kind,),
            details={"kind": draw.kind, "axes": {**draw.axes}},
        )
        return Candidate(key, functools.partial(_attempt, workshop, draw, origin, key))

    candidates, notes = map(candidate, range(sampler.count)), await workshop.prepare()
    # Verdicts are then matched by key, so that a resume may be given an edited taxonomy.
    return Work(source, candidates, sampler.count, notes=notes, is_outdated=lambda _: False)


async def _attempt(workshop: Workshop, draw: Draw, origin: Provenance, key: str) -> Proposal | Drop:
    tab, rules = workshop.caller.tab(key), workshop.rules(FORM)
    prompt = render(_PROMPTS / "design.md.j2", wish=draw.wish, rules=rules)
    design = await tab.ask(prompt, Design, check=Design.problem)
    initial = await _initial_tests(tab, design)
    prompt = render(_PROMPTS / "final.md.j2", design=design, initial=initial, rules=rules)
    final = await tab.ask(prompt, FinalTests, check=FinalTests.problem)
    values = {"design": design, "initial": initial, "final": final, "draw": draw}
    details = {**origin.details, "model": workshop.caller.model.name}
    with tempfile.TemporaryDirectory(dir=workshop.context.scratch) as start:
        _lay_out(Path(start), design, final, draw)
        commission = Commission(
            render(_PROMPTS / "build.md.j2", rules=rules, objection=_OBJECTION, **values),
            FORM,
            slug(draw.kind),
            origin.model_copy(update={"details": details}),
            draw.axes,
            start=Path(start),
            vet=_Inspector(workshop, tab, draw, design, initial, final).vet,
        )
        return await write_task(workshop, commission, tab)


async def _initial_tests(tab: Tab, design: Design, earlier: str = "", objection: str = "") -> str:
    prompt = render(_PROMPTS / "initial.md.j2", design=design, earlier=earlier, objection=objection)
    return (await tab.ask(prompt, InitialTests, check=InitialTests.problem)).code


def _lay_out(folder: Path, design: Design, final: FinalTests, draw: Draw) -> None:
    spec = {
        "description": design.description,
        "language": draw.language or design.language,
        "outputs": design.outputs,
    }
    (folder / "tests").mkdir()
    files = {"instruction.md": design.instruction, "task.json": json.dumps(spec), **final.files}
    for name, text in files.items():
        (folder / name).write_bytes(_file(text))


def _file(text: str) -> bytes:
    return f"{text.strip()}\n".encode()


@dataclasses.dataclass
class _Inspector:
    workshop: Workshop
    tab: Tab
    draw: Draw
    design: Design
    initial: str
    final: FinalTests
    heard: set[bytes] = dataclasses.field(default_factory=set)

    async def vet(self, submission: Submission, draft: Draft) -> Draft:
        if lost := sorted({*self.final.metrics} - {*submission.metrics}):
            raise Unsound(f"These metrics may be mended, but not removed: {', '.join(lost)}.")
        if objection := submission.files.get(_OBJECTION):
            await self._hear(objection)
        files = {
            **{name: content for name, content in draft.files.items() if name != _OBJECTION},
            "design/truth.md": _file(self.design.truth),
            "design/test_initial_state.py": _file(self.initial),
        }
        draft = dataclasses.replace(draft, files=files)
        async with open_draft(self.workshop.context, draft) as (sandbox, task):
            await require_initial_state(sandbox, task)
        if program := self.draw.program:
            async with open_draft(self.workshop.context, draft) as (sandbox, task):
                await require_program(sandbox, task, program.command)
        return draft

    async def _hear(self, objection: bytes) -> None:
        """A test can be wrong too. Its own writer decides, from the truth."""
        if objection not in self.heard and len(self.heard) < _MOST_OBJECTIONS:
            self.heard.add(objection)
            said = objection.decode(errors="replace")[:_LONGEST_OBJECTION]
            self.initial = await _initial_tests(self.tab, self.design, self.initial, said)
