"""What a dataset on the Hub holds before a push."""

from collections.abc import Mapping
from dataclasses import dataclass

from boatyard.hub.index import TASKS, Index, Record
from boatyard.hub.store import Blob


@dataclass(frozen=True)
class Remote:
    """`folders` has the files below tasks/, by folder and then by their path in it."""

    files: Mapping[str, Blob]
    index: Index
    folders: Mapping[str, Mapping[str, Blob]]

    @classmethod
    def of(cls, files: Mapping[str, Blob], index: Index) -> "Remote":
        """It forgets a task that someone has deleted from the Hub."""
        folders: dict[str, dict[str, Blob]] = {}
        for path, blob in files.items():
            if path.startswith(f"{TASKS}/") and len(parts := path.split("/", 2)) == 3:
                folders.setdefault(f"{TASKS}/{parts[1]}", {})[parts[2]] = blob
        gone = (
            name
            for name, record in index.tasks.items()
            if (record.archive not in files if record.archive else record.folder not in folders)
        )
        return cls(files, index.after(Index(removed=tuple(gone))), folders)

    def strangers(self) -> dict[str, Record]:
        """Tasks that another tool put there."""
        known = {record.folder for record in self.index.tasks.values()}
        folders = (f for f, files in self.folders.items() if "task.toml" in files)
        names = (folder.partition("/")[2] for folder in folders if folder not in known)
        return {name: Record(name=name) for name in names}
