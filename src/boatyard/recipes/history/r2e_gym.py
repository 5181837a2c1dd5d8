"""Commits that edit a few functions, with a changed test that names one, after R2E-Gym."""

import re

from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.runtime import CommitRuntime
from boatyard.recipes.history.split import Split
from boatyard.sources.history.change import Change
from boatyard.task.reasons import Reason
from boatyard.toolchains.declarations import changed_entities

MAX_EDITED = 4
MAX_ADDED = 1


class R2eGym(CommitRuntime):
    """Commits that edit one to four functions or classes, with a changed test that names one."""

    name = "r2e_gym"
    max_files = 5
    max_lines = 200

    def divide(self, repo: Repo, change: Change) -> Split | Reason:
        parts = super().divide(repo, change)
        return parts if isinstance(parts, Reason) or _is_focused(parts) else Reason.WRONG_SHAPE


def _is_focused(parts: Split) -> bool:
    files = [changed_entities(edit.path, edit.before, edit.after) for edit in parts.sources]
    edited = [name for file in files for name in file.edited]
    added = [name for file in files for name in file.added]
    if not 1 <= len(edited) <= MAX_EDITED or len(added) > MAX_ADDED:
        return False
    named = {word for edit in parts.tests for word in re.findall(rb"\w+", edit.after)}
    own = {word for name in (*edited, *added) for word in re.findall(rb"\w+", name.encode())}
    return not any(file.deleted for file in files) and not named.isdisjoint(own)
