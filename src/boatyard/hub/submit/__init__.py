"""Publishes tasks, and the dataset that lists them, to the Harbor hub."""

import asyncio
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from boatyard.dataset.walk import find_tasks, root_of
from boatyard.hub.errors import some_of
from boatyard.hub.images import Prebuilt, prebuilt
from boatyard.hub.images.proof import Prover
from boatyard.hub.secrets import refuse_secrets
from boatyard.hub.submit import names
from boatyard.hub.submit.client import Client, spoken
from boatyard.hub.submit.listing import listing_for
from boatyard.hub.submit.results import Submitted, SubmittedPackage
from boatyard.hub.submit.uploads import Upload, Uploader
from boatyard.hub.trees import TreeReader
from boatyard.sandbox import Runtime
from boatyard.sandbox.buildah.repository import repository_name
from boatyard.sandbox.scratch import plain_disk_errors, scratch_folder
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Status
from boatyard.task.links import refuse_outward_links

__all__ = ["Submitted", "SubmittedPackage", "submit"]

MAX_CONCURRENCY = 256

type _Path = str | os.PathLike[str]


def submit(
    paths: _Path | Sequence[_Path],
    *,
    org: str | None = None,
    dataset: str | bool = True,
    tags: Collection[str] = (),
    public: bool = False,
    dry_run: bool = False,
    image_registry: str | None = None,
    allow_secrets: Sequence[str] = (),
    concurrency: int = 16,
    runtime: Runtime | None = None,
    report: Callable[[str], None] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Submitted:
    """Publishes a copy of each task at or below `paths`, unless the hub has it.

    `dataset` is its name, False for none, or True for that of the one folder given. A dry run
    needs no login and asks no server. `progress` is given the number of tasks done, and their
    total. From a running event loop, call this through `asyncio.to_thread`.
    """
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise BoatyardError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
    org, say = names.checked_org(org), report or (lambda _: None)
    client = Client(names.checked_tags([tags] if isinstance(tags, str) else tags), public=public)
    registry = None if image_registry is None else repository_name(image_registry)
    roots = [root_of(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not roots:
        raise BoatyardError("No path is given.", "Name a task, or a folder of tasks.")
    uploads, own_names, failed = _read(roots, org)
    listing = listing_for(roots, dataset, org, {each.name for each in uploads}) if uploads else None
    say("Looking for secrets")
    trees = [*(upload.tree for upload in uploads), *([listing.tree()] if listing else [])]
    refuse_secrets(trees, allow_secrets)
    if uploads and not dry_run:
        asyncio.run(client.log_in(org))

    async def send(uploader: Uploader) -> tuple[list[SubmittedPackage], SubmittedPackage | None]:
        sent = await uploader.send_tasks(uploads, concurrency, progress or (lambda *_: None))
        tasks = sorted([*sent, *failed], key=lambda task: task.path)
        return tasks, await uploader.send_dataset(listing, tasks, own_names) if listing else None

    hint = "Free some space, then run again. What the hub has is skipped."
    with plain_disk_errors(roots[0], hint), scratch_folder() as scratch:
        built = Prebuilt({})
        if registry:
            tasks = [upload.path for upload in uploads]
            built = prebuilt(tasks, registry, scratch, runtime=runtime, dry_run=dry_run, report=say)
            uploads = _on_images(uploads, built, failed)
            refuse_secrets((u.tree for u in uploads if u.tree.root != u.path), allow_secrets)
        prover = Prover(runtime or Runtime(), scratch, say)
        uploader = Uploader(None if dry_run else client, prover, scratch)
        done, listed = asyncio.run(send(uploader))
    notes = (*built.notes, *_notes(done, uploader.left_out, client.still_private))
    return Submitted(tuple(done), listed, built.images, notes)


def _read(
    roots: Sequence[Path], org: str | None
) -> tuple[list[Upload], dict[Path, str], list[SubmittedPackage]]:
    """What can go, the name that each task gives itself, and what cannot."""
    uploads, own_names, failed = dict[str, Upload](), dict[Path, str](), []
    reader, found = TreeReader(), {t.resolve(): t for root in roots for t in find_tasks(root)}
    for task in found.values():
        name = ""
        try:
            own_names[task] = names.own_name(task)
            name = names.hub_name(task, own_names[task], org)
            if other := uploads.get(name):
                raise BoatyardError(f"{other.path} has the same name.", "Rename one of them.")
            tree = reader.read(task)
            refuse_outward_links(task, tree.links)
            uploads[name] = Upload(task, name, tree)
        except names.NoOrgError:
            raise
        except BoatyardError as error:
            failed.append(SubmittedPackage(task, name, "failed", error=spoken(error)))
    return list(uploads.values()), own_names, failed


def _on_images(
    uploads: Sequence[Upload], built: Prebuilt, failed: list[SubmittedPackage]
) -> list[Upload]:
    """A version on the hub is for good, so a task whose image failed is held back."""
    ready, reader = [], TreeReader()
    for upload in uploads:
        if why := built.failures.get(upload.path):
            failed.append(SubmittedPackage(upload.path, upload.name, "failed", error=why))
        elif (copy := built.tasks[upload.path]) != upload.path:
            ready.append(replace(upload, tree=reader.read(copy)))
        else:
            ready.append(upload)
    return ready


def _notes(
    tasks: Sequence[SubmittedPackage], left_out: Collection[str], still_private: Collection[str]
) -> list[str]:
    notes = []
    if unproven := [task.name for task in tasks if task.status not in ("", Status.VERIFIED)]:
        notes.append(f"Not verified, as their labels say: {some_of(unproven)}.")
    if left_out:
        notes.append(f"Harbor's packages drop these, or make files of links: {some_of(left_out)}.")
    if still_private:
        notes.append(
            f"These were on the hub already, and stay private: {some_of(still_private)}. Change "
            "that with `harbor dataset visibility` or `harbor task visibility`."
        )
    return notes
