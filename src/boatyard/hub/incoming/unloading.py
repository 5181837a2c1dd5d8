"""Fetches the tasks that the folder lacks, each distinct file once."""

import contextlib
import itertools
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from boatyard.hub import limits
from boatyard.hub.archives import read_archive
from boatyard.hub.errors import DamageError
from boatyard.hub.incoming.entries import Entries, needed_files
from boatyard.hub.incoming.landing import Landing
from boatyard.hub.incoming.offers import Offer, Shipment
from boatyard.hub.repo import HubStore
from boatyard.hub.store import Blob, Store

_DOWNLOADS, _TASKS_AT_ONCE = 8, 64


def unload(
    shipment: Shipment, landing: Landing, scratch: Path, report: Callable[[str], None]
) -> None:
    groups: dict[str, list[Offer]] = defaultdict(list)
    for offer in filter(landing.needs, shipment.offers):
        groups[offer.record.archive if offer.record else ""].append(offer)
    total, done = sum(map(len, groups.values())), 0
    entries = Entries(shipment.store)
    for archive, offers in groups.items():
        for batch in [offers] if archive else itertools.batched(offers, _TASKS_AT_ONCE):
            if total > 1:
                report(f"Fetching tasks: {done:,} of {total:,}")
            if archive:
                _from_archive(shipment.store, archive, batch, landing, scratch)
            else:
                _from_folders(shipment.store, entries, batch, landing)
            done += len(batch)


def _from_folders(
    store: Store, entries: Entries, offers: Sequence[Offer], landing: Landing
) -> None:
    for offer in offers:
        size = sum(blob.size for blob in offer.files.values())
        if size > limits.BYTES_A_TASK or len(offer.files) > limits.ENTRIES_A_TASK:
            landing.failed[offer.name] = "It has more files or bytes than a task may."
    offers = [offer for offer in offers if offer.name not in landing.failed]
    files = {blob.oid: (path, blob) for offer in offers for path, blob in needed_files(offer)}
    if isinstance(store, HubStore):
        _fetch_all(store, files.values())
    for offer in offers:
        with _failing(landing, [offer]):
            landing.land(offer, entries.of(offer))


def _fetch_all(store: Store, files: Iterable[tuple[str, Blob]]) -> None:
    """This pool's threads are daemons, so Ctrl-C does not wait for a download or a rate limit."""

    def fetch(file: tuple[str, Blob]) -> None:
        with contextlib.suppress(DamageError):  # Each task that needs the file says so later.
            store.fetch(*file)

    with ThreadPool(_DOWNLOADS) as pool:
        try:
            list(pool.imap_unordered(fetch, files))
        except Exception:
            pool.terminate()
            pool.join()
            raise


def _from_archive(
    store: Store, archive: str, offers: Sequence[Offer], landing: Landing, scratch: Path
) -> None:
    # The pool of shared files knows a source by its path, so each archive has its own folder.
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with _failing(landing, offers):
        if not (blob := offers[0].archive):
            raise DamageError(f"The dataset does not hold its archive, {archive!r}.")
        tasks = read_archive(store.fetch(archive, blob), folder)
        for offer in offers:
            with _failing(landing, [offer]):
                landing.land(offer, tasks.get(offer.folder, []))
    shutil.rmtree(folder)


@contextlib.contextmanager
def _failing(landing: Landing, offers: Sequence[Offer]) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        text = f"{error.cause} {error.next_step}".strip()
        landing.failed |= {offer.name: text for offer in offers}
