"""Fetches a published dataset into a folder of tasks."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.dataset.manifest import STATE, SUPERSEDED
from boatyard.dataset.overview import read_task
from boatyard.dataset.relabel import refresh_manifests
from boatyard.hub.address import Address, parse_address
from boatyard.hub.calls import LOG_IN
from boatyard.hub.errors import AGAIN, some_of
from boatyard.hub.incoming.checkouts import git_shipment
from boatyard.hub.incoming.landing import POOL, Landing
from boatyard.hub.incoming.lists import add_manifests, add_pass_rates
from boatyard.hub.incoming.offers import Offer, Shipment, shipment_of
from boatyard.hub.incoming.unloading import unload
from boatyard.hub.repo import HubStore, Repo
from boatyard.task.errors import BoatyardError, OutputError
from boatyard.task.locked_folder import locked_folder
from boatyard.task.reasons import Reason

# The folders of the scratch space that a later pull has a use for.
_RESUMED = ("downloads", "git", "packages")


@dataclass(frozen=True)
class Pulled:
    """The lists have tasks' names, which are their paths below `folder`.

    A `kept` task was there already, and differs from the dataset's. `failed` says why for each.
    """

    folder: Path
    revision: str
    added: tuple[str, ...]
    replaced: tuple[str, ...]
    unchanged: tuple[str, ...]
    kept: tuple[str, ...]
    failed: Mapping[str, str]
    notes: tuple[str, ...]


def pull(
    dataset: str,
    out: str | os.PathLike[str] | None = None,
    *,
    tasks: Sequence[str] = (),
    force: bool = False,
    registry: str | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Pulled:
    """Fetches all of `dataset`, or only `tasks`, into `out`: by default, a folder of its name.

    It is `owner/name[@REV]` on the Hugging Face Hub, a git URL, the path or URL of a
    registry.json, or `harbor://NAME[@VERSION]` on the Harbor hub or in `registry`. With `force`,
    a task of the user's that differs is moved to `.boatyard/superseded`. Calling it again resumes.
    """
    address = parse_address(dataset, registry)
    folder = Path(address.short_name if out is None else out).expanduser()
    try:
        with _working_in(folder) as scratch:
            run = _Run(folder, scratch, force, report)
            revision = run.fetch(address, [tasks] if isinstance(tasks, str) else tasks)
            run.finish()
    except OSError as error:
        raise OutputError(f"{folder} cannot be written to: {error.strerror}.", AGAIN) from None
    landing = run.landing
    lists = (landing.added, landing.replaced, landing.unchanged, landing.kept)
    if not any(lists) and not landing.failed:
        raise BoatyardError("The dataset holds no tasks.", "A task is a folder with a task.toml.")
    added, replaced, unchanged, kept = (tuple(sorted(names)) for names in lists)
    return Pulled(folder, revision, added, replaced, unchanged, kept, landing.failed, (*run.notes,))


class _Run:
    def __init__(
        self, folder: Path, scratch: Path, force: bool, report: Callable[[str], None]
    ) -> None:
        self._folder, self._scratch, self._report = folder, scratch, report
        self._shipments: list[Shipment] = []
        self.landing = Landing(folder, scratch, force=force)
        self.notes: list[str] = []

    def fetch(self, address: Address, wanted: Sequence[str]) -> str:
        """Returns the revision."""
        self._report("Listing the tasks")
        name = address.short_name
        if address.kind == "hub":
            return self._unload(shipment_of(self._open_hub(address), name, wanted))
        if address.kind == "git":
            ref = address.revision
            return self._unload(git_shipment(address.name, ref, name, wanted, self._scratch))
        from boatyard.hub.incoming.registries import Registry  # Harbor is slow to import.

        registry = Registry(address, self._scratch, self._open_hub)
        for shipment in registry.shipments(wanted):
            self._unload(shipment)
        self.landing.failed |= registry.failed
        self.notes += registry.notes
        return registry.version

    def finish(self) -> None:
        landing, folder = self.landing, self._folder
        arrived = {*landing.added, *landing.replaced}
        here = arrived.union(landing.unchanged)
        offers = [offer for each in self._shipments for offer in each.offers if offer.name in here]
        for shipment in self._shipments:
            self.notes += add_manifests(folder, shipment.manifests, here)
        self.notes += add_pass_rates(folder, offers)
        self._check_labels([o for o in offers if o.name in arrived and not o.record])
        if landing.replaced:
            rows = (read_task(folder, folder / name) for name in landing.replaced)
            self.notes += refresh_manifests({row.path: row.label for row in rows})
            self.notes.append(f"The tasks that were replaced are in {folder / SUPERSEDED}.")

    def _unload(self, shipment: Shipment) -> str:
        unload(shipment, self.landing, self._scratch, self._report)
        self._shipments.append(shipment)
        return shipment.store.revision

    def _open_hub(self, address: Address) -> HubStore:
        """It is held to one commit, whatever is pushed meanwhile."""
        repo = Repo(address.name, self._report)
        if head := repo.head(address.revision):
            return HubStore(repo, head.commit, self._scratch / "downloads", self._folder / POOL)
        if address.revision and repo.head():
            raise BoatyardError(
                f"{repo.name} has no branch, tag or commit {address.revision!r}.", "Name another."
            )
        raise BoatyardError(
            f"The Hugging Face Hub has no dataset {repo.name} that you can see.",
            f"Check the name: GitHub's is gh://{repo.name}, and the Harbor hub's is "
            f"harbor://{repo.name}. If it is private: {LOG_IN}",
        )

    def _check_labels(self, offers: Sequence[Offer]) -> None:
        """For tasks that came with no checksum, a label's digest is the one that there is."""
        rows = (read_task(self._folder, self._folder / offer.name) for offer in offers)
        void = {Reason.STALE_LABEL, Reason.EDITED_LABEL}
        if stale := [row.name for row in rows if void.intersection(row.label.reason_codes)]:
            self.notes.append(
                f"The labels of {some_of(stale)} do not match their files, so they count as "
                "unverified. `boatyard quality run` checks them again."
            )


@contextlib.contextmanager
def _working_in(folder: Path) -> Iterator[Path]:
    """Downloads outlive a pull that was stopped. One that brought nothing leaves nothing."""
    if (folder / "task.toml").exists():
        raise OutputError(f"{folder} is a task.", "Name a folder for tasks with --out.")
    scratch = folder / STATE / "pull"
    created = [path for path in scratch.parents if not os.path.lexists(path)]
    with locked_folder(scratch, f"pulling into {folder}"):
        is_done = False
        try:
            yield scratch
            is_done = True
        finally:
            if is_done or not any(any(scratch.glob(f"{kind}/*")) for kind in _RESUMED):
                shutil.rmtree(scratch, ignore_errors=True)
            for path in created:
                with contextlib.suppress(OSError):
                    path.rmdir()
