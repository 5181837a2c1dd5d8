"""Repo2RLEnv's label, held against the hash of the bundle that it was written for."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boatyard.task.label import Label, Status, repo2rlenv_label
from boatyard.task.reasons import Reason


def their_label(
    task: Path, config: Mapping[str, Any], files: Mapping[str, str] | None
) -> Label | None:
    """With no `files`, or no hash in the label, it is taken as it stands."""
    label = repo2rlenv_label(config)
    if label is None or label.status == Status.UNVERIFIED or files is None:
        return label
    subject = config["metadata"]["repo2env"]["evaluation"].get("subject_bundle_hash")
    is_stale = subject and subject != _bundle_hash(task, config, files)
    return Label(reason_codes=(Reason.STALE_LABEL,)) if is_stale else label


def _bundle_hash(task: Path, config: Mapping[str, Any], files: Mapping[str, str]) -> str:
    """As Repo2RLEnv 0.9 computes it, but a label of Boatyard's does not count as a change."""
    metadata = {key: value for key, value in config["metadata"].items() if key != "boatyard"}
    table = metadata["repo2env"] = dict(metadata["repo2env"])
    for key in ("bundle_hash", "evaluation"):
        table.pop(key, None)
    tracked = table.get("tracked_files")
    modeless = set(map(str, tracked)) if isinstance(tracked, list) else set()
    described: dict[str, dict[str, object]] = {}
    for name, digest in files.items():
        described[name] = {"sha256": digest}
        if name not in modeless:
            described[name]["mode"] = 0o755 if (task / name).lstat().st_mode & 0o100 else 0o644
    record = {"configuration": {**config, "metadata": metadata}, "files": described}
    text = json.dumps(record, sort_keys=True, separators=(",", ":"), default=str)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
