"""`boatyard validate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boatyard.cli import options
from boatyard.cli.findings import findings_text
from boatyard.task.text import counted

if TYPE_CHECKING:
    from boatyard.quality.static.validation import Validation


def validate(
    path: Annotated[Path, typer.Argument(help="A task, or a folder with tasks below it.")],
    workers: Annotated[
        int | None, typer.Option(help="How many processes read tasks.  [default: one a core]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check Harbor tasks by reading them. Runs nothing of theirs."""
    from boatyard.quality.static import validation

    result = validation.validate(path, workers=workers)
    print(_json(result) if as_json else _text(result))
    raise typer.Exit(1 if any(task.reason_codes for task in result.tasks) else 0)


def _json(result: "Validation") -> str:
    tasks = [
        {
            "path": str(task.path),
            "reason_codes": task.reason_codes,
            "findings": [finding.model_dump() for finding in task.findings],
        }
        for task in result.tasks
    ]
    return json.dumps({"tasks": tasks, "notes": result.notes, "seconds": round(result.seconds, 3)})


def _text(result: "Validation") -> str:
    failed = sum(bool(task.reason_codes) for task in result.tasks)
    warned = sum(bool(task.findings) for task in result.tasks) - failed
    total = len(result.tasks)
    parts = (
        findings_text({str(task.path): task.findings for task in result.tasks}),
        "\n".join(f"Note: {note}" for note in result.notes),
        f"{counted(total, 'task')} in {result.seconds:.1f} s: {failed:,} with errors, "
        f"{warned:,} with warnings only, {total - failed - warned:,} clean",
    )
    return "\n\n".join(filter(None, parts))
