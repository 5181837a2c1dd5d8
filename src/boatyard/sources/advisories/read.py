"""Turns what a user gives as --advisories into a project's advisories."""

import contextlib
import functools
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from boatyard.sources.advisories.advisory import Advisory, merge, repository_key
from boatyard.sources.advisories.files import is_database, read_records
from boatyard.sources.advisories.osv import Osv
from boatyard.sources.advisories.record import Record
from boatyard.sources.forges.address import Address, parse_address, project_address
from boatyard.task.errors import SourceError

_MAX_NAMED = 10
_ID = re.compile(r"(?:[A-Z][A-Za-z]*[A-Z]|(?i:cve|ghsa|pysec|rustsec))-[A-Za-z0-9:-]+")
_PACKAGE = re.compile(r"([A-Za-z][\w. -]*|):(?!//)(\S+)")
_ECOSYSTEMS = {
    name.lower(): name
    for name in ("PyPI", "npm", "Go", "crates.io", "Maven", "NuGet", "RubyGems", "Packagist", "GIT")
}
_FORMS = "--advisories takes an OSV file, folder or zip, an advisory's id, or ECOSYSTEM:PACKAGE."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Project:
    home: Address | None
    packages: Sequence[tuple[str, str]]

    def is_subject_of(self, record: Record) -> bool:
        """By its package, or by its repository. A mere link to it may be a dependant's."""
        own = {_package(*package) for package in self.packages}
        if any(_package(a.package.ecosystem, a.package.name) in own for a in record.affected):
            return True
        places = [each.repo for each in record.git_ranges]
        places += [link.url for link in record.references if link.type in ("FIX", "PACKAGE")]
        keys = (f"{repository_key(parse_address(place))}/" for place in places)
        return bool(self.home) and any(k.startswith(f"{repository_key(self.home)}/") for k in keys)


def read_advisories(
    given: Sequence[str],
    *,
    remote: str,
    packages: Sequence[tuple[str, str]],
    note: Callable[[str], None] = _log.warning,
) -> list[Advisory]:
    """The advisories that `given` names, by id; with none, those that OSV has for the project.

    Of a folder or a zip, only the records of these `packages` or this `remote` are taken.
    `note` is told of what was skipped.
    """
    project, skipped = _Project(project_address(remote), packages), list[str]()
    records: list[Record] = []
    with contextlib.ExitStack() as stack:

        @functools.cache
        def osv() -> Osv:
            return stack.enter_context(contextlib.closing(Osv(skipped.append)))

        for item in given:
            path = Path(os.path.expanduser(item))  # noqa: PTH111
            if item and os.path.exists(path):  # noqa: PTH110
                records += _from_disk(path, project, skipped, note)
            elif _ID.fullmatch(item):
                prefix, _, rest = item.partition("-")
                prefix = prefix.upper() if prefix.islower() else prefix
                records += osv().named(f"{prefix}-{rest.lower() if prefix == 'GHSA' else rest}")
            elif (found := _PACKAGE.fullmatch(item)) and (found[1] or packages):
                for ecosystem in [found[1]] if found[1] else sorted({e for e, _ in packages}):
                    records += osv().of_package(*_package(ecosystem, found[2]))
            else:
                raise SourceError(f"There is no file or folder {item!r}.", _FORMS)
        if not given:
            records += _from_osv(osv, project)
    if skipped and not records and given:
        raise SourceError(f"No advisory could be read. {skipped[0]}", _FORMS)
    for problem in skipped[:_MAX_NAMED]:
        note(f"Skipped {problem}")
    if len(skipped) > _MAX_NAMED:
        note(f"Skipped {len(skipped) - _MAX_NAMED:,} more that cannot be read.")
    return merge(records, project.home)


def _from_disk(
    path: Path, project: _Project, skipped: list[str], note: Callable[[str], None]
) -> list[Record]:
    takes_all = not is_database(path) or not (project.home or project.packages)
    records, others = [], 0
    for record in read_records(path, skipped.append):
        if takes_all or project.is_subject_of(record) or not record.affected:
            records.append(record)
        else:
            others += 1
    if not records and not skipped:
        names = ", ".join(":".join(package) for package in project.packages) or "this repository"
        found = f"{others:,} advisories, but none of {names}" if others else "no advisory"
        note(f"{path} holds {found}. A file that is named itself is always taken.")
    return records


def _from_osv(osv: Callable[[], Osv], project: _Project) -> Iterator[Record]:
    if not (project.home or project.packages):
        raise SourceError("The project has no package name or remote to ask OSV about.", _FORMS)
    for package in project.packages:
        yield from osv().of_package(*_package(*package))
    if project.home:
        yield from osv().of_package("GIT", f"{project.home.url}.git")


def _package(ecosystem: str, name: str) -> tuple[str, str]:
    """As OSV spells it, since its API minds the case."""
    ecosystem = _ECOSYSTEMS.get(ecosystem.lower(), ecosystem)
    return ecosystem, canonicalize_name(name) if ecosystem == "PyPI" else name
