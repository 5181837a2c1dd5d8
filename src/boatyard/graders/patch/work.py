"""Brings the solver's patch into the verifier's copy of the project, tests excepted."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from .runner import Runner

BASELINE = "/opt/boatyard/baseline.git"


class BadPatchError(Exception):
    """No honest change to the project gives this patch."""


def is_within(path: str, protected: Iterable[str]) -> bool:
    """`protected` names test files and folders. Their parents must also stay folders."""
    return any(
        f"{path}/".startswith(f"{entry}/") or entry.startswith(f"{path}/") for entry in protected
    )


def apply(patch: Path, runner: Runner, frozen: str) -> list[str]:
    """Returns the changed paths that were left out. Files that match `frozen` can only be added."""
    if not patch.stat().st_size:
        return []
    workspace = runner.workspace
    try:
        # Going through the index lets git refuse paths that leave the project.
        _git(workspace, "apply", "--cached", "--whitespace=nowarn", str(patch))
        listed = _git(workspace, "diff-index", "--cached", "--name-status", "-z", "HEAD")
        fields = listed.split("\0")[:-1]
        changes = dict(zip(fields[1::2], fields[::2]))
        ignored = {
            path
            for path, status in changes.items()
            if is_within(path, runner.suite["protected"])
            or runner.refuses(path, status == "A")
            or (status != "A" and frozen and re.search(frozen, path))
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
    if patch.stat().st_size:
        _git(workspace, "apply", "--whitespace=nowarn", str(patch))


def contents_of(workspace: Path) -> str:
    """git's name for all the files there, ignored ones too, and then the empty folders."""
    _git(workspace, "add", "--all", "--force")
    return _git(workspace, "write-tree") + _git(workspace, "ls-files", "--others", "--directory")


def _git(workspace: Path, *arguments: str, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", f"--git-dir={BASELINE}", f"--work-tree={workspace}", *arguments],
        cwd=workspace,
        input=os.fsencode(stdin),
        capture_output=True,
        check=True,
    )
    return os.fsdecode(done.stdout)
