"""Runs a script as a solver would: on edited files, in a new Python with another hash seed."""

from __future__ import annotations

import contextlib
import json
import os
import py_compile
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ....graders.patch import confine
from ....graders.pytest_patch.protection import is_protected
from . import observe
from .swap import Edit

_SECONDS = 60


def compile_imported(workspace: str, protected: Sequence[str]) -> None:
    """Bytecode that is checked against its source's hash, so that an edit always takes effect."""
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        path = str(file).removeprefix(f"{workspace}/")
        if path != str(file) and path.endswith(".py") and not is_protected(path, protected):
            with contextlib.suppress(OSError, py_compile.PyCompileError):
                py_compile.compile(str(file), doraise=True, invalidation_mode=checked)


def observe_afresh(
    workspace: str, roots: Sequence[str], edits: Sequence[Edit], script: str
) -> dict[str, str] | None:
    paths = {edit["path"]: Path(workspace, edit["path"]) for edit in edits}
    originals = {path: path.read_bytes() for path in paths.values()}
    try:
        for edit in sorted(edits, key=lambda edit: -edit["start"]):
            source = paths[edit["path"]].read_bytes()
            edited = source[: edit["start"]] + edit["text"].encode() + source[edit["end"] :]
            paths[edit["path"]].write_bytes(edited)
        done = subprocess.run(
            [sys.executable, observe.__file__, *(f"{workspace}/{root}" for root in roots)],
            input=script.encode(),
            capture_output=True,
            env={**os.environ, "PYTHONHASHSEED": "2"},
            preexec_fn=confine.confine,
            timeout=_SECONDS,
        )
        outcome: dict[str, str] | None = json.loads(done.stdout.splitlines()[-1])
    except (subprocess.TimeoutExpired, ValueError, IndexError):
        outcome = None
    finally:
        confine.kill_descendants()
        for path, source in originals.items():
            path.write_bytes(source)
    return outcome
