"""The dataset's card. Whatever someone else wrote in it stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from boatyard.author.prompting import render
from boatyard.hub.index import Record
from boatyard.hub.outgoing.listings import COLUMNS, TABLE, status_of
from boatyard.sources.licence import UNKNOWN

CARD = "README.md"
_START = "<!-- boatyard: each push writes this part again. Add your own text above or below it. -->"
_END = "<!-- /boatyard -->"
_FRONT = re.compile(r"\A\s*---[ \t]*\r?\n(.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_ROWS, _REVISIONS, _CELL = 200, 3, 250
# The Hub refuses a card whose licence is not on its list.
_LICENCES = {
    *("agpl-3.0", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "bsl-1.0", "cc-by-4.0"),
    *("cc-by-sa-3.0", "cc-by-sa-4.0", "cc0-1.0", "epl-2.0", "gpl-2.0", "gpl-3.0", "isc"),
    *("lgpl-2.1", "lgpl-3.0", "mit", "mpl-2.0", "unlicense", "zlib"),
}
_SIZES = ((1000, "n<1K"), (10_000, "1K<n<10K"), (100_000, "10K<n<100K"), (10**6, "100K<n<1M"))
_CHECKS = {
    "static": "Its files are well formed.",
    "oracle": "Its solution gets the full reward.",
    "nop": "Doing nothing fails.",
    "leaks": "The agent's sandbox does not give the answer away.",
    "repeat": "Its rewards are the same each time.",
    "cheat": "Known cheats fail.",
    "ablation": "Parts of the solution alone fail.",
    "variant": "Other honest solutions pass.",
}


def card_settings(records: Sequence[Record]) -> dict[str, Any]:
    licences = sorted({_hub_licence(record.licence) for record in records})
    features = [
        {"name": name, **({"sequence": "string"} if kind == "list" else {"dtype": kind})}
        for name, kind in COLUMNS.items()
    ]
    return {
        "license": licences[0] if len(licences) == 1 else licences,
        "task_categories": ["reinforcement-learning"],
        "tags": ["harbor", "boatyard"],
        "size_categories": [next(label for below, label in _SIZES if len(records) < below)],
        # With no `configs`, the viewer takes every task's own JSON and text files for data.
        "configs": [{"config_name": "default", "data_files": [{"split": "train", "path": TABLE}]}],
        "dataset_info": {"features": features},
    }


def write_card(
    name: str, url: str, records: Sequence[Record], old: str, written: Mapping[str, Any]
) -> str:
    """`old` is the card that is there, and `written` the settings that the last push gave."""
    old = old.removeprefix("\ufeff")
    front = _FRONT.match(old)
    head = _front_matter(front, card_settings(records), written)
    before, _, rest = old[front.end() if front else 0 :].partition(_START)
    after = rest.partition(_END)[2] if _END in rest else f"\n{rest}"
    if not rest:
        before = f"{before.rstrip()}\n\n" if before.strip() else f"\n# {_text(name)}\n\n"
    return f"{head}{before}{_START}\n\n{_section(name, url, records)}\n\n{_END}{after}"


def _front_matter(
    front: re.Match[str] | None, settings: Mapping[str, Any], written: Mapping[str, Any]
) -> str:
    text = front[0].rstrip("\r\n") + "\n" if front else ""
    try:
        old = (front and yaml.safe_load(front[1] or "")) or {}
    except (yaml.YAMLError, ValueError, RecursionError):
        return text
    if not isinstance(old, dict):
        return text
    ours = {key for key in settings if key not in old or old[key] == written.get(key)}
    if old.get("configs", settings["configs"]) != settings["configs"] and "configs" not in ours:
        ours.discard("dataset_info")
    new = old | {key: value for key, value in settings.items() if key in ours}
    if new == old:
        return text
    return f"---\n{yaml.safe_dump(new, sort_keys=False, allow_unicode=True)}---\n"


def _section(name: str, url: str, records: Sequence[Record]) -> str:
    statuses = Counter((status_of(record), record.profile) for record in records)
    passed = Counter(kind for record in records for kind in record.passed)
    sources: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        sources[record.source, record.licence].append(record)
    largest = sorted(sources.items(), key=lambda item: (-len(item[1]), item[0]))
    return render(
        Path(__file__).with_name("card.md.j2"),
        name=name,
        short_name=name.partition("/")[2],
        url=url,
        total=f"{len(records):,}",
        nested=any("/" in record.name for record in records),
        archived=sum(bool(record.archive) for record in records),
        folders=sum(not record.archive for record in records),
        statuses=_rows((*key, count) for key, count in statuses.most_common()),
        checks=_rows((kind, _CHECKS.get(kind, ""), count) for kind, count in passed.most_common()),
        recipes=_counted((record.recipe, record.language) for record in records),
        licences=_counted((record.licence or UNKNOWN,) for record in records),
        sources=_rows((s, _revisions(own), licence, len(own)) for (s, licence), own in largest),
        more_sources=max(len(largest) - _ROWS, 0),
    )


def _revisions(records: Sequence[Record]) -> str:
    known = sorted({record.revision for record in records if record.revision})
    more = f" and {len(known) - _REVISIONS:,} more" if len(known) > _REVISIONS else ""
    return ", ".join(known[:_REVISIONS]) + more


def _counted(keys: Iterable[tuple[str, ...]]) -> list[str]:
    return _rows((*key, count) for key, count in Counter(keys).most_common())


def _rows(rows: Iterable[tuple[str | int, ...]]) -> list[str]:
    cells = ([f"{c:,}" if isinstance(c, int) else _text(c) for c in row] for row in rows)
    return [f"| {' | '.join(row)} |" for row in cells][:_ROWS]


def _text(text: str) -> str:
    """A task's own words, which must make no markup, link or HTML."""
    plain = "".join(c if c.isprintable() else " " for c in text[:_CELL])
    marks = r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, lambda mark: f"&#{ord(mark[0])};", plain)


def _hub_licence(licence: str) -> str:
    if licence in ("", UNKNOWN):
        return "unknown"
    known = re.sub(r"-only$|-or-later$", "", licence.lower())
    return known if known in _LICENCES else "other"
