"""Writes a label into task.toml, and leaves the rest of the file as it was."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from boatyard.task.atomic import replace_text
from boatyard.task.label import Label


def with_label(text: str, label: Label) -> str:
    document = tomlkit.parse(text)
    metadata = document.setdefault("metadata", tomlkit.table(is_super_table=True))
    metadata.setdefault("boatyard", tomlkit.table(is_super_table=True))
    metadata["boatyard"]["evaluation"] = _table(label.as_table())
    return tomlkit.dumps(document)


def write_label(task: Path, label: Label) -> None:
    path = task / "task.toml"
    replace_text(path, with_label(path.read_bytes().decode(), label))


def _table(values: Mapping[str, Any]) -> Any:
    """Each finding and check takes one line."""
    table = tomlkit.table()
    for key, value in values.items():
        if isinstance(value, dict):
            value = _table(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            rows = tomlkit.array()
            rows.extend(map(_inline, value))
            value = rows.multiline(True)
        table[key] = value
    return table


def _inline(values: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table
