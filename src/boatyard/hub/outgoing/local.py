"""Reads the tasks that are to be published, and refuses those that cannot be."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from boatyard.dataset.manifest import STATE
from boatyard.dataset.overview import in_batches, read_task, texts_at
from boatyard.dataset.pass_rates import tallies_in
from boatyard.hub import limits
from boatyard.hub.errors import some_of
from boatyard.hub.index import Record
from boatyard.hub.trees import Tree, TreeReader, is_task_name, parents_of
from boatyard.task.config import digest_with, read_config
from boatyard.task.errors import BoatyardError
from boatyard.task.links import refuse_outward_links


@dataclass(frozen=True)
class Outgoing:
    """Its `record` does not yet say where it is kept."""

    tree: Tree
    record: Record


def named(root: Path, tasks: Sequence[Path]) -> dict[str, Path]:
    if len(tasks) > limits.TASKS_A_DATASET:
        raise too_many(len(tasks))
    names = {
        task.resolve().name if task == root else task.relative_to(root).as_posix(): task
        for task in tasks
    }
    if odd := [name for name in names if not is_task_name(name)]:
        raise BoatyardError(
            f"These folders' names cannot be published: {some_of(odd)}.",
            "Use up to 200 bytes of printable UTF-8, with no backslash and no dot first.",
        )
    return names


def too_many(count: int) -> BoatyardError:
    return BoatyardError(
        f"A dataset holds up to {limits.TASKS_A_DATASET:,} tasks, and this would have {count:,}.",
        "Push parts of it to several datasets.",
    )


def refuse_clashes(records: Mapping[str, Record]) -> None:
    """Two names that would share a folder, on the Hub or after a pull."""
    owners: dict[str, str] = {}
    clashes = set(parents_of(records) & records.keys())
    for name, record in records.items():
        if owners.setdefault(record.id, name) != name:
            clashes |= {name, owners[record.id]}
    if clashes:
        raise BoatyardError(
            f"These tasks would share a folder with another: {some_of(clashes)}.", "Rename them."
        )


def read_outgoing(tasks: Mapping[str, Path], report: Callable[[str], None]) -> list[Outgoing]:
    report(f"Reading {len(tasks):,} tasks")
    names = list(tasks)
    batches = in_batches(_read_batch, list(tasks.values()))
    read = (task for batch in batches for task in batch)
    return [_named(name, task) for name, task in zip(names, read, strict=True)]


def _named(name: str, task: Outgoing) -> Outgoing:
    known = tallies_in(task.tree.root.resolve().parent).get(task.record.digest, ())
    return Outgoing(task.tree, task.record.model_copy(update={"name": name, "tallies": (*known,)}))


def _read_batch(tasks: Sequence[Path]) -> list[Outgoing]:
    return list(map(partial(_read, TreeReader()), tasks))


def _read(reader: TreeReader, task: Path) -> Outgoing:
    tree = reader.read(task)
    _refuse_unfit(tree)
    row = read_task(task, task)
    if row.broken:
        problem = row.label.findings[0]
        raise BoatyardError(f"{task} cannot be published. {problem.message}", problem.fix)
    config, label = read_config(task), row.label
    passed = {check.kind for check in label.evidence.checks if check.result == "passed"}
    passed -= {c.kind for c in label.evidence.checks if c.result in ("failed", "fault", "shared")}
    record = Record(
        name="",
        checksum=tree.checksum,
        files=len(tree.entries),
        digest=label.digest or digest_with(task, config),
        status=label.status,
        profile=label.profile,
        reason_codes=label.reason_codes,
        passed=tuple(sorted(passed)),
        recipe=row.recipe,
        language=next(iter(texts_at(config, "metadata.boatyard.language")), ""),
        source=row.source,
        revision=row.revision,
        licence=row.licence,
        tags=row.tags,
        instruction=_instruction(task / "instruction.md"),
    )
    return Outgoing(tree, record)


def _refuse_unfit(tree: Tree) -> None:
    refuse_outward_links(tree.root, tree.links)
    if any(f"/{STATE}/" in f"/{entry.path}" for entry in tree.entries):
        raise BoatyardError(
            f"{tree.root} has a {STATE} folder in it, which may hold a model's replies.",
            "Move it out of the task.",
        )
    size = sum(entry.size for entry in tree.entries)
    if len(tree.entries) > limits.ENTRIES_A_TASK or size > limits.BYTES_A_TASK:
        raise BoatyardError(
            f"{tree.root} has over {limits.ENTRIES_A_TASK:,} files or "
            f"{limits.BYTES_A_TASK >> 30} GB.",
            "Put its data in an image.",
        )


def _instruction(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(limits.INSTRUCTION_CHARACTERS)
        return f"{text} [cut]" if file.read(1) else text
