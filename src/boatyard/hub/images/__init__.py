"""Prebuilt images: one for the steps that tasks share, and copies of the tasks that stand on it."""

import asyncio
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from boatyard.dataset.curate.aliases import ARCHIVE, naming_comments
from boatyard.hub.copies import carry_label, carry_pass_rates, copy_task
from boatyard.hub.errors import AGAIN
from boatyard.hub.images.contexts import AGENTS, Context, contexts_of
from boatyard.hub.images.proof import Prover
from boatyard.hub.images.shelf import Shelf, Shelved, StandIns, stand_ins, tag_of
from boatyard.hub.images.steps import UnfitError
from boatyard.sandbox import Runtime, link
from boatyard.sandbox.buildah.repository import Repository, repository_name
from boatyard.sandbox.buildah.session import open_buildah
from boatyard.sandbox.references import is_on_loopback
from boatyard.sandbox.scratch import plain_disk_errors, require_space
from boatyard.task.atomic import replace_text
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError, BuildError, SandboxError
from boatyard.task.label import Label, Status, read_label

__all__ = ["Prebuilt", "prebuilt"]

_MAX_REASONS = 10
_RUN_AGAIN = "oracle and nop were run again on one task of its prebuilt image"


@dataclass(frozen=True)
class Prebuilt:
    """`tasks` has the folder to publish in each task's place: a copy, or itself.

    `images` are named by digest, or in a dry run by tag. `failures` says, of each task that should
    have had an image, why it has none; such a task stays itself, and `notes` tell of it too.
    """

    tasks: Mapping[Path, Path]
    images: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    failures: Mapping[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Job:
    task: Path
    label: Label
    contexts: tuple[Context, ...]

    def proven_on(self, context: Context) -> StandIns | None:
        """A label tells only of the agent's image."""
        is_known = self.label.status == Status.VERIFIED and context.folder == AGENTS
        return stand_ins(self.label.evidence.notes) if is_known else None


def prebuilt(
    tasks: Sequence[Path],
    registry: str,
    scratch: Path,
    *,
    runtime: Runtime | None = None,
    dry_run: bool = False,
    report: Callable[[str], None] = lambda _: None,
) -> Prebuilt:
    """Pushes the images that `registry` lacks, and writes the copies below `scratch`.

    A copy keeps its task's folder name, and `read_label` and `read_pass_rates` work on it. A dry
    run builds nothing and asks no registry. Refuse secrets first: images hold the tasks' files.
    It raises if the registry or the sandbox fails, and runs its own event loop.
    """
    name, left = repository_name(registry), dict[Path, str]()
    jobs = _jobs(tasks, name, left)
    same = {task: task for task in tasks}
    if dry_run or not jobs:
        tags = {c.key: tag_of(c, j.proven_on(c) or frozenset()) for j in jobs for c in j.contexts}
        images = tuple(sorted(f"{name}:{tag}" for tag in tags.values()))
        return Prebuilt(same, images, (*_cautions(name, images, False), *_left_notes(left)))
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="prebuilt-", dir=scratch))
    with plain_disk_errors(scratch, "Free some space, then run again. Pushed images are kept."):
        done = asyncio.run(_rebase_all(jobs, name, folder, runtime or Runtime(), report))
        carry_pass_rates(done.tasks.items())
    notes = (*done.notes, *_left_notes({**done.failures, **left}))
    return Prebuilt(same | dict(done.tasks), done.images, notes, done.failures)


def _jobs(tasks: Sequence[Path], repository: str, left: dict[Path, str]) -> list[_Job]:
    """Those with the same first steps come together, so that their layers are packed once."""
    jobs = []
    for task in dict.fromkeys(tasks):
        try:
            label, contexts = read_label(task), contexts_of(task)
        except UnfitError as error:
            left[task] = str(error)
        except (BoatyardError, OSError):
            left[task] = "It cannot be read."
        else:
            bases = ((c, c.division.lone_base() or "") for c in contexts)
            if wanted := [c for c, base in bases if not base.startswith(f"{repository}@")]:
                jobs.append(_Job(task, label, tuple(wanted)))
            elif not contexts:
                left[task] = "It names its image in task.toml."
    return sorted(jobs, key=lambda j: (j.contexts[0].division.shared_text, j.contexts[0].key))


async def _rebase_all(
    jobs: Sequence[_Job], name: str, folder: Path, runtime: Runtime, report: Callable[[str], None]
) -> Prebuilt:
    try:
        await link.ensure_keeper()
    except SandboxError as error:
        cause = f"Images are prebuilt by the embedded sandbox. {error.cause}"
        raise SandboxError(cause, "Run `boatyard doctor`, or drop --image-registry.") from None
    copies, failures, images = dict[Path, Path](), dict[Path, str](), set[str]()
    parents, comments = dict[Path, Path](), dict[str, str]()
    async with open_buildah() as buildah:
        repository = Repository(buildah, name)
        shelf = Shelf(repository, runtime, folder, report)
        # Whoever pulls a task has neither.
        prover = Prover(replace(runtime, base_aliases={}, build_secrets=()), folder, report)
        for job in jobs:
            task = job.task if job.task.name not in ("", "..") else job.task.resolve()
            parent = parents.setdefault(task.parent, folder / str(len(parents)))
            try:
                images.update(await _rebase(job, parent / task.name, shelf, prover, comments))
                copies[job.task] = parent / task.name
            except (BuildError, OSError, UnicodeError, TOMLKitError) as error:
                require_space(folder)
                shutil.rmtree(parent / task.name, ignore_errors=True)
                failures[job.task] = _why(error)
        is_open = bool(images) and await repository.is_open_to_all(min(images))
    return Prebuilt(copies, tuple(sorted(images)), _cautions(name, images, is_open), failures)


async def _rebase(
    job: _Job, copy: Path, shelf: Shelf, prover: Prover, comments: dict[str, str]
) -> list[str]:
    """Writes the copy, and returns the images that it stands on. `comments` are by context."""
    bases: list[Shelved] = [await shelf.obtain(c, job.proven_on(c)) for c in job.contexts]
    copy_task(job.task, copy, {path for context in job.contexts for path in context.spent()})
    for context, base in zip(job.contexts, bases, strict=True):
        if context.key not in comments:
            is_spent = ARCHIVE in context.spent()
            comments[context.key] = naming_comments(
                context.division.shared_text, job.task / ARCHIVE if is_spent else None
            )
        text = comments[context.key] + context.division.based_on(base.reference, base.image)
        replace_text(copy / context.folder / "Dockerfile", text)
    images = [base.reference for base in bases]
    notes = [f"the label was carried from {job.label.digest}, whose shared steps built the image"]
    if job.label.status == Status.VERIFIED:
        if flaw := await prover.flaw(copy, job.label, *images):
            raise BuildError(
                f"On the pushed image, {flaw}",
                "Run `boatyard quality run --force` on the task. If it passes, delete the image.",
            )
        notes.append(_RUN_AGAIN)
    carry_label(job.label, copy, notes)
    if job.label.digest and job.label.digest != task_digest(job.task):  # It was read long ago.
        raise BuildError(f"{job.task} changed while it was being published.", AGAIN)
    return images


def _why(error: Exception) -> str:
    if not isinstance(error, BuildError):
        return f"It could not be rewritten: {error}"
    last_line = error.log.rpartition("\n")[2][-200:]
    return " ".join(filter(None, [error.cause, last_line and f"({last_line})", error.next_step]))


def _cautions(name: str, images: Collection[str], is_open: bool) -> tuple[str, ...]:
    who = f"Whoever runs the tasks must be able to pull them from {name}."
    if is_open:
        who = f"Anyone can pull them from {name}, with no login."
    if is_on_loopback(name):
        who += " It is on loopback, so only this machine reaches it."
    held = "The images hold each project's correct code, and any verifier's own files."
    return (f"{held} {who}",) if images else ()


def _left_notes(left: Mapping[Path, str]) -> list[str]:
    groups = defaultdict(list)
    for task, reason in left.items():
        groups[reason].append(task.name)
    notes = [
        f"No image for {names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''}. {reason}"
        for reason, names in groups.items()
    ]
    if rest := sum(map(len, list(groups.values())[_MAX_REASONS:])):
        return [*notes[:_MAX_REASONS], f"No image for {rest:,} more, for other reasons."]
    return notes
