"""Older versions to try, when a project's tests do not run on today's."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from boatyard.task.errors import ProjectError
from boatyard.toolchains.python.requirement_files import read_toml, table

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_BLAMES_PYTEST = re.compile(r"\b_pytest\b|Pytest\w+Warning|(module|from) 'pytest'|Plugin\w+Error")


def older_versions(root: Path, project: str, pins: Iterable[str], error: str) -> tuple[str, ...]:
    """Constraints: a lock file's or, if the error is of pytest's making, the pytest before."""
    if locked := _locked(root, project):
        return locked
    majors = [found[1] for pin in pins if (found := re.match(r"pytest==(\d+)", pin))]
    return (f"pytest<{majors[0]}",) if majors and _BLAMES_PYTEST.search(error) else ()


def _locked(root: Path, project: str) -> tuple[str, ...]:
    """Ceilings, since a lock may hold a version for each Python."""
    newest: dict[str, Version] = {}
    for file in _LOCKS:
        with contextlib.suppress(ProjectError):
            packages = read_toml(root, file).get("package")
            for package in map(table, packages if isinstance(packages, list) else ()):
                with contextlib.suppress(InvalidName, InvalidVersion):
                    name = canonicalize_name(str(package.get("name")), validate=True)
                    version = Version(str(package.get("version")))
                    newest[name] = max(version, newest.get(name, version))
    return tuple(f"{name}<={top.public}" for name, top in newest.items() if name != project)
