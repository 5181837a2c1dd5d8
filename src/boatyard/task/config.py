"""task.toml as plain tables, and the digest that ties a label to a task's files."""

import hashlib
import json
import os
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boatyard.task.errors import BoatyardError
from boatyard.task.shared_files import file_digest

FORMAT_VERSION = 1
MAX_CONFIG_BYTES = 1 << 20
LINK = "-> "
_PENDING = ".task.toml.pending"  # A labelling that was killed leaves it.
NOT_OF_THE_TASK = (".git", _PENDING)
_MAX_REMEMBERED = 16_384
_linked: dict[tuple[int, int], tuple[tuple[int, ...], str]] = {}


def read_config(task: Path) -> dict[str, Any]:
    """It always has a `metadata.boatyard` table, so that labelling leaves the digest alone."""
    path = task / "task.toml"
    try:
        if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
            raise ValueError("it has no task.toml of up to 1 MB")
        table = config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in ("metadata", "boatyard"):
            if not isinstance(table := table.setdefault(key, {}), dict):
                raise ValueError(f"`{key}` is not a table")
    except (OSError, ValueError, RecursionError) as error:
        raise BoatyardError(
            f"{task} is not a readable task: {error}",
            "Name a folder whose task.toml is valid TOML, saved as UTF-8.",
        ) from error
    if (version := table.get("format_version", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
        raise BoatyardError(f"{task} has the unknown format {version!r}.", "Upgrade Boatyard.")
    return config


def task_digest(task: str | os.PathLike[str]) -> str:
    """Covers every file's name and content, and all of task.toml but its labels.

    Run bits are left out: hubs and zip files lose them, and Harbor restores those it needs.
    """
    return digest_with(Path(task), read_config(Path(task)))


def digest_with(task: Path, config: Mapping[str, Any]) -> str:
    """`task_digest`, for a caller that already has `read_config(task)`."""
    return digest_of(file_digests(task), config)


def digest_of(files: Mapping[str, str], config: Mapping[str, Any]) -> str:
    """`task_digest`, for a caller that also has `file_digests(task)`."""
    metadata = dict(config["metadata"])
    for owner in ("boatyard", "repo2env"):
        if isinstance(table := metadata.get(owner), dict):
            metadata[owner] = {key: value for key, value in table.items() if key != "evaluation"}
    unlabelled = {**config, "metadata": metadata}
    entries = {**files, "task.toml": json.dumps(unlabelled, sort_keys=True, default=str)}
    return "sha256:" + hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()


def file_digests(task: Path) -> dict[str, str]:
    """Every file but task.toml, by its path in the task. A link has `LINK` and its target."""
    entries, folders = {}, [("", os.fspath(task))]
    settled = time.time() - 1
    for prefix, folder in folders:
        for entry in list(os.scandir(folder)):
            name = prefix + entry.name
            if name in ("task.toml", ".git") or (name == _PENDING and not entry.is_symlink()):
                continue
            if entry.is_file(follow_symlinks=False):
                entries[name] = _content_digest(entry, settled)
            elif entry.is_symlink():
                entries[name] = f"{LINK}{Path(entry.path).readlink()}"
            elif entry.is_dir():
                folders.append((f"{name}/", entry.path))
    return entries


def _content_digest(entry: os.DirEntry[str], settled: float) -> str:
    """A file that many tasks link to is read once, for as long as it does not change."""
    status = entry.stat()
    # A file written within the last moment could be written again with no change to its time.
    if status.st_nlink == 1 or status.st_mtime > settled:
        return file_digest(entry.path)
    # Each new link moves the change time, so a file's newer state replaces its older.
    file = status.st_dev, status.st_ino
    state = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    known, digest = _linked.get(file, ((), ""))
    if known != state:
        if len(_linked) >= _MAX_REMEMBERED:
            _linked.clear()
        _linked[file] = state, (digest := file_digest(entry.path))
    return digest
