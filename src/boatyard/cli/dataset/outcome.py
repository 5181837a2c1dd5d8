"""The options that the commands share, and what they print."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.dataset.curate.result import Curated, Dropped

_LISTED = 10
_QUIET_SECONDS = 5

Tasks = Annotated[Path, typer.Argument(help="One task, or a folder with tasks below it.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new or empty folder, outside the input.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done; write nothing.")]
Everything = Annotated[bool, typer.Option("--all", help=f"List every row, not {_LISTED} a kind.")]


def target(out: Path | None, dry_run: bool) -> Path | None:
    if out is None and not dry_run:
        raise typer.BadParameter("Name a new folder, or use --dry-run.", param_hint="--out")
    return None if dry_run else out


class Lines:
    """Progress, as a line now and then. A live bar needs a thread, which would stop the forks."""

    def __init__(self) -> None:
        self._at = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._at > _QUIET_SECONDS:
            self._at = time.monotonic()
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)


def finish(result: "Curated", as_json: bool, everything: bool, in_parts: bool = False) -> NoReturn:
    parts = Counter(name.partition("/")[0] for name in result.kept if in_parts)
    if as_json:
        answer = {
            "out": result.out and str(result.out.absolute()),
            "retained_tasks": len(result.kept),
            **({"parts": parts} if in_parts else {}),
            "dropped": Counter(each.reason_code for each in result.dropped),
            "tasks": [{"name": name, "from": str(path)} for name, path in result.kept.items()],
            "dropped_tasks": dropped_json(result.dropped),
            "notes": result.notes,
        }
        print(json.dumps(answer))
    else:
        total = counted(len(result.kept) + len(result.dropped), "task")
        where = f", in {result.out}" if result.out else ". Nothing was written"
        lines = [
            *dropped_text(result.dropped, everything),
            *(f"Note: {note}" for note in result.notes),
            f"Kept {len(result.kept):,} of {total}{where}.",
            *(f"{count:>8,}  {part}" for part, count in parts.items()),
        ]
        print("\n".join(map(printable, lines)))
    raise typer.Exit(1 if result.unreadable or not result.kept else 0)


def dropped_json(dropped: Sequence["Dropped"]) -> list[dict[str, str]]:
    return [
        {"path": str(d.path), "reason_code": d.reason_code, "note": d.note, "like": d.like}
        for d in dropped
    ]


def dropped_text(dropped: Sequence["Dropped"], everything: bool) -> Iterator[str]:
    for reason, _ in Counter(each.reason_code for each in dropped).most_common():
        group = [each for each in dropped if each.reason_code == reason]
        yield f"{reason}: {counted(len(group), 'task')} left out"
        yield from shortened([f"  {each.path}  {each.note}" for each in group], everything)
        yield ""


def shortened(rows: Sequence[str], everything: bool) -> Sequence[str]:
    if everything or len(rows) <= _LISTED + 1:
        return rows
    return [*rows[:_LISTED], f"  and {len(rows) - _LISTED:,} more, which --all lists"]
