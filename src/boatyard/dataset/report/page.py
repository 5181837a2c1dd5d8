"""Puts the page together."""

import base64
import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2

from boatyard.dataset.overview import BATCH, WORST_FIRST, Totals, in_batches
from boatyard.dataset.report.charts import charts
from boatyard.dataset.report.contents import MAX_LINES, bytes_allowed
from boatyard.dataset.report.funnel import Funnel, read_funnel
from boatyard.dataset.report.packing import Batch, Entry, pack
from boatyard.dataset.report.target import choose_target, write_target
from boatyard.dataset.report.text import field, file_name
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.task.errors import BoatyardError

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("base.css", "overview.css", "table.css", "task.css")
# These are joined into one module, so each may use what those before it declare.
_SCRIPTS = ("dom.js", "data.js", "address.js", "table.js", "excerpts.js", "task.js", "main.js")


def write_report(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Writes one offline HTML page about the tasks at or below `path`, and returns its path.

    With no `out`, that is report.html in a folder of tasks, or NAME-report.html beside one task.
    """
    root = root_of(path)
    try:
        tasks = find_tasks(path)
    except BoatyardError:
        # A run that kept nothing still has a funnel, and it is the one most worth seeing.
        if not read_funnel(root, []).runs:
            raise
        tasks = []
    target = choose_target(root, tasks, out)
    allowed = bytes_allowed(len(tasks))
    batches = list(in_batches(partial(pack, root, allowed), tasks))
    write_target(target, _render(root, read_funnel(root, tasks), batches, allowed))
    return target


def _render(root: Path, funnel: Funnel, batches: Sequence[Batch], allowed: int) -> Iterator[str]:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"field": field, "number": "{:,}".format, "sha256": _sha256}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    entries = [entry for batch in batches for entry in batch.entries]
    return templates.get_template("page.html").generate(
        title=file_name(root.resolve().name),
        written=datetime.now(UTC),
        version=version("boatyard"),
        statuses=WORST_FIRST,
        totals=sum((batch.totals for batch in batches), Totals.of([])),
        funnel=funnel,
        charts=charts(entries),
        count=len(entries),
        index={
            "batch": BATCH,
            "statuses": WORST_FIRST,
            "columns": [column.name for column in dataclasses.fields(Entry)],
            "rows": [list(vars(entry).values()) for entry in entries],
        },
        batches=batches,
        allowed_bytes=allowed,
        allowed_lines=MAX_LINES,
        style=_joined(_STYLES),
        script=_joined(_SCRIPTS),
    )


def _joined(names: Sequence[str]) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _sha256(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
