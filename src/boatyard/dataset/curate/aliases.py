"""The other names of a project: `pypi:jinja2` says in its own files that it is pallets/jinja."""

import email
import itertools
import json
import re
import tarfile
import tomllib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from boatyard.dataset.curate.entries import Entry
from boatyard.dataset.curate.origin import clones_in, dockerfile_of
from boatyard.dataset.curate.repositories import FORGES, Repo, parse_repo
from boatyard.dataset.overview import texts_at
from boatyard.sources.git import without_credentials

ARCHIVE = "environment/project.tar.gz"
_NAMED = re.compile(r"^# boatyard project: (\S+)$", re.MULTILINE)
_PLAIN = re.compile(r"[\w.:/@~+-]{1,500}", re.ASCII)
_MAX_MEMBERS, _MAX_UNPACKED, _MAX_FILE = 200_000, 2 << 30, 1 << 20
_HOME = re.compile(r"(home ?-?page|home|source( code)?|code|repo(sitory)?|git(hub|lab)?)", re.I)
_KEYS = {
    "pyproject.toml": ("project.name", "tool.poetry.name", "tool.poetry.repository"),
    "Cargo.toml": ("package.name", "package.repository", "workspace.package.repository"),
    "package.json": ("name", "repository", "repository.url"),
}


def aliases_of(entries: Sequence[Entry]) -> list[tuple[Repo, ...]]:
    """For each task, every name of its repository. One archive is read for each project."""
    declared: dict[tuple[Repo, ...], tuple[Repo, ...]] = {}
    for entry in entries:
        repos = entry.origin.repos
        if not repos or repos in declared:
            continue
        if (entry.path / ARCHIVE).is_file():
            declared[repos] = _joined(repos, set(_declared(entry.path / ARCHIVE)))
        elif names := _NAMED.findall(dockerfile_of(entry.path)):
            declared[repos] = _joined(repos, set(filter(None, map(parse_repo, names))))
    return [declared.get(entry.origin.repos, entry.origin.repos) for entry in entries]


def naming_comments(steps: str, archive: Path | None) -> str:
    """Lines for a Dockerfile, which still name its project once an image has taken these two."""
    names = {*_NAMED.findall(steps), *map(str, _declared(archive) if archive else ())}
    urls = dict.fromkeys(map(without_credentials, clones_in(steps)))
    lines = [f"# boatyard project: {name}\n" for name in sorted(names) if _PLAIN.fullmatch(name)]
    lines += [f"# built with: git clone {url}\n" for url in urls if _PLAIN.fullmatch(url)]
    return "".join(lines)


def _joined(repos: tuple[Repo, ...], declared: set[Repo]) -> tuple[Repo, ...]:
    """A name whose owner is now known stops matching the projects of other owners."""
    every = {*repos, *declared}
    owned = {repo.name for repo in every if repo.owner}
    return tuple(sorted(repo for repo in every if repo.owner or repo.name not in owned))


def _declared(archive: Path) -> Iterator[Repo]:
    try:
        with tarfile.open(archive, "r|gz") as tar:
            for member in itertools.islice(tar, _MAX_MEMBERS):
                if member.offset_data + member.size > _MAX_UNPACKED:
                    return
                is_wanted = member.name in ("PKG-INFO", "go.mod", *_KEYS) and member.isfile()
                if is_wanted and member.size <= _MAX_FILE and (file := tar.extractfile(member)):
                    text = file.read().decode("utf-8-sig", "replace")
                    yield from filter(None, map(_repo, _spellings(member.name, text)))
    except (tarfile.TarError, zlib.error, EOFError, OSError):
        return  # The task's own metadata still names it.


def _spellings(name: str, text: str) -> list[str]:
    if name == "go.mod":
        modules = re.findall(r"^module\s+(\S+)", text, re.MULTILINE)
        return [f"https://{re.sub(r'/v[0-9]+$', '', module)}" for module in modules]
    if name == "PKG-INFO":
        fields = email.message_from_string(text.partition("\n\n")[0])
        urls = (str(line).partition(",") for line in fields.get_all("Project-URL", []))
        homes = [url for label, _, url in urls if _HOME.fullmatch(label.strip())]
        return [str(fields.get("Name", "")), str(fields.get("Home-page", "")), *homes]
    try:
        table = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
        links = table.get("project", {}).get("urls", {}).items()
    except (ValueError, AttributeError, RecursionError):
        return []
    homes = [str(url) for label, url in links if _HOME.fullmatch(label)]
    return [*homes, *(found for key in _KEYS[name] for found in texts_at(table, key))]


def _repo(spelling: str) -> Repo | None:
    """A home page that is not on a forge names no repository."""
    is_elsewhere = "://" in spelling and not any(forge in spelling for forge in FORGES)
    return None if is_elsewhere or spelling == "UNKNOWN" else parse_repo(spelling)
