"""Older versions to try, when a project's tests do not run on today's."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from boatyard.task.errors import ProjectError
from boatyard.toolchains.python.requirement_files import read_toml, table

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_PIN = re.compile(r"[a-z0-9][a-z0-9-]*==\d[\w.!]*", re.ASCII)
_BLAMES_PYTEST = re.compile(r"\b_pytest\b|Pytest\w+Warning|(module|from) 'pytest'|Plugin\w+Error")


def older_versions(root: Path, project: str, pins: Iterable[str], error: str) -> tuple[str, ...]:
    """Constraints: a lock file's or, if the error is of pytest's making, the pytest before."""
    if locked := _locked(root, project):
        return locked
    majors = [found[1] for pin in pins if (found := re.match(r"pytest==(\d+)", pin))]
    return (f"pytest<{majors[0]}",) if majors and _BLAMES_PYTEST.search(error) else ()


def _locked(root: Path, project: str) -> tuple[str, ...]:
    """A package with a version for each Python is left to pip."""
    for file in _LOCKS:
        try:
            entries = read_toml(root, file).get("package")
        except ProjectError:
            continue
        packages = [table(entry) for entry in entries] if isinstance(entries, list) else []
        names = [canonicalize_name(str(package.get("name"))) for package in packages]
        counts = Counter(names)
        pins = (
            f"{name}=={package.get('version')}"
            for name, package in zip(names, packages, strict=True)
            if counts[name] == 1 and name != project
        )
        if found := tuple(filter(_PIN.fullmatch, pins)):
            return found
    return ()
