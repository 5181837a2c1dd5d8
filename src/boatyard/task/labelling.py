"""Writes a label into task.toml, and leaves the rest of the file as it was."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from boatyard.task.atomic import replace_text
from boatyard.task.label import Label


def with_label(text: str, label: Label) -> str:
    if text.startswith("\ufeff"):
        return "\ufeff" + with_label(text[1:], label)
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return with_label(text.replace("\r\n", "\n"), label).replace("\n", "\r\n")
    document = tomlkit.parse(text)
    table: Any = document
    for key in ("metadata", "boatyard"):
        if key not in table:
            table[key] = {} if isinstance(table, InlineTable) else tomlkit.table(True)
        table = table[key]
    values = label.as_table()
    if isinstance(table, InlineTable):
        table["evaluation"] = _inline(values)
    else:
        table["evaluation"] = _table(values, _comments_after(table.get("evaluation")))
    return tomlkit.dumps(document)


def _comments_after(old: object) -> list[str]:
    """They are about the next table, but tomlkit counts them as this one's."""
    lines = old.as_string().splitlines() if isinstance(old, Table) else []
    ending = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), reversed(lines))
    return [line for line in ending if line.strip()][::-1]


def write_label(task: Path, label: Label) -> None:
    path = task / "task.toml"
    replace_text(path, with_label(path.read_bytes().decode(), label))


def _table(values: Mapping[str, Any], comments: Sequence[str]) -> Any:
    """Each finding and check takes one line."""
    table = tomlkit.table()
    for key, value in values.items():
        if isinstance(value, dict):
            value, comments = _table(value, comments), ()
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            rows = tomlkit.array()
            rows.extend(map(_inline, value))
            value = rows.multiline(True)
        table[key] = value
    for line in comments:
        table.append(None, tomlkit.parse(f"{line}\n").body[0][1])
    return table


def _inline(values: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table
