"""`boatyard report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from boatyard.cli.options import Json
from boatyard.task.text import printable

_OUT = "The page to write.  [default: PATH/report.html, or NAME-report.html beside one task]"


def report(
    path: Annotated[Path, typer.Argument(help="One task, or a folder with tasks below it.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=_OUT)] = None,
    as_json: Json = False,
) -> None:
    """Write one offline HTML page about a folder of tasks."""
    from boatyard.dataset.report.page import write_report

    page = write_report(path, out)
    size = page.stat().st_size
    if as_json:
        print(json.dumps({"out": str(page.absolute()), "bytes": size}))
    else:
        print(f"Wrote {printable(str(page))} ({size / 1000:,.0f} KB). Open it in a browser.")
