"""Brings the solver's patch into the verifier's copy of the project, tests excepted."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .protection import is_protected

BASELINE = "/opt/boatyard/baseline.git"


class BadPatchError(Exception):
    """No honest change to the project gives this patch."""


def apply(patch: Path, workspace: Path, suite: dict[str, Any], frozen: str) -> list[str]:
    """Returns the changed paths that were left out. Files that match `frozen` can only be added."""
    if not patch.stat().st_size:
        return []
    try:
        # Going through the index lets git refuse paths that leave the project.
        _git(workspace, "apply", "--cached", "--whitespace=nowarn", str(patch))
        listed = _git(workspace, "diff-index", "--cached", "--name-status", "-z", "HEAD")
        fields = listed.split("\0")[:-1]
        changes = dict(zip(fields[1::2], fields[::2]))
        ignored = {
            path
            for path, status in changes.items()
            if is_protected(path, suite["protected"])
            or (
                _shadows(workspace, suite["roots"], path)
                if status == "A"
                else re.search(frozen, path)
            )
        }
        taken = {path: status for path, status in changes.items() if path not in ignored}
        for path in (path for path, status in taken.items() if status == "D"):
            (workspace / path).unlink()
        written = "".join(f"{path}\0" for path, status in taken.items() if status != "D")
        _git(workspace, "checkout-index", "--force", "-z", "--stdin", stdin=written)
    except subprocess.CalledProcessError as error:
        raise BadPatchError(os.fsdecode(error.stderr).strip()[:500]) from None
    return sorted(ignored)


def restore_tests(patch: Path, workspace: Path) -> None:
    _git(workspace, "apply", "--whitespace=nowarn", str(patch))


def _shadows(workspace: Path, roots: list[str], path: str) -> bool:
    """Whether a new top-level module would stand in for pytest, or for any installed one."""
    parts = path.split("/")
    depth = max((root.count("/") + 1 for root in roots if path.startswith(f"{root}/")), default=0)
    name = parts[depth].partition(".")[0]
    if not name.isidentifier() or workspace.joinpath(*parts[: depth + 1]).exists():
        return False
    return name in sys.builtin_module_names or PathFinder.find_spec(name) is not None


def _git(workspace: Path, *arguments: str, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", f"--git-dir={BASELINE}", f"--work-tree={workspace}", *arguments],
        cwd=workspace,
        input=os.fsencode(stdin),
        capture_output=True,
        check=True,
    )
    return os.fsdecode(done.stdout)
