"""Puts whole tasks into the user's folder. It trusts no name, and deletes nothing of theirs."""

import errno
import itertools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from boatyard.dataset.manifest import MANIFEST, STATE, SUPERSEDED
from boatyard.dataset.pass_rates import FILE
from boatyard.hub.archives import is_shared
from boatyard.hub.errors import DamageError, some_of
from boatyard.hub.incoming.offers import Offer
from boatyard.hub.trees import (
    FOLDER,
    LINK,
    Entry,
    TreeReader,
    is_inside,
    is_task_name,
    parents_of,
)
from boatyard.task.errors import BoatyardError
from boatyard.task.links import destination
from boatyard.task.shared_files import SharedFiles

POOL = f"{STATE}/shared"
# What a task's own names cause, as on a disk that ignores case. Other faults stop the pull.
_OF_NAMES = (errno.EEXIST, errno.ENAMETOOLONG, errno.ENOTDIR, errno.EINVAL, errno.EILSEQ)


class Landing:
    """Each list has tasks' names. A `kept` one is the user's, and differs from the dataset's."""

    def __init__(self, folder: Path, scratch: Path, *, force: bool) -> None:
        self._folder, self._staged, self._force = folder, scratch / "task", force
        self._shared, self._reader = SharedFiles(folder / POOL), TreeReader()
        self.added: list[str] = []
        self.replaced: list[str] = []
        self.unchanged: list[str] = []
        self.kept: list[str] = []
        self.failed: dict[str, str] = {}

    def needs(self, offer: Offer) -> bool:
        """Whether to fetch it. If not, it is counted here."""
        name = offer.name
        if problem := self._obstacle(name):
            self.failed[name] = problem
        elif not os.path.lexists(self._folder / name):
            return True
        elif self._has(offer):
            self.unchanged.append(name)
        elif self._force:
            return True
        else:
            self.kept.append(name)
        return False

    def land(self, offer: Offer, entries: Sequence[Entry]) -> None:
        """A file's `content` is where it lies. The task appears by one rename."""
        _refuse_unsafe(entries)
        if problem := self._obstacle(offer.name):
            raise DamageError(problem)
        self._stage(entries)
        if offer.record and self._reader.read(self._staged).checksum != offer.record.checksum:
            raise DamageError("Its files are not those that were pushed.")
        target = self._folder / offer.name
        is_there = os.path.lexists(target)
        if is_there and not self._force:
            self.kept.append(offer.name)
            return
        if is_there:
            self._set_aside(target, offer.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        self._staged.rename(target)
        (self.replaced if is_there else self.added).append(offer.name)

    def _obstacle(self, name: str) -> str:
        if not is_task_name(name) or {MANIFEST, FILE, "task.toml"} & set(name.split("/")):
            return "Its name is not safe to use for a folder."
        for above in parents_of([name]):
            path = self._folder / above
            if os.path.lexists(path) and (
                path.is_symlink() or not path.is_dir() or (path / "task.toml").exists()
            ):
                return f"{path} is in its way: it is a link, a file or a task."
        return ""

    def _has(self, offer: Offer) -> bool:
        task = self._folder / offer.name
        try:
            tree = self._reader.read(task)
        except BoatyardError:
            return False
        if offer.record:
            return tree.checksum == offer.record.checksum
        own = {entry.path: entry for entry in tree.entries if entry.mode != FOLDER}
        return own.keys() == offer.files.keys() and all(
            (blob.mode == LINK) == (own[path].mode == LINK) and blob.is_entry(own[path], task)
            for path, blob in offer.files.items()
        )

    def _stage(self, entries: Sequence[Entry]) -> None:
        """Links come last and no folder is made after them, so nothing is written through one."""
        shutil.rmtree(self._staged, ignore_errors=True)
        self._staged.mkdir()
        folders = parents_of(entry.path for entry in entries)
        try:
            for folder in sorted(folders | {e.path for e in entries if e.mode == FOLDER}):
                (self._staged / folder).mkdir()
            for entry in sorted(entries, key=lambda entry: entry.mode == LINK):
                self._write(entry, self._staged / entry.path)
        except OSError as error:
            if error.errno not in _OF_NAMES:
                raise
            raise DamageError(f"This disk cannot hold its names: {error.strerror}.") from None

    def _write(self, entry: Entry, target: Path) -> None:
        if entry.is_file and os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "two differ only in case")
        if entry.mode == LINK:
            target.symlink_to(entry.content)
        elif is_shared(entry):
            self._shared.link(Path(entry.content), target, executable=bool(entry.mode & 0o100))
        elif entry.is_file:
            shutil.copyfile(entry.content, target)
            target.chmod(entry.mode)

    def _set_aside(self, target: Path, name: str) -> None:
        # One level deep, so that it cannot pass through a link that was set aside before.
        aside = self._folder / SUPERSEDED / name.replace("/", "__")
        aside.parent.mkdir(exist_ok=True)
        places = (aside.with_name(f"{aside.name}+{n}") if n else aside for n in itertools.count())
        target.rename(next(place for place in places if not os.path.lexists(place)))


def _refuse_unsafe(entries: Sequence[Entry]) -> None:
    paths = [entry.path for entry in entries]
    folders = parents_of(paths)
    links = {entry.path: entry.content for entry in entries if entry.mode == LINK}
    unsafe = [
        entry.path
        for entry in entries
        if not is_inside(entry.path)
        or entry.path.partition("/")[0].lower() == ".git"
        or (entry.mode != FOLDER and entry.path in folders)
        or (entry.mode == LINK and (not entry.content or "\0" in entry.content))
        or (entry.mode == LINK and destination(entry.path, links) is None)
    ]
    if unsafe:
        raise DamageError(f"It has paths or links that are not safe: {some_of(unsafe)}.")
    if len(set(paths)) < len(paths):
        raise DamageError("It names a file twice.")
    if "task.toml" not in paths:
        raise DamageError("The dataset lists it, but does not hold it.")
