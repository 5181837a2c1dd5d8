"""Finds wheels, source releases and backups among a project's files: they hold its correct code."""

import re
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

_BUNDLE = re.compile(r"\.(whl|egg|zip|pyz|tar|tgz|tar\.(gz|bz2|xz))$")
_IN_ANY_PROJECT = re.compile(r"(^|/)(setup\.py$|conf\.py$|conftest|tests?\b|test_)")


def own_bundles(root: Path, names: Collection[str]) -> Iterator[str]:
    modules = {
        "/".join(name.removeprefix("src/").split("/")[-2:])
        for name in names
        if name.endswith(".py") and not _IN_ANY_PROJECT.search(name)
    }
    for name in names:
        if _BUNDLE.search(name):
            members = (member.split("/") for member in _members(root / name))
            if any({parts[-1], "/".join(parts[-2:])} & modules for parts in members):
                yield name


def _members(path: Path) -> Iterator[str]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                yield from zipped.namelist()
        else:
            with tarfile.open(path) as tar:
                yield from (member.name for member in tar)
    except (tarfile.TarError, zipfile.BadZipFile, OSError, EOFError, ValueError):
        return  # Projects keep damaged archives to test with.
