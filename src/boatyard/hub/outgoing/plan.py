"""What a push must change on the Hub, found by comparing files: it keeps no state of its own."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from boatyard.hub import limits
from boatyard.hub.archives import is_shared
from boatyard.hub.errors import some_of
from boatyard.hub.index import ARCHIVES, Record
from boatyard.hub.outgoing.folders import UnfitError, folder_files, folder_record
from boatyard.hub.outgoing.local import Outgoing, refuse_clashes, too_many
from boatyard.hub.outgoing.remote import Remote
from boatyard.hub.trees import Entry
from boatyard.task.errors import BoatyardError

type Layout = Literal["auto", "folders", "archives"]

# Kept free for the listings, the index's parts and archives.
_SPARE_FILES = 500


@dataclass(frozen=True)
class Upload:
    """`files` are those to send, for a folder. `deleted` are whole paths on the Hub."""

    task: Outgoing
    record: Record
    files: Mapping[str, Entry] = field(default_factory=dict)
    deleted: tuple[str, ...] = ()


@dataclass
class Plan:
    """`records` is the dataset as it will be, less `strangers`. `archives` is by path."""

    records: dict[str, Record]
    strangers: dict[str, Record] = field(default_factory=dict)
    folders: list[Upload] = field(default_factory=list)
    archives: dict[str, list[Upload]] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    removed: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def plan_push(tasks: Sequence[Outgoing], remote: Remote, layout: Layout, *, prune: bool) -> Plan:
    plan = Plan(dict(remote.index.tasks))
    own = {task.record.name: task.record for task in tasks}
    taken = {record.folder for record in own.values()}
    plan.strangers = {k: v for k, v in remote.strangers().items() if v.folder not in taken}
    if prune:
        plan.removed = [r for r in (plan.records | plan.strangers).values() if r.name not in own]
        plan.records, plan.strangers = {k: v for k, v in plan.records.items() if k in own}, {}
    refuse_clashes(every := plan.strangers | plan.records | own)
    if len(every) > limits.TASKS_A_DATASET:
        raise too_many(len(every))
    changed = [task for task in tasks if not _settle(task, remote, plan)]
    if changed:
        _place(changed, remote, plan, layout)
    return plan


def _settle(task: Outgoing, remote: Remote, plan: Plan) -> bool:
    """Whether it is there already. If not, it is counted as added or as replaced."""
    name = task.record.name
    old, there = plan.records.get(name), remote.folders.get(task.record.folder, {})
    is_same = old is None or old.checksum == task.record.checksum
    if old and old.archive and is_same:
        plan.records[name] = _with_tallies(
            task.record.model_copy(update={"archive": old.archive}), old
        )
        return True
    files = _files_or_none(task) if there else {}
    is_part = all(p in files and b.is_entry(files[p], task.tree.root) for p, b in there.items())
    if is_same and is_part and there and len(there) == len(files):
        plan.records[name] = _with_tallies(folder_record(task), old)
        return True
    # A task too large for one commit gets its task.toml last.
    is_new = is_same and is_part and (old is not None or "task.toml" not in there)
    (plan.added if is_new else plan.replaced).append(name)
    return False


def _files_or_none(task: Outgoing) -> Mapping[str, Entry]:
    try:
        return folder_files(task.tree)
    except UnfitError:
        return {}


def _with_tallies(record: Record, old: Record | None) -> Record:
    """Pass rates that were published for the same task stay."""
    if not old or old.digest != record.digest:
        return record
    tallies = {(tally.run, tally.task): tally for tally in (*old.tallies, *record.tallies)}
    return record.model_copy(update={"tallies": tuple(tallies.values())})


def _place(tasks: Sequence[Outgoing], remote: Remote, plan: Plan, layout: Layout) -> None:
    if layout != "archives":
        reasons = _place_folders(tasks, remote, plan)
        if reasons and layout == "folders":
            raise BoatyardError(" ".join(reasons), "Leave out --layout, or push fewer tasks.")
        plan.notes += reasons
    placed = {upload.record.name for upload in plan.folders}
    for group in _groups([task for task in tasks if task.record.name not in placed], remote):
        names = "".join(f"{task.record.name}\0{task.record.checksum}" for task in group)
        path = f"{ARCHIVES}/{hashlib.sha256(names.encode()).hexdigest()[:16]}.tar.gz"
        plan.archives[path] = [_in_archive(task, path, remote) for task in group]
    for upload in (*plan.folders, *(u for group in plan.archives.values() for u in group)):
        plan.records[upload.record.name] = upload.record


def _place_folders(tasks: Sequence[Outgoing], remote: Remote, plan: Plan) -> list[str]:
    """Returns why any are left over.

    Tasks in archives count as if they were folders, so that a push which resumes chooses as it did.
    """
    every = plan.records | {task.record.name: task.record for task in tasks}
    pruned = {record.folder for record in plan.removed}
    staying = remote.folders.keys() - pruned
    coming = [record for record in every.values() if record.folder not in staying]
    used = len(remote.files) - sum(len(remote.folders.get(folder, ())) for folder in pruned)
    files, folders = used + sum(record.files for record in coming), len(staying) + len(coming)
    room = limits.FILES_A_REPO - _SPARE_FILES
    crowded = (
        f"As folders, the dataset would have {folders:,} tasks and {{:,}} files. The Hub takes "
        f"{limits.ENTRIES_A_FOLDER:,} entries a folder, and asks for under "
        f"{limits.FILES_A_REPO:,} files."
    )
    reasons, unfit = [], {}
    if coming and (files > room or folders > limits.ENTRIES_A_FOLDER):
        reasons.append(crowded.format(files))
        # One that is a folder stays one, since others may be running it.
        tasks = [task for task in tasks if task.record.folder in staying]
    for task in tasks:
        try:
            plan.folders.append(_as_folder(task, remote))
        except UnfitError as error:
            unfit[task.record.name] = str(error)
    # Links become copies, and a replaced task may have grown.
    for upload in plan.folders:
        there = remote.folders.get(upload.record.folder, {})
        used += len(upload.files.keys() - there.keys()) - len(upload.deleted)
    if used > room and plan.folders:
        reasons, plan.folders = reasons or [crowded.format(used)], []
    if unfit:
        first = min(unfit)
        reasons.append(f"No folder can hold {some_of(unfit)}. In {first}, {unfit[first]}.")
    return reasons


def _as_folder(task: Outgoing, remote: Remote) -> Upload:
    files, record = folder_files(task.tree), folder_record(task)
    there = remote.folders.get(record.folder, {})
    sent = {
        path: entry
        for path, entry in files.items()
        if path not in there or not there[path].is_entry(entry, task.tree.root)
    }
    deleted = tuple(f"{record.folder}/{path}" for path in there if path not in files)
    return Upload(task, _with_tallies(record, remote.index.tasks.get(record.name)), sent, deleted)


def _in_archive(task: Outgoing, archive: str, remote: Remote) -> Upload:
    record = task.record.model_copy(update={"archive": archive})
    deleted = (f"{record.folder}/",) if record.folder in remote.folders else ()
    return Upload(task, _with_tallies(record, remote.index.tasks.get(record.name)), {}, deleted)


def _groups(tasks: Sequence[Outgoing], remote: Remote) -> Iterator[list[Outgoing]]:
    """The first task's size is not counted, so tasks that share a huge file stay together."""
    group: list[Outgoing] = []
    held: set[tuple[str, int]] = set()
    size = entries = deletions = 0
    for task in tasks:
        files = task.tree.files
        size += sum(entry.size for entry in files if (entry.content, entry.mode) not in held)
        entries += task.record.files
        deletions += task.record.folder in remote.folders
        if group and (
            len(group) == limits.TASKS_AN_ARCHIVE
            or size > limits.BYTES_AN_ARCHIVE
            or entries > limits.ENTRIES_A_TASK
            or deletions > limits.COMMIT_SIZES[0] - 3
        ):
            yield group
            group, held = [], set()
        if not group:
            size = entries = deletions = 0
        group.append(task)
        held |= {(entry.content, entry.mode) for entry in files if is_shared(entry)}
    if group:
        yield group
