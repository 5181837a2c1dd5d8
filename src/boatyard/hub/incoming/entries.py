"""Turns a task's files in a store into entries, with the modes and links that the store lost."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from boatyard.dataset.overview import texts_at
from boatyard.hub.errors import DamageError
from boatyard.hub.incoming.offers import Offer
from boatyard.hub.store import Blob, Store
from boatyard.hub.trees import FOLDER, LINK, PLAIN, PROGRAM, Entry, plain_mode
from boatyard.task.config import MAX_CONFIG_BYTES
from boatyard.task.shared_files import file_digest

# Repo2RLEnv's releases list each file's mode and SHA-256 here.
_BUNDLE = "bundle-files.json"


def needed_files(offer: Offer) -> Iterator[tuple[str, Blob]]:
    """By their whole paths. The copies that stand in for links are not needed."""
    links = tuple(f"{path}/" for path in offer.record.links) if offer.record else ()
    for path, blob in offer.files.items():
        if blob.mode != LINK and not f"{path}/".startswith(links):
            yield f"{offer.folder}/{path}" if offer.folder else path, blob


class Entries:
    """A file's `content` is where the store has put it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, offer: Offer) -> list[Entry]:
        start = len(offer.folder) + bool(offer.folder)
        places = {p[start:]: self._store.fetch(p, blob) for p, blob in needed_files(offer)}
        if record := offer.record:
            modes = {path: plain_mode(record.modes.get(path, PLAIN)) for path in places}
            others = [Entry(path, LINK, target) for path, target in record.links.items()]
            others += (Entry(path, FOLDER) for path in record.empty_folders)
        else:
            modes = self._modes(offer, places)
            others = [Entry(p, LINK, b.oid) for p, b in offer.files.items() if b.mode == LINK]
        return [*(Entry(path, modes[path], str(place)) for path, place in places.items()), *others]

    def _modes(self, offer: Offer, places: Mapping[str, Path]) -> dict[str, int]:
        """What the publisher stated. Failing that, a script is a program."""
        stated = self._stated(offer, places)
        declared = _declared(places.get("task.toml"))
        # A repository that came through the Hub has lost every run bit.
        has_modes = any(b.mode != LINK and b.mode & 0o100 for b in offer.files.values())

        def is_program(path: str) -> bool:
            if path in stated:
                return bool(stated[path] & 0o100)
            if has_modes:
                return bool(offer.files[path].mode & 0o100)
            return path in declared if declared else _is_script(path, places[path])

        return {path: PROGRAM if is_program(path) else PLAIN for path in places}

    def _stated(self, offer: Offer, places: Mapping[str, Path]) -> dict[str, int]:
        """A new label changes task.toml, so it is not held to the list's digest."""
        stated = {}
        for path, place in places.items():
            if known := self._bundle.get(f"{offer.folder.partition('/')[2]}/{path}"):
                stated[path], digest = known
                if path != "task.toml" and digest != file_digest(place):
                    raise DamageError(f"{path!r} does not match its digest in {_BUNDLE}.")
        return stated

    @cached_property
    def _bundle(self) -> dict[str, tuple[int, str]]:
        if not (blob := self._store.at_root().get(_BUNDLE)):
            return {}
        try:
            files = json.loads(self._store.fetch(_BUNDLE, blob).read_bytes())["files"]
            return {path: (int(row["mode"]), str(row["sha256"])) for path, row in files.items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return {}  # Some other file of that name.


def _declared(config: Path | None) -> set[str]:
    if not config or config.stat().st_size > MAX_CONFIG_BYTES:
        return set()
    try:
        tables = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError):
        return set()
    return set(texts_at(tables, "metadata.repo2env.executable_files"))


def _is_script(path: str, place: Path) -> bool:
    with place.open("rb") as file:
        return path.endswith(".sh") or file.read(4).startswith((b"#!/", b"#! /", b"\x7fELF"))
