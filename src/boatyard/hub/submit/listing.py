"""The dataset that lists the submitted tasks."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harbor.models.dataset.manifest import (
    DatasetFileRef,
    DatasetInfo,
    DatasetManifest,
    DatasetTaskRef,
)
from harbor.models.dataset.paths import DatasetPaths

from boatyard.hub.copies import link_or_copy
from boatyard.hub.submit.names import checked_name, slug
from boatyard.hub.submit.results import SubmittedPackage
from boatyard.hub.trees import PLAIN, Entry, Tree, file_names
from boatyard.task.errors import BoatyardError

_MANIFEST, _README = DatasetPaths.MANIFEST_FILENAME, DatasetPaths.README_FILENAME


@dataclass(frozen=True)
class Listing:
    """`given` is the dataset.toml in `root`, or an empty one. `files` go to the hub with it."""

    name: str
    root: Path
    given: DatasetManifest
    files: tuple[str, ...] = ()

    def tree(self) -> Tree:
        entries = (Entry(name, PLAIN, file_names(self.root / name)[0]) for name in self.files)
        return Tree(self.root, tuple(entries))

    def write(
        self, tasks: Sequence[SubmittedPackage], own_names: Mapping[Path, str], folder: Path
    ) -> DatasetManifest:
        """A dataset.toml that lists tasks decides which. Those that are not here stay as listed."""
        listed, here = {ref.name for ref in self.given.tasks}, set(own_names.values())
        here.update(task.name for task in tasks)
        refs = [ref for ref in self.given.tasks if ref.name not in here]
        refs += [
            DatasetTaskRef(name=task.name, digest=task.content_hash)
            for task in tasks
            if task.outcome != "failed"
            if not listed or {task.name, own_names[task.path]} & listed
        ]
        folder.mkdir()
        for name in set(self.files) - {_MANIFEST}:
            link_or_copy((self.root / name).resolve(), folder / name)
        manifest = DatasetManifest(
            dataset=self.given.dataset.model_copy(update={"name": self.name}),
            tasks=refs,
            files=[
                DatasetFileRef(path=ref.path, digest=f"sha256:{file_names(folder / ref.path)[0]}")
                for ref in self.given.files
            ],
        )
        (folder / _MANIFEST).write_text(manifest.to_toml(), "utf-8")
        return manifest


def listing_for(
    roots: Sequence[Path], asked: str | bool, org: str | None, names: Collection[str]
) -> Listing | None:
    """Unless one is named, there is a dataset only for a single folder of tasks."""
    is_folder = len(roots) == 1 and not (roots[0] / "task.toml").exists()
    if asked is False or (asked is True and not is_folder):
        return None
    root = roots[0]
    given = _read(root) if is_folder and (root / _MANIFEST).exists() else None
    name = asked if isinstance(asked, str) else given.dataset.name if given else slug(root)
    if org and asked is True:
        name = name.rpartition("/")[2]
    if "/" not in name:
        orgs = {org} if org else {each.partition("/")[0] for each in names}
        if len(orgs) != 1:
            raise BoatyardError(
                "The tasks name no single organization for their dataset.",
                "Give --dataset ORG/NAME, --org or --no-dataset.",
            )
        name = f"{orgs.pop()}/{name}"
    if checked_name(name) in names:
        raise BoatyardError(f"A task is named {name} too.", "Name the dataset with --dataset.")
    given = given or DatasetManifest(dataset=DatasetInfo(name=name))
    beside = [each for each in (_MANIFEST, _README) if is_folder and os.path.lexists(root / each)]
    files = tuple(dict.fromkeys([*beside, *(ref.path for ref in given.files)]))
    for path in (root / each for each in files):
        if not path.is_file() or not path.resolve().is_relative_to(root.resolve()):
            raise BoatyardError(f"{path} is not a file in the dataset's folder.", "Put it there.")
    return Listing(name, root, given, files)


def _read(root: Path) -> DatasetManifest:
    try:
        return DatasetManifest.from_toml((root / _MANIFEST).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BoatyardError(
            f"{root / _MANIFEST} cannot be read: {error}", "Mend it, or give --no-dataset."
        ) from None
