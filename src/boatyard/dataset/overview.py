"""What each task in a folder is and which label holds for it, and the totals. Runs nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from boatyard.dataset.walk import find_tasks, root_of
from boatyard.dataset.workers import can_fork, in_forks, worker_count
from boatyard.task.config import read_config
from boatyard.task.errors import BoatyardError
from boatyard.task.finding import Finding
from boatyard.task.label import Check, Label, Status, current_label, repo2rlenv_label
from boatyard.task.reasons import Reason
from boatyard.task.usage import Usage

WORST_FIRST = (Status.NEEDS_REPAIR, Status.BLOCKED, Status.UNVERIFIED, Status.VERIFIED)
BATCH = 64
LICENCE_KEYS = ("boatyard.licence", "license", "licence", "repo2env.content_license")
_VOID_LABELS: dict[tuple[str, ...], str] = {
    (Reason.STALE_LABEL,): "The task has changed since it was checked.",
    (Reason.EDITED_LABEL,): "The label is not as a check wrote it.",
}


@dataclass(frozen=True)
class TaskRow:
    """`name` is the path below the folder that was read, and `label` the one that holds now.

    A `broken` task could not be read: it is `unverified`, with one finding that says why.
    """

    path: Path
    name: str
    label: Label
    broken: bool = False
    repo2rlenv: Label | None = None
    description: str = ""
    recipe: str = ""
    source: str = ""
    revision: str = ""
    licence: str = ""
    kind: str = ""
    tags: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Its own faults, without the weakness that every shared verifier has."""
        return tuple(f for f in self.label.findings if f.code != Reason.SHARED_VERIFIER)

    @property
    def warnings(self) -> tuple[str, ...]:
        codes = (str(f.code) for f in self.findings if f.code not in self.label.reason_codes)
        return tuple(dict.fromkeys(codes))

    @property
    def shared_cheats(self) -> tuple[str, ...]:
        return self.label.evidence.shared_cheats

    @property
    def model_facts(self) -> dict[str, str]:
        """What a model did for the task, and at what cost."""
        evidence, facts = self.label.evidence, {}
        if review := evidence.review:
            facts["Reviewed by"] = f"{review.model}: {review.spend}"
        if repair := evidence.repair:
            facts["Repaired by"] = f"{repair.model}: {repair.spend}, reviews included"
            facts |= {"Repair": str(repair), "Original": f"../{repair.kept_in}"}
        return facts


@dataclass(frozen=True)
class Totals:
    """Each counts tasks, but `checks`, which counts checks by kind and result."""

    statuses: Counter[str]
    profiles: Counter[str]
    reason_codes: Counter[str]
    warnings: Counter[str]
    repo2rlenv: Counter[str]
    checks: Counter[tuple[str, str]]
    shared_cheats: Counter[str]
    shared_verifiers: int
    repaired: int
    spend: Usage

    @classmethod
    def of(cls, rows: Sequence[TaskRow]) -> "Totals":
        shared = [row.shared_cheats for row in rows]
        evidence = [row.label.evidence for row in rows]
        return cls(
            Counter(str(row.label.status) for row in rows),
            Counter(row.label.profile for row in rows if row.label.profile),
            Counter(str(code) for row in rows for code in set(row.label.reason_codes)),
            Counter(code for row in rows for code in row.warnings),
            Counter(str(row.repo2rlenv.status) for row in rows if row.repo2rlenv),
            Counter((c.kind, c.result) for row in rows for c in row.label.evidence.checks),
            Counter(name for names in shared for name in names),
            sum(map(bool, shared)),
            sum(bool(each.repair) for each in evidence),
            sum((each.spend for each in evidence if each.review or each.repair), Usage()),
        )

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{key: value + vars(other)[key] for key, value in vars(self).items()})


def read_tasks(path: str | os.PathLike[str]) -> list[TaskRow]:
    """Every task at or below `path`, in order of path. A broken one never stops the rest."""
    batches = in_batches(partial(_read_batch, root_of(path)), find_tasks(path))
    return [row for batch in batches for row in batch]


def read_task(root: Path, task: Path) -> TaskRow:
    name = task.resolve().name if task == root else task.relative_to(root).as_posix()

    def broken(code: Reason, message: str, fix: str, place: str = "task.toml") -> TaskRow:
        message = message.encode(errors="backslashreplace").decode()
        finding = Finding(code=code, place=place, message=message, fix=fix)
        return TaskRow(task, name, Label(reason_codes=(code,), findings=(finding,)), broken=True)

    try:
        if (task / "task.toml").is_symlink() and leaves(task, task / "task.toml"):
            message = "It is a link that leads out of the task."
            return broken(Reason.LINK_ESCAPES, message, "Replace the link with the file itself.")
        if not (task / "task.toml").exists():
            return broken(Reason.MISSING_FILE, "There is no task.toml.", "Restore it, or add one.")
        config = read_config(task)
        label = current_label(task, config)
    except BoatyardError as error:
        # The row names the task, and a page that is passed on should hold no path of this machine.
        cause = error.cause.replace(f"{task} ", "It ", 1).replace(f"{task}/", "")
        return broken(Reason.INVALID_CONFIG, cause, error.next_step)
    except OSError as error:
        place = os.path.relpath(error.filename or task, task)
        place = place.encode(errors="backslashreplace").decode()
        return broken(Reason.UNREADABLE_FILE, f"{error.strerror}.", "Check its permissions.", place)
    except RecursionError:
        return broken(Reason.INVALID_CONFIG, "Its tables nest too deeply.", "Flatten them.")
    return _described(task, name, _explained(label), config)


def leaves(task: Path, path: Path) -> bool:
    """Whether links or `..` lead `path` out of the task."""
    return not os.path.realpath(path).startswith(os.path.realpath(task).rstrip("/") + "/")


def in_batches[T](read: Callable[[Sequence[Path]], T], tasks: Sequence[Path]) -> Iterable[T]:
    """In order. Telling a stale label means hashing the task, so a large folder gets every core."""
    batches = [tasks[start : start + BATCH] for start in range(0, len(tasks), BATCH)]
    if len(batches) < 4 or not can_fork():
        return map(read, batches)
    done = in_forks(read, batches, min(worker_count(None), len(batches)))
    if len(done) < len(batches):
        raise BoatyardError(
            "A process that was reading the tasks was killed.",
            "Free some memory, or name a part of the folder.",
        )
    return done


def _read_batch(root: Path, tasks: Sequence[Path]) -> list[TaskRow]:
    """Most checks recur in every label. Sharing them saves most of a large folder's memory."""
    known: dict[object, Check] = {}

    def shared(check: Check) -> Check:
        key = (check.kind, check.name, check.step, check.result, check.note, *check.rewards.items())
        return known.setdefault(key, check)

    def slimmed(row: TaskRow) -> TaskRow:
        checks = tuple(map(shared, row.label.evidence.checks))
        evidence = row.label.evidence.model_copy(update={"checks": checks})
        return replace(row, label=row.label.model_copy(update={"evidence": evidence}))

    return [slimmed(read_task(root, task)) for task in tasks]


def _explained(label: Label) -> Label:
    if label.findings or not (message := _VOID_LABELS.get(label.reason_codes)):
        return label
    fix = "Check it again with `boatyard quality run`."
    finding = Finding(code=label.reason_codes[0], place="task.toml", message=message, fix=fix)
    return label.model_copy(update={"findings": (finding,)})


def _described(task: Path, name: str, label: Label, config: dict[str, Any]) -> TaskRow:
    def every(*keys: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for key in keys for text in texts_at(config, key)))

    def first(*keys: str) -> str:
        return next(iter(every(*keys)), "")

    ours, theirs = "metadata.boatyard", "metadata.repo2env"
    return TaskRow(
        task,
        name,
        label,
        repo2rlenv=repo2rlenv_label(config),
        description=first("task.description"),
        recipe=first(f"{ours}.recipe", f"{theirs}.pipeline"),
        source=first(f"{ours}.source", f"{theirs}.repo"),
        revision=first(f"{ours}.revision", f"{theirs}.ref"),
        licence=first(*(f"metadata.{key}" for key in LICENCE_KEYS)),
        kind=first(f"{ours}.details.kind", f"{ours}.recipe", "metadata.category"),
        tags=every(f"{ours}.tags", "metadata.difficulty", "metadata.tags", "task.keywords"),
        functions=every(f"{ours}.details.edits.function"),
        steps=every("steps.name"),
    )


def texts_at(config: dict[str, Any], dotted_key: str) -> list[str]:
    """The strings at a key, through any arrays. Metadata is free-form, so no shape is an error."""
    values: list[Any] = [config]
    for key in dotted_key.split("."):
        found = [value[key] for value in values if isinstance(value, dict) and key in value]
        values = [item for value in found for item in (value if type(value) is list else [value])]
    return [value for value in values if isinstance(value, str) and value]
