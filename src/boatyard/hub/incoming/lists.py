"""Adds what was published about the tasks to the folder's own manifest and pass rates."""

import itertools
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
    news: dict[Path, list[pass_rates.Tally]] = {}
    try:
        for offer in (offer for offer in offers if offer.tallies):
            task = folder / offer.name
            if task.is_symlink():
                continue  # Its list would be written wherever it leads.
            known = pass_rates.tallies_in(task.parent)
            news[task] = [
                tally.model_copy(update={"task": task.name})
                for tally in offer.tallies
                if all(tally.run != own.run for own in known.get(tally.digest, ()))
            ]
    except BoatyardError as error:
        return [f"Pass rates were not added. {error.cause}"]
    notes = []
    for tallies in itertools.zip_longest(*news.values()):
        notes += pass_rates.record({t: each for t, each in zip(news, tallies, strict=True) if each})
    return list(dict.fromkeys(notes))
