"""How a command that can be taken up again ends on Ctrl-C."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import typer


@contextlib.contextmanager
def stoppable(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. {advice}".strip(), file=sys.stderr)
        raise typer.Exit(130) from None


def resumable(things: str, out: Path) -> contextlib.AbstractContextManager[None]:
    return stoppable(f"The {things} in {out} are whole; add --resume to go on.")
