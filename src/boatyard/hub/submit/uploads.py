"""Packs and uploads each task, then their dataset. One's failure costs only itself."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from boatyard.hub.errors import some_of
from boatyard.hub.images.proof import Prover
from boatyard.hub.submit.client import OUTAGES, Client, spoken
from boatyard.hub.submit.listing import Listing
from boatyard.hub.submit.packing import pack
from boatyard.hub.submit.results import SubmittedPackage
from boatyard.hub.trees import Tree, TreeReader
from boatyard.sandbox.scratch import require_space
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Status

_PATIENCE = 5


@dataclass(frozen=True)
class Upload:
    """`tree` is that of the task at `path`, or of its copy on a prebuilt image."""

    path: Path
    name: str
    tree: Tree


@dataclass
class Uploader:
    """With no `client` it is a dry run. `left_out` has the files that no package holds."""

    client: Client | None
    prover: Prover
    scratch: Path
    left_out: set[str] = field(default_factory=set)
    _outages: list[str] = field(default_factory=list)
    _reader: TreeReader = field(default_factory=TreeReader)
    _proving: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def send_tasks(
        self, uploads: Sequence[Upload], width: int, report: Callable[[int, int], None]
    ) -> list[SubmittedPackage]:
        done: list[SubmittedPackage] = []
        waiting = iter(uploads)

        async def work() -> None:
            for upload in waiting:
                try:
                    self._require_hub()
                    with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                        done.append(await self._send_task(upload, Path(folder)))
                except Exception as error:  # Harbor's client and its libraries share no type.
                    done.append(self._failure(upload.path, upload.name, error))
                report(len(done), len(uploads))

        report(0, len(uploads))
        await asyncio.gather(*(work() for _ in range(width)))
        return done

    async def _send_task(self, upload: Upload, scratch: Path) -> SubmittedPackage:
        packed = pack(upload.tree, upload.name, scratch)
        self.left_out.update(packed.dropped, packed.altered)
        is_in_doubt = bool(packed.altered) and packed.label.status == Status.VERIFIED
        if is_in_doubt and self.client:
            async with self._proving:
                flaw = await self.prover.flaw(
                    packed.folder, packed.label, task_digest(packed.folder)
                )
            if flaw:
                raise BoatyardError(
                    f"The hub would not keep {some_of(packed.altered)} as it is. Then {flaw}",
                    "Use plain files, and none that .gitignore leaves out.",
                )
        content_hash = packed.seal(was_run_again=is_in_doubt)
        self._reader.refuse_changed(upload.tree)
        sent = SubmittedPackage(
            upload.path, upload.name, "planned", content_hash, packed.label.status.value
        )
        if self.client is None:
            return sent
        outcome = await self.client.publish_task(packed.folder, upload.name, content_hash)
        self._outages.clear()
        return replace(sent, outcome=outcome)

    async def send_dataset(
        self, listing: Listing, tasks: Sequence[SubmittedPackage], own_names: Mapping[Path, str]
    ) -> SubmittedPackage:
        folder = self.scratch / "dataset"
        try:
            self._require_hub()
            manifest = listing.write(tasks, own_names, folder)
            if not manifest.tasks:
                raise BoatyardError("None of its tasks is on the hub.")
            content_hash = f"sha256:{manifest.compute_content_hash()}"
            sent = SubmittedPackage(listing.root, listing.name, "planned", content_hash)
            if self.client is None:
                return sent
            outcome = await self.client.publish_dataset(folder, listing.name, content_hash)
            return replace(sent, outcome=outcome)
        except Exception as error:
            return self._failure(listing.root, listing.name, error)

    def _require_hub(self) -> None:
        """Or else each of thousands of tasks would wait out its own retries."""
        if len(self._outages) >= _PATIENCE:
            raise BoatyardError(f"It was not tried, as the hub keeps failing: {self._outages[0]}")

    def _failure(self, path: Path, name: str, error: Exception) -> SubmittedPackage:
        require_space(self.scratch)
        if isinstance(error, OUTAGES):
            self._outages.append(spoken(error))
        return SubmittedPackage(path, name, "failed", error=spoken(error))
