"""Makes a plan's commits. After a fault it plans again, as the commit may have landed."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.hub import calls, limits
from boatyard.hub.archives import write_archive
from boatyard.hub.errors import AGAIN, some_of
from boatyard.hub.index import PARTS, part_path, read_index
from boatyard.hub.outgoing.card import CARD
from boatyard.hub.outgoing.cargo import Cargo
from boatyard.hub.outgoing.commits import Commit, cut
from boatyard.hub.outgoing.ending import Ending, edited_listings, ending
from boatyard.hub.outgoing.plan import Plan, plan_push
from boatyard.hub.outgoing.remote import Remote
from boatyard.hub.repo import HubStore, Repo
from boatyard.hub.trees import Entry, Tree, TreeReader
from boatyard.task.errors import BoatyardError
from boatyard.task.text import counted

_SMALLEST_COMMIT = 20


@dataclass(frozen=True)
class Course:
    """What is left to do, when the dataset is at `head`. That is empty if it does not exist."""

    head: str
    remote: Remote
    card: str
    plan: Plan
    commits: Sequence[Commit]


class Sender:
    def __init__(self, repo: Repo, cargo: Cargo, scratch: Path) -> None:
        self._repo, self._cargo, self._scratch = repo, cargo, scratch
        self._reader = TreeReader()
        self._most, self._tried = limits.COMMIT_SIZES[-1], 0
        self.commits = 0

    def course(self, head: str) -> Course:
        """Refuses to replace anything, unless that was asked for."""
        store = HubStore(self._repo, head, self._scratch / "downloads")
        remote = Remote.of(store.below(""), read_index(store))
        plan = plan_push(self._cargo.tasks, remote, self._cargo.layout, prune=self._cargo.prune)
        if not self._cargo.replace and (others := [*plan.replaced, *edited_listings(remote)]):
            raise BoatyardError(
                f"{self._repo.name} has other versions of {some_of(others)}.",
                "Pass --replace to overwrite them, or push to another dataset.",
            )
        try:
            data = (
                store.fetch(CARD, remote.files[CARD]).read_bytes() if CARD in remote.files else b""
            )
            card = data.decode()
        except UnicodeError:
            raise BoatyardError(f"The dataset's {CARD} is not UTF-8.", "Save it as that.") from None
        return Course(head, remote, card, plan, cut(plan, remote, self._most))

    def ending(self, course: Course, head: str) -> Ending:
        """If nothing at all has changed, the registry keeps its pin, and there is no commit."""
        parts = (self._repo, course.plan, course.remote, self._cargo.manifests, course.card)
        pin = course.remote.index.commit
        # Squashing a dataset's history takes that commit away.
        if not course.commits and not (same := ending(*parts, pin)).files and self._repo.head(pin):
            return same
        return ending(*parts, head)

    def send(self, course: Course) -> str:
        """Returns the last commit. It gives up after several faults with no progress between."""
        pauses = list(calls.PAUSES)
        while True:
            done = self.commits
            try:
                return self._send(course)
            except OSError as error:
                raise BoatyardError(
                    f"A task changed during the push, or the disk is full: {error}.", AGAIN
                ) from None
            except calls.FaultError as error:
                if not (head := self._repo.head()):
                    raise
                has_moved = self.commits > done or head.commit != course.head
                is_mended = isinstance(error, calls.OverloadError) and self._shrink()
                pauses = list(calls.PAUSES) if has_moved or is_mended else pauses
                if not pauses:
                    raise
                self._repo.report(f"{error.cause} Trying again.")
                time.sleep(pauses.pop(0))
                course = self.course(head.commit)

    def _shrink(self) -> bool:
        """Whether the commit that failed could be halved."""
        half, self._tried = min(self._most, self._tried) // 2, 0
        if half >= _SMALLEST_COMMIT:
            self._most = half
        return half >= _SMALLEST_COMMIT

    def _send(self, course: Course) -> str:
        head, total = course.head, len(course.commits)
        numbers = itertools.count(1)
        parts = (path for path in map(part_path, numbers) if path not in course.remote.files)
        for number, commit in enumerate(course.commits, 1):
            self._repo.report(f"Commit {number:,} of {total:,}: {_title(commit)}")
            head = self._commit(head, commit, next(parts))
        last = self.ending(course, head)
        for unused in itertools.batched(last.unused, _SMALLEST_COMMIT):
            head = self._land(head, {}, unused, "Delete archives that hold no task")
        if last.files:
            self._repo.report("Writing the card and the listings")
            deleted = [f"{PARTS}/"] if total or last.has_parts else []
            head = self._land(head, last.files, deleted, "List the tasks")
        return head

    def _commit(self, head: str, commit: Commit, part: str) -> str:
        trees = {tree.root: tree for tree, _ in commit.files.values()}
        distinct = {entry.content: (tree, entry) for tree, entry in commit.files.values()}
        sources = {content: _source(*file) for content, file in distinct.items()}
        files = {path: sources[entry.content] for path, (_, entry) in commit.files.items()}
        if commit.archive:
            packed = {upload.record.folder: upload.task.tree for upload in commit.landed}
            files[commit.archive] = archive = self._scratch / "archive.tar.gz"
            write_archive(packed, archive)
            trees = {tree.root: tree for tree in packed.values()}
        files[part] = commit.part.packed()
        return self._land(head, files, commit.deleted, _title(commit), [*trees.values()])

    def _land(
        self,
        head: str,
        files: Mapping[str, Path | bytes],
        deleted: Sequence[str],
        title: str,
        trees: Sequence[Tree] = (),
    ) -> str:
        for tree in trees:
            self._reader.refuse_changed(tree)
        staged = self._repo.stage(files)
        self._tried = len(files) + len(deleted)
        head = self._repo.commit(head, staged, deleted, title)
        self.commits += 1
        return head


def _source(tree: Tree, entry: Entry) -> Path | bytes:
    """The client would read a small file only as it commits, which may be after a long wait."""
    path = (tree.root / entry.path).absolute()
    return path.read_bytes() if entry.size <= limits.SMALL_FILE_BYTES else path


def _title(commit: Commit) -> str:
    landed = {upload.record.name for upload in commit.landed}
    counts = {"add": len(landed), "remove": len(set(commit.removed) - landed)}
    parts = [f"{verb} {counted(n, 'task')}" for verb, n in counts.items() if n]
    return " and ".join(parts or ["add files"]).capitalize()
