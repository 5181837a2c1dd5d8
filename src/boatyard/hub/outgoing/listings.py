"""The files that list a dataset's tasks: for Repo2RLEnv, for Harbor, and for the Hub's viewer."""

import json
from collections import Counter
from collections.abc import Sequence

from boatyard.hub.index import FORMAT_VERSION, Record
from boatyard.task.label import Status

MANIFEST, REGISTRY, TABLE = "manifest.json", "registry.json", "data/tasks.jsonl"
LISTINGS = (MANIFEST, REGISTRY, TABLE)
# Stated in the card, since the viewer cannot tell a column's type from rows that leave it empty.
COLUMNS = {
    "task_id": "string",
    "status": "string",
    "instruction": "string",
    "recipe": "string",
    "language": "string",
    "source": "string",
    "revision": "string",
    "licence": "string",
    "tags": "list",
    "profile": "string",
    "checks_passed": "list",
    "reason_codes": "list",
    "attempts": "int64",
    "pass_rate": "float64",
    "digest": "string",
    "path": "string",
    "archive": "string",
}


def listings(name: str, url: str, records: Sequence[Record], commit: str) -> dict[str, bytes]:
    table = "".join(json.dumps(_row(record)) + "\n" for record in records)
    return {
        MANIFEST: json.dumps(_manifest(name, records), indent=1).encode(),
        REGISTRY: json.dumps([_registry(name, url, records, commit)], indent=1).encode(),
        TABLE: table.encode(),
    }


def status_of(record: Record) -> str:
    return record.status or Status.UNVERIFIED


def _row(record: Record) -> dict[str, object]:
    attempts = sum(len(tally.rewards) for tally in record.tallies)
    own = {
        "task_id": record.id,
        "status": status_of(record),
        "checks_passed": record.passed,
        "attempts": attempts,
        "pass_rate": sum(tally.passes for tally in record.tallies) / attempts if attempts else None,
        "path": record.folder,
    }
    return {key: own[key] if key in own else getattr(record, key) for key in COLUMNS}


def _manifest(name: str, records: Sequence[Record]) -> dict[str, object]:
    """With the keys that Repo2RLEnv's has, where they apply."""
    rows = [
        {
            "task_id": record.id,
            "path": record.folder,
            **({"archive": record.archive} if record.archive else {}),
            "repo": record.source,
            "ref": record.revision,
            "quality_status": status_of(record),
            "digest": record.digest,
        }
        for record in records
    ]
    return {
        "format": "boatyard-dataset",
        "format_version": FORMAT_VERSION,
        "dataset": name,
        "pipeline": ",".join(sorted({record.recipe for record in records if record.recipe})),
        "task_count": len(rows),
        "quality_counts": Counter(map(status_of, records)),
        "tasks": rows,
    }


def _registry(name: str, url: str, records: Sequence[Record], commit: str) -> dict[str, object]:
    """Harbor checks out folders, so it has no use for a task in an archive."""
    tasks = [
        {"name": record.id, "git_url": url, "git_commit_id": commit, "path": record.folder}
        for record in records
        if not record.archive
    ]
    description = f"{len(tasks):,} of the {len(records):,} tasks of {name}."
    if len(tasks) < len(records):
        description += f" The rest are in archives: get them with `boatyard pull {name}`."
    return {
        "name": name.partition("/")[2],
        "version": "1.0",
        "description": description,
        "tasks": tasks,
    }
