"""A push's last commit: the card, the listings and the whole index."""

from collections.abc import Mapping
from dataclasses import dataclass

from boatyard.dataset.manifest import EMPTY, Manifest, merged
from boatyard.hub.index import INDEX, PARTS, Index
from boatyard.hub.manifests import narrowed
from boatyard.hub.outgoing.card import CARD, card_settings, write_card
from boatyard.hub.outgoing.listings import LISTINGS, listings
from boatyard.hub.outgoing.plan import Plan
from boatyard.hub.outgoing.remote import Remote
from boatyard.hub.repo import Repo
from boatyard.hub.store import oids_of


@dataclass(frozen=True)
class Ending:
    """`files` are those that differ from the Hub's. `unused` are archives with no task left."""

    card: str
    files: Mapping[str, bytes]
    unused: tuple[str, ...]
    has_parts: bool


def edited_listings(remote: Remote) -> list[str]:
    """Those that are not as a push left them."""
    written = remote.index.written
    there = {path: remote.files[path] for path in LISTINGS if path in remote.files}
    return [path for path, blob in there.items() if blob.oid not in written.get(path, ())]


def ending(
    repo: Repo,
    plan: Plan,
    remote: Remote,
    manifests: Mapping[str, Manifest],
    old_card: str,
    commit: str,
) -> Ending:
    """`commit` has all the tasks, and is what the registry pins."""
    records = [record for _, record in sorted((plan.strangers | plan.records).items())]
    old = remote.index
    card = write_card(repo.name, repo.url, records, old_card, old.card)
    files = listings(repo.name, repo.url, records, commit)
    oids = {path: oids_of(data) for path, data in files.items()}
    used = {record.archive for record in records if record.archive}
    index = Index(
        tasks=dict(sorted(plan.records.items())),
        archives=tuple(sorted(used)),
        manifests=_manifests(old.manifests, manifests, plan),
        commit=commit,
        written=oids,
        card=card_settings(records),
    )
    for path in LISTINGS:
        if path in remote.files and remote.files[path].oid in oids[path]:
            del files[path]
    if card != old_card:
        files[CARD] = card.encode()
    has_parts = any(path.startswith(f"{PARTS}/") for path in remote.files)
    if index != old or has_parts:
        files[INDEX] = index.packed()
    unused = tuple(path for path in old.archives if path in remote.files and path not in used)
    return Ending(card, files, unused, has_parts)


def _manifests(
    old: Mapping[str, Manifest], new: Mapping[str, Manifest], plan: Plan
) -> dict[str, Manifest]:
    """An old entry goes when its task does, or changes."""
    kept = {}
    for folder, manifest in old.items():
        prefix = f"{folder}/" if folder else ""
        again = {task.name for task in new[folder].tasks} if folder in new else set()
        names = {
            task.name: task.name
            for task in manifest.tasks
            if (record := plan.records.get(prefix + task.name))
            and (task.name in again or record.digest == task.digest)
        }
        if names:
            kept[folder] = narrowed(manifest, names, has_all=True)
    return kept | {folder: merged([kept.get(folder, EMPTY), each]) for folder, each in new.items()}
