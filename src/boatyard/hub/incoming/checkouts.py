"""Tasks in a git repository, or in any folder that a download has left."""

import dataclasses
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from boatyard.dataset.manifest import MANIFEST, STATE
from boatyard.dataset.pass_rates import FILE, tallies_in
from boatyard.hub.errors import DamageError
from boatyard.hub.incoming.offers import Offer, Shipment, shipment_of
from boatyard.hub.index import TASKS
from boatyard.hub.manifests import manifests_of
from boatyard.hub.store import Blob
from boatyard.hub.trees import LINK, TreeReader, is_pointer
from boatyard.sources import git
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError, SourceError


class FolderStore:
    """`pointers` are the files that Git LFS should have filled in, and has not."""

    def __init__(self, root: Path, revision: str = "", pointers: Collection[str] = ()) -> None:
        self.revision, self._root, self._pointers = revision, root, pointers
        self._files = {
            entry.path: Blob(entry.content, entry.size, is_large=True, mode=entry.mode)
            for entry in TreeReader().read(root).entries
            if entry.is_file or entry.mode == LINK
        }

    def below(self, folder: str) -> Mapping[str, Blob]:
        prefix = folder and f"{folder}/"
        return {path: blob for path, blob in self._files.items() if path.startswith(prefix)}

    def at_root(self) -> Mapping[str, Blob]:
        return {path: blob for path, blob in self._files.items() if "/" not in path}

    def fetch(self, path: str, blob: Blob) -> Path:
        if blob.mode == LINK:
            raise DamageError(f"{path!r} is a link, where a file should be.")
        if path in self._pointers:
            raise DamageError(
                f"{path!r} is kept by Git LFS, which did not fetch it.",
                "Install git-lfs, and check your access.",
            )
        return self._root / path


def git_shipment(
    url: str, ref: str | None, name: str, wanted: Collection[str], scratch: Path
) -> Shipment:
    clone = scratch / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    try:
        git.clone(url, ref, clone)
    except SourceError as error:
        raise SourceError(error.cause, "Check the address, any @REV, and your access.") from None
    large = git.run(clone, "ls-files", "-z", ":(attr:filter=lfs)").stdout.split("\0")[:-1]
    if large:
        git.run(clone, "lfs", "install", "--local", "--skip-repo")
        git.run(clone, "lfs", "pull")
    files = (clone / path for path in large if not (clone / path).is_symlink())
    pointers = {f.relative_to(clone).as_posix() for f in files if f.is_file() and is_pointer(f)}
    revision = git.revision(clone)
    _tidy(clone)
    shipment = shipment_of(FolderStore(clone, revision, pointers), name, wanted)
    return shipment if shipment.manifests else _with_lists(shipment, clone)


def _tidy(clone: Path) -> None:
    """Takes out what submodules leave, and whatever could lead a list's reader to another file."""
    for folder, folders, files in clone.walk():  # It lists every link among the files.
        for path in (folder / name for name in files if name in (".git", STATE, MANIFEST, FILE)):
            if path.name == ".git" or path.is_symlink():
                path.unlink()
        if STATE in folders:
            shutil.rmtree(folder / STATE)
        folders[:] = [name for name in folders if name not in (".git", STATE)]


def _with_lists(shipment: Shipment, clone: Path) -> Shipment:
    """A folder of tasks that was committed as it is has its manifest and pass rates beside them."""
    offers = [offer for offer in shipment.offers if offer.folder and not offer.record]
    is_below = all(offer.folder.startswith(f"{TASKS}/") for offer in offers)
    root = clone / TASKS if is_below else clone
    tasks = {offer.name: clone / offer.folder for offer in offers}
    manifests, _ = manifests_of(root, tasks, top=clone)
    rated = {offer.name: _with_tallies(offer, tasks[offer.name]) for offer in offers}
    return Shipment(shipment.store, [rated.get(o.name, o) for o in shipment.offers], manifests)


def _with_tallies(offer: Offer, task: Path) -> Offer:
    try:
        known = tallies_in(task.parent)
        is_plain = known and offer.files["task.toml"].mode != LINK
        tallies = known.get(task_digest(task), ()) if is_plain else ()
    except BoatyardError:
        return offer  # A damaged list costs the task nothing.
    return dataclasses.replace(offer, tallies=tallies)
