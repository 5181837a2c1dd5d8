"""Has an agent make a task of one change: its environment, its tests and its instruction."""

import asyncio
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from boatyard.author import Job, Tab, render
from boatyard.recipes.contract import Drop, Proposal
from boatyard.recipes.history.eras import Anchor
from boatyard.recipes.history.making import Maker
from boatyard.recipes.history.mending import PROMPTS, read_install
from boatyard.recipes.history.recipe import Lead
from boatyard.recipes.history.selection import is_aside
from boatyard.recipes.history.split import Split, split
from boatyard.recipes.history.states import Missed
from boatyard.recipes.parts.supervision import Supervisor
from boatyard.recipes.parts.unsound import Unsound
from boatyard.sources.history.change import Change
from boatyard.task.draft import Draft
from boatyard.task.reasons import Reason

_SKIPS = {
    Reason.NOT_A_FIX: "it changes no behaviour that a test could see",
    Reason.NEEDS_NETWORK: "its behaviour shows only with a live service",
    Reason.NEEDS_HARDWARE: "it shows only on another operating system or device",
    Reason.NO_ENVIRONMENT: "the project cannot be installed as it then was",
}
_MODES = {False: "100644", True: "100755"}
_MOST_LISTED = 15


class Requirement(BaseModel, frozen=True, extra="forbid"):
    """Each of `tests` is a test's id, or its own name with no parameters."""

    requirement: str = Field(min_length=1)
    tests: tuple[str, ...] = Field(min_length=1)


_REQUIREMENTS = TypeAdapter(list[Requirement])


class Smith:
    def __init__(self, maker: Maker, lead: Lead, change: Change) -> None:
        self._maker, self._repo, self._lead, self._change = maker, maker.repo, lead, change
        self._supervisor = Supervisor(maker.context, self._assemble)

    async def write(self, tab: Tab) -> Proposal | Drop:
        with tempfile.TemporaryDirectory(dir=self._maker.context.scratch) as scratch:
            job = await asyncio.to_thread(self._job, Path(scratch))
            return await self._supervisor.run(tab, job)

    def _job(self, folder: Path) -> Job:
        repo, change, context = self._repo, self._change, self._maker.context
        self._before, self._after = repo.tree(change.base), repo.tree(change.head)
        project = repo.history.snapshot(change.base, folder / "project", self._before)
        (folder / "change.patch").write_bytes(repo.history.patch(self._before, self._after))
        (folder / "draft/change").mkdir(parents=True)
        self._editable = {
            path
            for path in change.paths
            if path in self._after
            and self._after[path].mode in _MODES.values()
            and not (repo.toolchain.role(path) == "other" and is_aside(path))
        }
        for path in self._editable:
            (file := folder / "draft/change" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(repo.data(self._after, path))
            file.chmod(int(self._after[path].mode[-3:], 8))
        brief = render(
            PROMPTS / "smith.md.j2",
            change=change,
            day=change.date.date(),
            language=repo.toolchain.language,
            hardened=context.profile != "controls",
        )
        return Job(
            brief,
            self._supervisor.check,
            inputs={"project": project.root, "change.patch": folder / "change.patch"},
            start=folder / "draft",
            skips={str(reason): meaning for reason, meaning in _SKIPS.items()},
            max_mib=context.settings.max_task_size_mib,
        )

    async def _assemble(self, folder: Path) -> Draft:
        maker, change = self._maker, self._change
        text, requirements, parts = await asyncio.to_thread(self._read, folder)
        if install := read_install(folder):
            proof = await maker.prove_in(
                parts, Anchor(change.head, change.date.date(), ""), install
            )
        else:
            proof = await maker.prove(parts, change, may_mend=False)
        if isinstance(proof, Missed):
            raise Unsound(f"{proof.reason}:\n{proof.evidence}", reason=proof.reason)
        graded = proof.caught.graded
        if gaps := [*_gaps(requirements, graded.fail_to_pass, graded.pass_to_pass)]:
            if proof.caught.complaints:
                gaps.append(f"With the change:\n{proof.caught.complaints}")
            raise Unsound(*gaps)

        draft = maker.draft(self._lead, change, proof, text)
        mapping = _REQUIREMENTS.dump_json(requirements, indent=1) + b"\n"
        return replace(draft, files={**draft.files, "tests/requirements.json": mapping})

    def _read(self, folder: Path) -> tuple[str, list[Requirement], Split]:
        paths = sorted(folder.rglob("*"))
        if links := [str(path.relative_to(folder)) for path in paths if path.is_symlink()]:
            raise Unsound(f"The draft may hold no link: {', '.join(links[:_MOST_LISTED])}.")
        try:
            text = (folder / "instruction.md").read_text(errors="replace").strip() + "\n"
            requirements = _REQUIREMENTS.validate_json((folder / "requirements.json").read_bytes())
        except OSError as error:
            raise Unsound(f"/draft/{Path(error.filename).name} is missing.") from None
        except ValidationError as error:
            raise Unsound(f"requirements.json: {error}") from None

        after = {p: blob for p, blob in self._after.items() if p not in self._editable}
        after |= {path: self._before[path] for path in self._editable if path in self._before}
        for file in paths:
            inner = file.relative_to(folder).parts
            if inner[0] == "change" and file.is_file() and not {".git", "__pycache__"} & {*inner}:
                mode = _MODES[bool(file.stat().st_mode & 0o100)]
                after["/".join(inner[1:])] = self._repo.history.store(file.read_bytes(), mode)
        parts = split(self._repo, self._before, self._repo.cleaned(after))
        if not parts.sources or not parts.tests or not parts.files:
            raise Unsound("/draft/change must change both source and a file of tests.")
        return text, requirements, parts


def _gaps(
    requirements: Collection[Requirement], fixed: Collection[str], kept: Collection[str]
) -> Iterator[str]:
    """Every requirement is tested, and no test demands what no requirement states."""
    names = {name for each in requirements for name in each.tests}
    for name in sorted(names):
        if not any(name in _names(test) for test in (*fixed, *kept)):
            yield f"No test named {name!r} passes with the change."
    unstated = [test for test in fixed if names.isdisjoint(_names(test))]
    for test in unstated[:_MOST_LISTED]:
        yield f"{test} fails before the change and passes after, but no requirement lists it."


def _names(test: str) -> set[str]:
    """Python's parameters and Go's subtests may be left off, as may files, classes and suites."""
    inner = test.partition("::")[2]
    bare = {inner, inner.partition("[")[0], inner.partition("/")[0]}
    last = {re.split(r"::| > ", name)[-1] for name in bare}
    return {test, test.partition("[")[0], *bare, *last} - {""}
