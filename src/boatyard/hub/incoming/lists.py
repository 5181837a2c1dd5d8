"""Adds what was published about the tasks to the folder's own manifest and pass rates."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from boatyard.dataset import pass_rates
from boatyard.dataset.folder import open_dataset
from boatyard.dataset.manifest import MANIFEST, Manifest, merged
from boatyard.hub.incoming.offers import Offer
from boatyard.hub.manifests import narrowed
from boatyard.task.atomic import replace_text
from boatyard.task.errors import BoatyardError


def add_manifests(
    folder: Path, manifests: Mapping[str, Manifest], here: Collection[str]
) -> list[str]:
    """`here` names the tasks that are as published. Returns a note for each list left as it was."""
    notes = []
    for below, manifest in manifests.items():
        # Only a folder that holds such a task is written to, so `below` needs no check of its own.
        prefix = below and f"{below}/"
        names = {task.name: task.name for task in manifest.tasks if prefix + task.name in here}
        if not names:
            continue
        part = narrowed(manifest, names, has_all=len(names) == len(manifest.tasks))
        try:
            with open_dataset(folder / below) as dataset:
                own = dataset.manifest
                # The user's own record of a run or an attempt may be the fuller one.
                kept = merged([own, part, own.model_copy(update={"tasks": ()})])
                if kept != own:
                    replace_text(folder / below / MANIFEST, kept.model_dump_json(indent=1) + "\n")
        except BoatyardError as error:
            notes.append(f"The manifest was not updated. {error.cause}")
    return notes


def add_pass_rates(folder: Path, offers: Sequence[Offer]) -> list[str]:
    """Runs that the folder has a record of keep it."""
    given: dict[Path, list[pass_rates.Tally]] = defaultdict(list)
    for offer in (offer for offer in offers if offer.tallies):
        if not (task := folder / offer.name).is_symlink():  # Its list is wherever it leads.
            given[task.parent] += offer.tallies
    notes = []
    for place, tallies in given.items():
        try:
            known = pass_rates.tallies_in(place)
            runs = {(own.run, digest) for digest, owns in known.items() for own in owns}
            if new := dict.fromkeys(t for t in tallies if (t.run, t.digest) not in runs):
                pass_rates.add_tallies(place, new)
        except (OSError, BoatyardError) as error:
            notes.append(f"Pass rates were not added in {place}: {error}")
    return notes
