"""Datasets in a registry.json and on the Harbor hub, fetched by Harbor's own clients."""

import hashlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from harbor.models.task.id import GitTaskId, LocalTaskId, PackageTaskId
from harbor.tasks.client import TaskClient

from boatyard.hub.address import Address, on_the_hub
from boatyard.hub.errors import some_of
from boatyard.hub.incoming.catalogue import TaskId, harbor_call, listed_tasks
from boatyard.hub.incoming.checkouts import FolderStore
from boatyard.hub.incoming.offers import Offer, Shipment, chosen, offers_at
from boatyard.hub.index import read_index
from boatyard.hub.store import Store
from boatyard.hub.trees import is_inside, is_pointer
from boatyard.sources.repository import GIT_URL
from boatyard.task.errors import BoatyardError

_PACKAGES_AT_ONCE = 32
_PART = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


class Registry:
    """`failed` has the tasks that could not be fetched, once `shipments` has run."""

    def __init__(
        self, address: Address, scratch: Path, open_hub: Callable[[Address], Store]
    ) -> None:
        self._address, self._scratch, self._open_hub = address, scratch, open_hub
        self.version, self._ids, self.notes = listed_tasks(address)
        self.failed: dict[str, str] = {}

    def shipments(self, wanted: Collection[str]) -> Iterator[Shipment]:
        ids = _named(self._ids)
        groups: dict[tuple[str, str | None], dict[str, GitTaskId]] = defaultdict(dict)
        packages: dict[str, dict[str, PackageTaskId]] = defaultdict(dict)
        for name in chosen(ids, wanted):
            if problem := self._problem(task := ids[name]):
                self.failed[name] = problem
            elif isinstance(task, GitTaskId):
                groups[task.git_url, task.git_commit_id][name] = task
            elif isinstance(task, PackageTaskId):
                packages[task.org][name] = task
            elif (task.path / "task.toml").is_file():
                yield _whole(name, FolderStore(task.path))
            else:
                self.failed[name] = f"There is no task in {str(task.path)!r}."
        for (url, commit), tasks in groups.items():
            if page := on_the_hub(url):
                yield self._from_hub(Address("hub", page.name, commit), tasks)
            else:
                yield from self._from_git(tasks)
        for org, own in packages.items():
            for batch in itertools.batched(own.items(), _PACKAGES_AT_ONCE):
                yield from self._from_packages(self._scratch / "packages" / org, dict(batch))

    def _problem(self, task: TaskId) -> str:
        """Harbor puts these names in paths and commands as they are."""
        if isinstance(task, PackageTaskId):
            is_plain = _PART.fullmatch(task.org) and _PART.fullmatch(task.name)
            return "" if is_plain else "Its package's name is not safe to fetch."
        is_local = isinstance(task, LocalTaskId) or not re.match(
            r"(?!file:)[\w.@-]+:", task.git_url
        )
        if is_local and not self._address.has_local_registry:
            return "A registry from elsewhere names a folder of this machine."
        if isinstance(task, LocalTaskId):
            return ""
        is_url = GIT_URL.fullmatch(task.git_url) or task.git_url.startswith("/")
        if not is_url or task.git_url.startswith("-") or (task.git_commit_id or "").startswith("-"):
            return "Its git URL or commit is not safe to fetch."
        stays = task.path == Path() or is_inside(task.path.as_posix())
        return "" if stays else "Its path leaves its repository."

    def _from_hub(self, address: Address, tasks: Mapping[str, GitTaskId]) -> Shipment:
        """This needs no git-lfs, and finds the run bits."""
        store = self._open_hub(address)
        index = read_index(store)
        folders = {name: "/".join(task.path.parts) for name, task in tasks.items()}
        return Shipment(store, offers_at(store, index, folders), index.manifests)

    def _from_git(self, tasks: Mapping[str, GitTaskId]) -> Iterator[Shipment]:
        """Harbor's downloader keeps what it has fetched at a commit, so a pull resumes."""
        try:
            done = harbor_call(
                TaskClient().download_tasks([*tasks.values()], output_dir=self._scratch / "git")
            )
        except BoatyardError as error:
            self.failed |= dict.fromkeys(tasks, error.cause)
            return
        for name, folder in zip(tasks, done.paths, strict=True):
            files = (path for path in folder.rglob("*") if path.is_file())
            pointers = {path.relative_to(folder).as_posix() for path in files if is_pointer(path)}
            yield _whole(name, FolderStore(folder, pointers=pointers))

    def _from_packages(
        self, folder: Path, tasks: Mapping[str, PackageTaskId]
    ) -> Iterator[Shipment]:
        """Harbor checks no hash, and a download that was stopped looks whole to it."""
        lacking = [task for task in tasks.values() if not _holds(folder / task.name, task)]
        if lacking:
            client = TaskClient()
            harbor_call(
                client.download_tasks([*lacking], overwrite=True, output_dir=folder, export=True)
            )
        for name, task in tasks.items():
            if task not in lacking or _holds(folder / task.name, task):
                yield _whole(name, FolderStore(folder / task.name))
            else:
                self.failed[name] = "It does not match the Harbor hub's digest of it."


def _whole(name: str, store: Store) -> Shipment:
    return Shipment(store, [Offer(name, "", store.below(""))])


def _holds(folder: Path, task: PackageTaskId) -> bool:
    """As Harbor's packager hashes it, but with no file passed over."""
    if not folder.is_dir():
        return False
    files = sorted(FolderStore(folder).below("").items())
    lines = "".join(f"{path}\0{blob.oid}\n" for path, blob in files)
    return task.ref == f"sha256:{hashlib.sha256(lines.encode(errors='replace')).hexdigest()}"


def _named(listed: Sequence[tuple[str, TaskId]]) -> dict[str, TaskId]:
    """Tasks that share a name go by their organisation, or by their path."""
    unique = list(dict.fromkeys(listed))
    counts = Counter(name for name, _ in unique)

    def longer(task: TaskId) -> str:
        return f"{task.org}/{task.name}" if isinstance(task, PackageTaskId) else str(task.path)

    names = [name if counts[name] == 1 else longer(task) for name, task in unique]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BoatyardError(f"The dataset has two tasks of one name: {some_of(twice)}.")
    return dict(zip(names, (task for _, task in unique), strict=True))
