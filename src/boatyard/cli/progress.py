"""Shows a run's progress on stderr: bars on a terminal, and a few plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rich import progress as bars
from rich.console import Console

from boatyard.engine.summary import ENDINGS, Progress
from boatyard.task.text import printable

_LOG_SECONDS = 10


def _display[**P, T](
    shown: Callable[P, Iterator[T]],
) -> Callable[P, contextlib.AbstractContextManager[T]]:
    """While it shows, stdout is kept for the result: Ray, for one, prints its warnings there."""

    @contextlib.contextmanager
    def quietly(*args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        with contextlib.redirect_stdout(sys.stderr):
            yield from shown(*args, **kwargs)

    return quietly


@_display
def progress_display(limit: int | None) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _Lines().show
        return
    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True) as display:
        tasks = display.add_task("Starting", total=None, count="")
        candidates = display.add_task("Candidates tried", visible=False, count="")

        def show(now: Progress) -> None:
            if now.run_dir:
                console.out(f"Run folder: {now.run_dir}", highlight=False)
            display.update(tasks, description=now.stage)
            if now.total:
                count = f"{now.retained}/{limit}" if limit else str(now.retained)
                display.update(tasks, total=limit, completed=now.retained, count=count)
                count = f"{now.tried}/{now.total}"
                display.update(
                    candidates, total=now.total, completed=now.tried, count=count, visible=True
                )

        yield show


@_display
def sources_display(total: int) -> Iterator[Callable[[Progress], None]]:
    """A line for each source as it ends, under one count for them all."""
    retained: dict[str, int] = {}
    console, lines, ended, tasks = Console(stderr=True), _Lines(), 0, 0
    columns = (bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False))
    display = bars.Progress(*columns, bars.TimeElapsedColumn(), console=console, transient=True)
    bar = display.add_task("Starting", total=None)

    def show(now: Progress) -> None:
        nonlocal ended, tasks
        source = printable(now.source)
        tasks += now.retained - retained.get(source, 0)
        retained[source] = now.retained
        if now.stage in ENDINGS:
            ended += 1
            console.out(f"{now.stage}: {source}, {now.retained} tasks", highlight=False)
            return
        counts = f": {ended} of {total} done, {tasks} verified. {source}: {now.stage}"
        if console.is_terminal:
            display.update(bar, description=f"Sources{counts}")
        else:
            lines.say("Sources", counts)

    with display if console.is_terminal else contextlib.nullcontext():
        yield show


@_display
def count_display(stage: str) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        lines = _Lines()
        yield lambda done, total: lines.say(stage, f": {done} of {total}")
        return
    columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
    with bars.Progress(bars.SpinnerColumn(), *columns, console=console, transient=True) as display:
        bar = display.add_task(stage, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)


class _Lines:
    def __init__(self) -> None:
        self._stage, self._at = "", 0.0

    def show(self, now: Progress) -> None:
        counts = f": {now.retained} verified, {now.tried} of {now.total} candidates tried"
        stage = f"Run folder: {now.run_dir}" if now.run_dir else now.stage
        self.say(stage, counts if now.total else "")

    def say(self, stage: str, counts: str) -> None:
        if stage != self._stage or time.monotonic() - self._at > _LOG_SECONDS:
            self._stage, self._at = stage, time.monotonic()
            print(stage + counts, file=sys.stderr, flush=True)
