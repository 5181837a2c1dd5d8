"""Walking a folder that others wrote: links lead nowhere outside it, and loops end."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

MANIFEST = "skill.md"

_FOREIGN_NAMES = frozenset({".git", ".hg", ".svn", ".boatyard", "node_modules", "__pycache__"})
# A folder that holds one of these is an environment, a dataset or a run, whatever its name.
_FOREIGN_MARKERS = ("pyvenv.cfg", "conda-meta", "_corpus_manifest.json", "replies.sqlite")
_LITTER = (".git", ".DS_Store", "Thumbs.db", "*.pyc", "*.swp", "*~", ".*_cache")
_PRIVATE = (".env", ".env.*", "*.env", ".envrc", ".netrc", ".pypirc", ".npmrc")
_TEMPLATES = (".example", ".sample", ".template")


@dataclass(frozen=True)
class Found:
    """A SKILL.md by the path that led to it, or a folder that could not be searched."""

    path: Path
    escapes: bool = False
    error: str = ""


def resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_foreign(folder: Path) -> bool:
    """Version control, installed dependencies and Boatyard's own output."""
    marked = (os.path.lexists(folder / marker) for marker in _FOREIGN_MARKERS)
    return folder.name in _FOREIGN_NAMES or any(marked)


def find_manifests(root: Path) -> Iterator[Found]:
    """Every SKILL.md below `root`: first those in real folders, then those behind a link."""
    links: list[Path] = []
    yield from _search(root, root, links)
    for link in links:
        if not resolved(link).is_relative_to(root):
            if not any(_holds_manifest(p) for p in link.parents if p.is_relative_to(root)):
                yield Found(link, escapes=True)
        elif not link.is_relative_to(resolved(link)):
            # Links behind a link are not followed, so the search ends.
            yield from _search(link, root, [])


def _search(top: Path, root: Path, links: list[Path]) -> Iterator[Found]:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Found(folder, error=error.strerror or str(error))
            continue
        for entry in entries:
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                if not is_foreign(path):
                    waiting.append(path)
            elif entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112 - it never raises
                if not is_foreign(path):
                    links.append(path)
            elif entry.name.lower() == MANIFEST:
                yield Found(path, escapes=not resolved(path).is_relative_to(root))


def own_files(folder: Path, root: Path) -> Iterator[tuple[str, bool]]:
    """Each path in a skill's folder, but not in the skills nested in it, and if it may be used.

    Not usable are links that break or leave the root, files that hold keys, and special files.
    """
    waiting = [(folder, [resolved(folder)])]
    while waiting:
        current, above = waiting.pop()
        for path in sorted(current.iterdir()):
            name, real = path.relative_to(folder).as_posix(), resolved(path)
            if _matches(path.name, _LITTER):
                continue
            if not real.is_relative_to(root) or not name.isprintable() or _is_private(real, root):
                yield name, False
            elif not real.is_dir():
                yield name, real.is_file()
            elif real not in above and not is_foreign(real) and not _holds_manifest(real):
                if any(place.is_relative_to(real) for place in above):
                    yield name, False
                else:
                    waiting.append((path, [*above, real]))


def is_key_file(name: str) -> bool:
    return _matches(name, _PRIVATE) and not name.endswith(_TEMPLATES)


def _is_private(real: Path, root: Path) -> bool:
    return is_key_file(real.name) or ".git" in real.relative_to(root).parts


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _holds_manifest(folder: Path) -> bool:
    return any(path.name.lower() == MANIFEST and not path.is_dir() for path in folder.iterdir())
