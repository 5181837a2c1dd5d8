"""The tasks that a store holds, whichever tool put them there."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from boatyard.dataset.manifest import Manifest
from boatyard.dataset.pass_rates import Tally
from boatyard.hub.errors import some_of
from boatyard.hub.index import ARCHIVES, TASKS, Index, Record, read_index
from boatyard.hub.store import Blob, Store
from boatyard.hub.trees import is_inside
from boatyard.task.errors import BoatyardError

# Up to this many tasks are looked up one by one, which spares the listing of a large dataset.
_FEW = 20


@dataclass(frozen=True)
class Offer:
    """`files` are by their path in `folder`. There is a `record` if `push` published it."""

    name: str
    folder: str
    files: Mapping[str, Blob] = field(default_factory=dict)
    record: Record | None = None
    archive: Blob | None = None
    tallies: Sequence[Tally] = ()


@dataclass(frozen=True)
class Shipment:
    store: Store
    offers: Sequence[Offer]
    manifests: Mapping[str, Manifest] = field(default_factory=dict)


def shipment_of(store: Store, root_name: str, wanted: Collection[str]) -> Shipment:
    """A store that is one task gives it as `root_name`."""
    index = read_index(store)
    folders = {name: record.folder for name, record in index.tasks.items()}
    guesses = {name: folders.get(name, f"{TASKS}/{name}") for name in wanted}
    if 0 < len(wanted) <= _FEW and all(map(is_inside, guesses.values())):
        offers = offers_at(store, index, guesses)
        if all(offer.record or "task.toml" in offer.files for offer in offers):
            return Shipment(store, offers, index.manifests)
    known = set(folders.values())
    found = _task_folders(store.below(""))
    if index.tasks or any(folder.startswith(f"{TASKS}/") for folder in found):
        others = {f.partition("/")[2]: f for f in found if f.startswith(f"{TASKS}/")}
    else:
        others = {folder or root_name: folder for folder in found}
    folders = {name: folder for name, folder in others.items() if folder not in known} | folders
    offers = offers_at(store, index, {name: folders[name] for name in chosen(folders, wanted)})
    return Shipment(store, offers, index.manifests)


def offers_at(store: Store, index: Index, folders: Mapping[str, str]) -> list[Offer]:
    """`folders` has each task's name, with its folder in the store."""
    records = {record.folder: record for record in index.tasks.values()}
    loose = {f for f in folders.values() if f not in records or not records[f].archive}
    files: dict[str, dict[str, Blob]] = {folder: {} for folder in folders.values()}
    for top in loose if len(loose) <= _FEW else [""]:
        for path, blob in store.below(top).items():
            if (folder := _holder(path, loose)) is not None:
                files[folder][path.removeprefix(folder and f"{folder}/")] = blob
    archives = store.below(ARCHIVES) if len(loose) < len(files) else {}
    return [
        Offer(name, folder, files[folder], record, archives.get(record.archive), record.tallies)
        if (record := records.get(folder))
        else Offer(name, folder, files[folder])
        for name, folder in folders.items()
    ]


def chosen(names: Collection[str], wanted: Collection[str]) -> list[str]:
    """A task answers to its name, to its folder on the Hub, and to the last part of its name."""
    if not wanted:
        return sorted(names)
    spellings = {name: {name, name.replace("/", "__"), name.rpartition("/")[2]} for name in names}
    if unknown := set(wanted).difference(*spellings.values()):
        near = difflib.get_close_matches(min(unknown), list(names)[:5000])
        raise BoatyardError(
            f"The dataset has no task {some_of(unknown)}.",
            f"It has {some_of(near or names)}." if names else "It has none at all.",
        )
    asked = set(wanted)
    return sorted(name for name, own in spellings.items() if not asked.isdisjoint(own))


def _task_folders(paths: Collection[str]) -> list[str]:
    """As `find_tasks` has it, a task in another task or in a hidden folder is none."""
    found = {path.rpartition("/")[0] for path in paths if f"/{path}".endswith("/task.toml")}
    outermost = (folder for folder in found if not folder or _holder(folder, found) is None)
    return [f for f in outermost if not is_inside(f) or "/." not in f"/{f}"]


def _holder(path: str, folders: Collection[str]) -> str | None:
    while path:
        if (path := path.rpartition("/")[0]) in folders:
            return path
    return None
