"""One revision of a published dataset, wherever it is kept."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from boatyard.hub.trees import Entry, file_names

_SHA256_LENGTH = 64


class Blob(NamedTuple):
    """`oid` is git's name for a file, or its SHA-256 if it `is_large`, or a link's target.

    `mode` is an `Entry`'s, or 0 where the store keeps none.
    """

    oid: str
    size: int
    is_large: bool = False
    mode: int = 0

    def is_entry(self, entry: Entry, root: Path) -> bool:
        if self.is_large or len(self.oid) != _SHA256_LENGTH:
            return self.oid == (entry.content if self.is_large else entry.blob)
        return self.is_file(root / entry.path)

    def is_file(self, path: Path) -> bool:
        if self.is_large or len(self.oid) != _SHA256_LENGTH:
            return self.oid == file_names(path)[0 if self.is_large else 1]
        return self.oid in oids_of(path.read_bytes())


class Store(Protocol):
    revision: str

    def below(self, folder: str) -> Mapping[str, Blob]:
        """Every file, by its whole path. Empty if there is no such folder; "" is the root."""

    def at_root(self) -> Mapping[str, Blob]:
        """The files that are in no folder."""

    def fetch(self, path: str, blob: Blob) -> Path:
        """A local file with the blob's content, which the caller leaves as it is."""


def oids_of(data: bytes) -> tuple[str, ...]:
    """Every `oid` that it may get: as a large file, and under either of git's two hashes."""
    head = b"blob %d\0" % len(data)
    hashes = hashlib.sha256(), hashlib.sha1(head), hashlib.sha256(head)
    for each in hashes:
        each.update(data)
    return tuple(each.hexdigest() for each in hashes)
