"""What a bug's task has in every language: its quotas, its provenance, and a model's wording."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from boatyard.author import Tab
from boatyard.recipes.contract import Proposal, Quota
from boatyard.recipes.swe_smith import natural_report
from boatyard.recipes.swe_smith.instruction import closing_of
from boatyard.recipes.swe_smith.judging import Bug
from boatyard.sources.repository import Repository
from boatyard.task.draft import Draft, Provenance
from boatyard.task.patch import FileChange
from boatyard.task.reasons import Reason
from boatyard.toolchains.python.mutations.finder import Place

MAX_PER_FUNCTION = 3
EASY = Quota("easy", Reason.EASY_QUOTA, share=0.15)
CRASH = Quota("crash", Reason.CRASH_QUOTA, share=0.25)


def function_quota(place: Place) -> Quota:
    return Quota(f"function:{place}", Reason.FUNCTION_FULL, most=MAX_PER_FUNCTION)


def propose(
    draft: Draft,
    bug: Bug,
    project: str,
    tab: Tab | None,
    secrets: Callable[[], Iterable[str]],
    quotas: Sequence[Quota] = (),
) -> Proposal:
    """With a `tab`, a model words the report. It must give away none of the `secrets`."""
    quotas = [*quotas, *_symptom_quotas(bug), *[EASY] * bug.easy, *[CRASH] * bug.crashes]
    if tab is None:
        return Proposal(draft, tuple(quotas))
    return Proposal(
        draft, tuple(quotas), finish=lambda: _reworded(draft, bug, project, tab, secrets())
    )


def provenance_of(
    bug: Bug, repository: Repository, seed: int, language: str, combination: str = ""
) -> Provenance:
    kind = str(combination or bug.mutations[0].kind)
    return Provenance(
        recipe="swe_smith",
        source=repository.source,
        revision=repository.revision,
        licence=repository.licence,
        seed=seed,
        language=language,
        transfer="patch",
        secret_place=True,
        tags=(kind, "easy") if bug.easy else (kind,),
        details={
            "kind": kind,
            "edits": [
                {"kind": str(m.kind), "file": m.place.path, "function": m.place.qualified_name}
                for m in bug.mutations
            ],
        },
    )


def fixed_lines(changes: Iterable[FileChange]) -> Iterator[str]:
    for change in changes:
        lost = set(change.before.splitlines()).difference(change.after.splitlines())
        yield from (line.decode().strip() for line in lost if b" " in line.strip())


async def _reworded(
    draft: Draft, bug: Bug, project: str, tab: Tab, secrets: Iterable[str]
) -> Draft:
    """A report that leaks is not sent back, as saying what it leaks would tell the model."""
    rng, writer = random.Random(f"{draft.provenance.seed}:{tab.key}:report"), "template"
    report = await natural_report.ask_for_report(tab, project, bug.examples, rng)
    places = [mutation.place for mutation in bug.mutations]
    if report and not natural_report.leaks(report, project, bug.examples, places, secrets):
        text = natural_report.assemble(report, bug.examples, closing_of(draft.instruction))
        draft, writer = replace(draft, instruction=text), "model"
    details = {**draft.provenance.details, "report": writer}
    return replace(draft, provenance=draft.provenance.model_copy(update={"details": details}))


def _symptom_quotas(bug: Bug) -> Sequence[Quota]:
    """Two tasks never show the same script with the same wrong result."""
    shown = (f"{example.script}{example.observed}".encode() for example in bug.examples)
    return [
        Quota(hashlib.sha256(text).hexdigest()[:24], Reason.DUPLICATE, most=1) for text in shown
    ]
