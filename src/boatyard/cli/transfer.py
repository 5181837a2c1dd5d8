"""What `push`, `pull` and `submit` print alike."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sized

import typer

from boatyard.task.text import printable


def report(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def counts(groups: Mapping[str, Sized]) -> str:
    return ", ".join(f"{len(names):,} {word}" for word, names in groups.items() if names)


@contextlib.contextmanager
def transferring(as_json: bool) -> Iterator[None]:
    """A fault of the network or the server is not bad input, so its exit code is 1."""
    from boatyard.hub.errors import TransferError

    # The client draws a bar for every file, in a log too. It reads this when it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        yield
    except TransferError as error:
        print(f"error: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"error": error.cause, "next_step": error.next_step}))
        raise typer.Exit(1) from None
