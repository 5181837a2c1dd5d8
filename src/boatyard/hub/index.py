"""What `push` says of the tasks that it published, and `pull` holds them to.

Each commit that brings tasks also brings a part of the index, so every commit is a whole dataset.
A push's last commit folds the parts into one file.
"""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, JsonValue

from boatyard.dataset import manifest
from boatyard.dataset.pass_rates import Tally
from boatyard.hub import limits
from boatyard.hub.store import Store
from boatyard.task.errors import BoatyardError

FORMAT_VERSION = 1
TASKS, ARCHIVES, OWN = "tasks", "archives", "boatyard"
INDEX, PARTS = f"{OWN}/index.json.gz", f"{OWN}/parts"


class Record(BaseModel, frozen=True):
    """`name` is the task's path below the folder that was pushed, and `checksum` its `Tree`'s.

    A task is either in an `archive` or a folder. The Hub keeps only names and content, so for a
    folder the rest is here: `modes` other than 644, `links` and `empty_folders`.
    """

    name: str
    checksum: str = ""
    files: int = 0
    archive: str = ""
    modes: Mapping[str, int] = {}
    links: Mapping[str, str] = {}
    empty_folders: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()
    digest: str = ""
    status: str = ""
    profile: str = ""
    reason_codes: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    recipe: str = ""
    language: str = ""
    source: str = ""
    revision: str = ""
    licence: str = ""
    tags: tuple[str, ...] = ()
    instruction: str = ""

    @property
    def id(self) -> str:
        """Repo2RLEnv and Harbor look one level deep."""
        return self.name.replace("/", "__")

    @property
    def folder(self) -> str:
        return f"{TASKS}/{self.id}"


class Index(BaseModel, frozen=True):
    """`manifests` are by the folder that each belongs in. `commit` is what registry.json pins.

    `written` has the oids of the listings, and `card` the card's settings, as `push` left them.
    Whatever differs from those is someone's edit.
    """

    format_version: int = FORMAT_VERSION
    tasks: Mapping[str, Record] = {}
    removed: tuple[str, ...] = ()
    archives: tuple[str, ...] = ()
    manifests: Mapping[str, manifest.Manifest] = {}
    commit: str = ""
    written: Mapping[str, tuple[str, ...]] = {}
    card: Mapping[str, JsonValue] = {}

    def after(self, *parts: "Index") -> "Index":
        """`archives` keeps those that no task is in any more, until a push deletes them."""
        tasks, archives = dict(self.tasks), set(self.archives)
        for part in parts:
            for name in part.removed:
                tasks.pop(name, None)
            tasks |= part.tasks
            archives |= {record.archive for record in part.tasks.values() if record.archive}
        return self.model_copy(update={"tasks": tasks, "archives": tuple(sorted(archives))})

    def packed(self) -> bytes:
        fields = self.model_dump(mode="json", exclude={"tasks"})
        tasks = {k: v.model_dump(mode="json", exclude_defaults=True) for k, v in self.tasks.items()}
        return gzip.compress(json.dumps({**fields, "tasks": tasks}).encode(), 6, mtime=0)


def read_index(store: Store) -> Index:
    """An empty one, for a dataset that another tool published."""
    files = store.below(OWN)
    whole = _read(store.fetch(INDEX, files[INDEX]), INDEX) if INDEX in files else Index()
    parts = sorted(path for path in files if path.startswith(f"{PARTS}/"))
    return whole.after(*(_read(store.fetch(path, files[path]), path) for path in parts))


def part_path(number: int) -> str:
    return f"{PARTS}/{number:06}.json.gz"


def _read(path: Path, name: str) -> Index:
    try:
        data = bytearray()
        with gzip.open(path) as file:
            while chunk := file.read(1 << 20):
                data += chunk
                if len(data) > limits.INDEX_BYTES:
                    raise ValueError
        fields = json.loads(data)
        del data
        versions = (m["format_version"] for m in fields.get("manifests", {}).values())
        if fields["format_version"] > FORMAT_VERSION or any(
            version > manifest.FORMAT_VERSION for version in versions
        ):
            raise BoatyardError("The dataset was pushed by a newer Boatyard.", "Upgrade Boatyard.")
        index = Index.model_validate(fields)
        if any(key != record.name for key, record in index.tasks.items()):
            raise ValueError
    except (
        *(gzip.BadGzipFile, EOFError, zlib.error),
        *(ValueError, LookupError, TypeError, AttributeError, RecursionError),
    ):
        raise BoatyardError(
            f"The dataset's {name!r} is damaged, or over {limits.INDEX_BYTES >> 20:,} MB.",
            "Restore it from the dataset's history, or pull an earlier revision with NAME@COMMIT.",
        ) from None
    return index
