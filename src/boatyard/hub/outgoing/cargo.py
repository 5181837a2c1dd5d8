"""All that a push sends, and what it may do to what is there."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.manifest import Manifest
from boatyard.hub.outgoing.local import Outgoing, read_outgoing
from boatyard.hub.outgoing.plan import Layout
from boatyard.hub.secrets import refuse_secrets


@dataclass(frozen=True)
class Cargo:
    tasks: Sequence[Outgoing]
    manifests: Mapping[str, Manifest]
    layout: Layout
    replace: bool
    prune: bool


def with_copies(
    cargo: Cargo, copies: Mapping[Path, Path], allowed: Sequence[str], report: Callable[[str], None]
) -> Cargo:
    """Puts each copy in its task's place, and its digest in the manifest."""
    own = {task.record.name: task for task in cargo.tasks}
    places = {name: copies[task.tree.root] for name, task in own.items()}
    if not (places := {name: at for name, at in places.items() if at != own[name].tree.root}):
        return cargo
    copied = {task.record.name: task for task in read_outgoing(places, report)}
    refuse_secrets((task.tree for task in copied.values()), allowed)
    digests = {own[name].record.digest: task.record.digest for name, task in copied.items()}
    manifests = {
        folder: manifest.model_copy(
            update={
                key: tuple(
                    entry.model_copy(update={"digest": digests.get(entry.digest, entry.digest)})
                    for entry in getattr(manifest, key)
                )
                for key in ("tasks", "attempts")
            }
        )
        for folder, manifest in cargo.manifests.items()
    }
    return dataclasses.replace(cargo, tasks=[*(own | copied).values()], manifests=manifests)
