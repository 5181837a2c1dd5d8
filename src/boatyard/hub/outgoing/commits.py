"""Cuts a plan into commits, after each of which the dataset holds only whole tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from boatyard.hub import limits
from boatyard.hub.index import Index, Record
from boatyard.hub.outgoing.folders import folder_files
from boatyard.hub.outgoing.plan import Plan, Upload
from boatyard.hub.outgoing.remote import Remote
from boatyard.hub.trees import Entry, Tree


@dataclass
class Commit:
    """`files` and `archive` are by path on the Hub. `landed` are the tasks that it makes whole."""

    files: dict[str, tuple[Tree, Entry]] = field(default_factory=dict)
    archive: str = ""
    deleted: list[str] = field(default_factory=list)
    landed: list[Upload] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    small_bytes: int = 0

    @property
    def size(self) -> int:
        """With its part of the index."""
        return len(self.files) + len(self.deleted) + bool(self.archive) + 1

    @property
    def part(self) -> Index:
        tasks = {upload.record.name: upload.record for upload in self.landed}
        return Index(tasks=tasks, removed=tuple(self.removed))

    def take(self, other: "Commit") -> None:
        self.files |= other.files
        self.deleted += other.deleted
        self.landed += other.landed
        self.removed += other.removed
        self.small_bytes += other.small_bytes


def cut(plan: Plan, remote: Remote, most: int) -> list[Commit]:
    """Commits as small as the Hub's limit on their rate allows, and of at most `most` files."""
    commits: list[Commit] = []
    for size in sorted({min(size, most) for size in limits.COMMIT_SIZES}):
        steps = [_removal(record, remote) for record in plan.removed]
        steps += (step for upload in plan.folders for step in _steps(upload, remote, size))
        commits = _joined(steps, size)
        if len(commits) <= limits.COMMITS_A_PUSH:
            break
    return commits + [
        Commit(archive=path, deleted=[d for upload in group for d in upload.deleted], landed=group)
        for path, group in plan.archives.items()
    ]


def _removal(record: Record, remote: Remote) -> Commit:
    deleted = [f"{record.folder}/"] if record.folder in remote.folders else []
    return Commit(deleted=deleted, removed=[record.name])


def _steps(upload: Upload, remote: Remote, size: int) -> Iterator[Commit]:
    """One, if it fits. If not, the task has no task.toml, and so is no task, until its last."""
    folder, tree = upload.record.folder, upload.task.tree

    def adding(path: str, entry: Entry) -> Commit:
        small = entry.size if entry.size <= limits.SMALL_FILE_BYTES else 0
        return Commit({f"{folder}/{path}": (tree, entry)}, small_bytes=small)

    whole = Commit(deleted=list(upload.deleted), landed=[upload])
    for path, entry in upload.files.items():
        whole.take(adding(path, entry))
    if whole.size <= size and whole.small_bytes <= limits.BYTES_A_COMMIT:
        yield whole
        return
    has_config = "task.toml" in remote.folders.get(folder, {})
    yield Commit(deleted=[f"{folder}/task.toml"] * has_config, removed=[upload.record.name])
    yield from (Commit(deleted=[path]) for path in upload.deleted)
    yield from (adding(path, entry) for path, entry in upload.files.items() if path != "task.toml")
    last = adding("task.toml", folder_files(tree)["task.toml"])
    last.landed.append(upload)
    yield last


def _joined(steps: Sequence[Commit], size: int) -> list[Commit]:
    commits: list[Commit] = []
    for step in steps:
        if (
            not commits
            or commits[-1].size + step.size - 1 > size
            or commits[-1].small_bytes + step.small_bytes > limits.BYTES_A_COMMIT
        ):
            commits.append(Commit())
        commits[-1].take(step)
    return commits
