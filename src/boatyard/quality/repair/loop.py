"""Revises a task until a revision passes every check from the start, or three have not."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from boatyard.author import Author, Caller, Feedback, Job, NoAnswer, open_author, render
from boatyard.quality.advice import plain
from boatyard.quality.examination import FAULTS, Examination
from boatyard.quality.examine import Examiner
from boatyard.quality.feedback import feedback
from boatyard.quality.guards import guard_of
from boatyard.quality.move import Guard
from boatyard.quality.repair import limits
from boatyard.quality.repair.audit import changed_files, objections
from boatyard.quality.repair.landing import kept_in
from boatyard.quality.review.dossier import fitted, texts_in
from boatyard.task.label import Label, Repair, Status, Submission
from boatyard.task.labelling import write_label
from boatyard.task.reasons import Reason
from boatyard.task.usage import Usage

MAX_REVISIONS = 3
_SKIPS = {"beyond_repair": "no change that leaves it the same task can make its reward true"}
# The author's sandbox has the network, so it gets no key and no file of the host's.
_NOT_FOR_A_MODEL = {Reason.SECRET, Reason.LINK_ESCAPES, Reason.UNREADABLE_FILE}
# A repair of these may rightly stop testing a part of the solution.
_UNFAIR = {
    Reason.UNFAIR_TESTS,
    Reason.UNSTATED_NAME,
    Reason.RIGHT_SOLUTION_FAILED,
    Reason.LEARNER_UNFAIR_FAILURE,
}


@dataclass(frozen=True)
class Revision:
    folder: Path
    label: Label

    @property
    def summary(self) -> str:
        return str(self.label.evidence.repair)


def can_be_repaired(label: Label) -> bool:
    """A fault is the machine's, unless a step of the task's own build ran and failed."""
    faults = [f for f in label.findings if f.severity == "error" and f.code in FAULTS]
    is_own = all(f.code == Reason.BUILD_FAILED and " exit " in f.message for f in faults)
    is_safe = _NOT_FOR_A_MODEL.isdisjoint(label.reason_codes)
    return bool(label.digest) and label.status != Status.VERIFIED and is_own and is_safe


@contextlib.asynccontextmanager
async def repaired(
    task: Path, label: Label, examiner: Examiner, caller: Caller, scratch: Path
) -> AsyncIterator[Revision | str]:
    """A verified revision, which lasts for the block, or why there is none. `task` is only read."""
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        start = await asyncio.to_thread(_unlabelled, task, Path(folder, task.resolve().name))
        # The label has the findings, but not the cheats that were played nor the logs.
        before = await examiner.rehearse(start)
        if before.label.reason_codes and not can_be_repaired(before.label):
            yield f"Run again, it gives {', '.join(before.label.reason_codes)}."
            return
        loop = _Loop(start, label, before, examiner, caller)
        size = sum(path.lstat().st_size for path in start.rglob("*")) >> 20
        job = Job(
            loop.brief(),
            loop.check,
            start=start,
            skips=_SKIPS,
            max_checks=3,
            max_turns=20,
            max_mib=size + Job.max_mib,
        )
        async with open_author(loop.tab, job) as author:
            yield await loop.run(author)


class _Loop:
    def __init__(
        self, original: Path, label: Label, before: Examination, examiner: Examiner, caller: Caller
    ) -> None:
        self._original, self._label, self._before = original, label, before
        self._examiner = examiner
        self._reviews = label.evidence.review.spend if label.evidence.review else Usage()
        self.tab = caller.tab(f"repair {original.name} {label.digest}")
        is_unfair = not _UNFAIR.isdisjoint(label.reason_codes)
        self._guards = [g for g in before.guards if not (is_unfair and g.kind == "ablation")]
        self._guards += map(guard_of, _submissions(label))

    def brief(self) -> str:
        found = feedback(Examination(self._label, self._before.logs))
        own = dict(texts_in(self._original))
        visible = (item for b in self._before.baselines for item in b.visible.items())
        built = [(path, e.text) for path, e in visible if b"\0" not in e.data]
        built = [(path, text) for path, text in built if text not in own.values()]
        shown = [("findings", found), *_scripts(self._label), *own.items(), *built]
        return render(Path(__file__).with_name("repair.md.j2"), dossier=fitted(shown))

    async def check(self, draft: Path) -> Feedback:
        """All that needs no model."""
        # The task keeps its own. A file or link by this name would lead git to the author's config.
        shutil.rmtree(draft / ".git", ignore_errors=True)
        (draft / ".git").unlink(missing_ok=True)
        before = self._before.baselines
        if broken := await asyncio.to_thread(list, limits.in_files(self._original, draft, before)):
            return Feedback(False, _refusal(broken))
        if not changed_files(self._original, draft):
            return Feedback(False, "Nothing has changed.")
        after = await self._examiner.rehearse(draft, self._guards_for(draft))
        if after.label.status != Status.VERIFIED:
            return Feedback(False, feedback(after))
        broken = list(limits.in_trials(before, after.baselines))
        return Feedback(not broken, _refusal(broken) if broken else "")

    async def run(self, author: Author) -> Revision | str:
        said, checks = None, 0
        for number in range(1, MAX_REVISIONS + 1):
            outcome = await author.work(said)
            if outcome.ending not in ("passed", "failed") or outcome.checks == checks:
                return plain(
                    f"The author stopped ({outcome.skip or outcome.ending}). {outcome.message}"
                )
            said, checks = outcome.message, outcome.checks
            if outcome.ending == "passed" and outcome.draft:
                try:
                    judged = await self._judge(outcome.draft)
                except NoAnswer as error:
                    return plain(error.cause)
                if isinstance(judged, Label):
                    return Revision(outcome.draft, self._recorded(judged, outcome.draft, number))
                said = judged
        return plain(f"No revision of {MAX_REVISIONS} passed. The last: {said}")

    async def _judge(self, draft: Path) -> Label | str:
        if objected := await objections(self.tab, self._original, draft, self._label):
            return _refusal(objected)
        after = await self._examiner.study(draft, self._guards_for(draft))
        if review := after.label.evidence.review:
            self._reviews += review.spend
        if after.label.status == Status.VERIFIED:
            return after.label
        self._guards += [guard_of(s) for s in _submissions(after.label) if s.must == "fail"]
        return f"{feedback(after)}\n\n{fitted(_scripts(after.label))}"

    def _guards_for(self, draft: Path) -> list[Guard]:
        """Once the task states what its tests need, work that lacked it is no longer right."""
        is_alike = limits.is_asked_alike(self._original, draft)
        return [guard for guard in self._guards if is_alike or guard.kind != "right"]

    def _recorded(self, label: Label, draft: Path, revisions: int) -> Label:
        repair = Repair(
            model=self.tab.caller.model.name,
            revisions=revisions,
            mended=self._label.reason_codes,
            changed=tuple(map(plain, changed_files(self._original, draft)))[:50],
            original=self._label.digest,
            kept_in=plain(kept_in(self._original, self._label.digest)),
            spend=self.tab.spent + self._reviews,
        )
        evidence = label.evidence.model_copy(update={"repair": repair})
        return label.model_copy(update={"evidence": evidence})


def _unlabelled(task: Path, copy: Path) -> Path:
    def top_git(folder: str, _: list[str]) -> list[str]:
        return [".git"] if Path(folder) == task else []

    shutil.copytree(task, copy, symlinks=True, ignore=top_git)
    with contextlib.suppress(TOMLKitError):
        write_label(copy, Label())
    return copy


def _submissions(label: Label) -> tuple[Submission, ...]:
    return label.evidence.review.submissions if label.evidence.review else ()


def _scripts(label: Label) -> list[tuple[str, str]]:
    return [
        (
            f"submission `{each.name}`, which must {each.must}: {each.claim[:200]}",
            "\n".join(each.scripts),
        )
        for each in _submissions(label)
    ]


def _refusal(problems: Sequence[str]) -> str:
    listed = "\n".join(f"- error {Reason.REPAIR_WEAKENED}: {problem}" for problem in problems)
    return f"This revision makes the task easier, or another task. Undo that.\n{listed}"
