"""The process that the work runs in: pytest, watched by the equality and integrity checks."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import loading


def enter(workspace: str) -> None:
    """Imports pytest with the project out of reach, then puts the project last on the path."""
    gc.disable()  # Until the tests are collected; see `session.run`.
    del sys.path[0]
    inside = [entry for entry in sys.path if Path(entry).is_relative_to(workspace)]
    sys.path[:] = [entry for entry in sys.path if entry not in inside]
    # This fails only if the project is something that pytest itself needs.
    with contextlib.suppress(ImportError):
        import pytest  # noqa: F401
    sys.path += [*inside, workspace]
    os.chdir(workspace)


def run_watched(
    request: dict[str, Any], observers: Callable[[], Sequence[object]] = tuple
) -> dict[str, Any]:
    enter(request["workspace"])
    from . import equality, failures, integrity, session

    files = request.get("files")
    recorder = session.Recorder(request["tests"], files)
    failed = failures.Failures(request["workspace"])
    guard = equality.Guard([*request["protected"], *(files or ())], request.get("unguarded", ()))
    loading.install(request["workspace"], guard.transform_for)
    plugins = [recorder, failed, guard, *observers()]
    watch = integrity.Watch(request["workspace"])
    explain = request.get("explain", False)
    session.run(request["workspace"], request["arguments"], [*plugins, watch], explain=explain)
    return {
        "outcomes": recorder.outcomes,
        "messages": failed.messages(files),
        "irregular": sorted(guard.found | watch.check()),
    }


def answer(report: object) -> NoReturn:
    """Ends at once: a test's leftover thread or exit handler has no say."""
    with os.fdopen(int(sys.argv[1]), "w") as channel:
        json.dump(report, channel)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(0)


if __name__ == "__main__":
    answer(run_watched(json.load(sys.stdin)))
