"""Publishes a folder of tasks as a dataset on the Hugging Face Hub."""

import dataclasses
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.walk import find_tasks, root_of
from boatyard.hub.address import parse_address
from boatyard.hub.calls import LOG_IN
from boatyard.hub.errors import TransferError, some_of
from boatyard.hub.images import Prebuilt, prebuilt
from boatyard.hub.manifests import manifests_of
from boatyard.hub.outgoing.cargo import Cargo, with_copies
from boatyard.hub.outgoing.local import named, read_outgoing
from boatyard.hub.outgoing.plan import Layout, Plan
from boatyard.hub.outgoing.sending import Course, Sender
from boatyard.hub.repo import Head, Repo, is_logged_in
from boatyard.hub.secrets import refuse_secrets
from boatyard.sandbox import Runtime
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Status


@dataclass(frozen=True)
class Pushed:
    """What a push did, or with `dry_run` would do. The four lists have tasks' names.

    `archived` counts the dataset's tasks that are in archives. `revision` is its last commit.
    Tasks `without_image` should have had a prebuilt one, and were published as they were.
    """

    dataset: str
    url: str
    revision: str
    private: bool
    dry_run: bool
    added: tuple[str, ...]
    replaced: tuple[str, ...]
    unchanged: tuple[str, ...]
    removed: tuple[str, ...]
    archived: int
    commits: int
    card: str
    images: tuple[str, ...]
    without_image: tuple[str, ...]
    notes: tuple[str, ...]


def push(
    path: str | os.PathLike[str],
    dataset: str,
    *,
    public: bool = False,
    replace: bool = False,
    prune: bool = False,
    layout: Layout = "auto",
    allow_secrets: Sequence[str] = (),
    image_registry: str | None = None,
    runtime: Runtime | None = None,
    dry_run: bool = False,
    report: Callable[[str], None] = lambda _: None,
) -> Pushed:
    """Adds the tasks at or below `path` to `dataset`, which is `owner/name`.

    Tasks that are there stay, unless `replace` lets these overwrite them or `prune` deletes the
    others. `allow_secrets` has patterns for files whose keys are not real. With
    `image_registry`, the published tasks stand on images that are pushed there. Calling it again
    resumes.
    """
    root = root_of(path)
    tasks = named(root, find_tasks(root))
    repo = Repo(_name(dataset, layout), report)
    head, notes = _reach(repo, public=public, dry_run=dry_run)
    outgoing = read_outgoing(tasks, report)
    report("Looking for secrets")
    refuse_secrets((task.tree for task in outgoing), allow_secrets)
    manifests, unread = manifests_of(root, tasks)
    with tempfile.TemporaryDirectory(prefix="boatyard-push-") as scratch:
        cargo = Cargo(outgoing, manifests, layout, replace, prune)
        images = Prebuilt({})
        if image_registry is not None:
            images = prebuilt(
                [*tasks.values()],
                image_registry,
                Path(scratch) / "images",
                runtime=runtime,
                dry_run=dry_run,
                report=report,
            )
            cargo = with_copies(cargo, images.tasks, allow_secrets, report)
        if dry_run and images.images and head:
            # It made no copies, so it cannot tell which of them are there already.
            cargo = dataclasses.replace(cargo, replace=True)
            notes.append("A task that is there on its prebuilt image counts here as replaced.")
        sender = Sender(repo, cargo, Path(scratch))
        course = sender.course(head.commit if head else "")
        if not head and not dry_run:
            head = _visible_as_asked(repo, repo.create(private=not public), public=public)
            course = sender.course(head.commit)
        last = sender.ending(course, course.head)
        revision = course.head if dry_run else sender.send(course)
    plan, changed = course.plan, {*course.plan.added, *course.plan.replaced}
    return Pushed(
        dataset=repo.name,
        url=repo.url,
        revision=revision,
        private=head.is_private if head else not public,
        dry_run=dry_run,
        added=tuple(plan.added),
        replaced=tuple(plan.replaced),
        unchanged=tuple(name for name in tasks if name not in changed),
        removed=tuple(record.name for record in plan.removed),
        archived=sum(bool(record.archive) for record in plan.records.values()),
        commits=len(course.commits) + bool(last.files) if dry_run else sender.commits,
        card=last.card,
        images=images.images,
        without_image=tuple(name for name, task in tasks.items() if task in images.failures),
        notes=(*notes, *unread, *images.notes, *plan.notes, *_notes(course, cargo)),
    )


def _name(dataset: str, layout: str) -> str:
    if layout not in ("auto", "folders", "archives"):
        raise BoatyardError(f"There is no layout {layout!r}.", "Use auto, folders or archives.")
    address = parse_address(dataset)
    if address.kind != "hub" or address.revision:
        raise BoatyardError(
            "`push` goes to the main branch of a dataset on the Hugging Face Hub.",
            "Write owner/name. For the Harbor hub, use `boatyard submit`.",
        )
    return address.name


def _reach(repo: Repo, *, public: bool, dry_run: bool) -> tuple[Head | None, list[str]]:
    """A dry run needs neither a token nor a network."""
    notes = []
    if not is_logged_in():
        if not dry_run:
            raise BoatyardError("You are not logged in to the Hugging Face Hub.", LOG_IN)
        notes.append(f"You are not logged in, so a private dataset looks new. {LOG_IN}")
    try:
        head = repo.head()
    except TransferError as error:
        if not dry_run:
            raise
        return None, [*notes, f"{error.cause} This plan is for a new dataset."]
    if head and _visible_as_asked(repo, head, public=public).is_private and public:
        notes.append(
            f"{repo.name} stays private, as opening it would also show its history. "
            f"You can do that at {repo.url}/settings."
        )
    return head, notes


def _visible_as_asked(repo: Repo, head: Head, *, public: bool) -> Head:
    if not head.is_private and not public:
        raise BoatyardError(
            f"{repo.name} is public, so anyone could read these tasks.",
            "Pass --public to add them to it, or push to another dataset.",
        )
    return head


def _notes(course: Course, cargo: Cargo) -> list[str]:
    plan, notes = course.plan, []
    statuses = Counter(task.record.status for task in cargo.tasks)
    if others := [f"{n:,} {status}" for status, n in statuses.items() if status != Status.VERIFIED]:
        notes.append(f"Not every task is verified, and the card says so: {', '.join(others)}.")
    if archived := sum(bool(record.archive) for record in plan.records.values()):
        notes.append(
            f"{archived:,} of the dataset's tasks are in archives, which `boatyard pull` and tar "
            "read. `repo2rlenv pull` and registry.json have only the others."
        )
    if fragile := _needing_run_bits(plan):
        notes.append(
            f"Programs in {some_of(fragile)} lose their run bits through Repo2RLEnv or "
            "registry.json, as the Hub keeps none. `boatyard pull` restores them."
        )
    if plan.removed or plan.replaced:
        notes.append("What is replaced or removed stays in the dataset's history.")
    return notes


def _needing_run_bits(plan: Plan) -> list[str]:
    """Harbor sets those of the scripts that it starts. Boatyard's tasks start theirs with `sh`."""
    started = ("tests/test.sh", "solution/solve.sh", "workdir/setup.sh")
    return [
        record.name
        for record in (upload.record for upload in plan.folders)
        if any(
            mode & 0o100 and not path.endswith(".sh" if record.language else started)
            for path, mode in record.modes.items()
        )
    ]
