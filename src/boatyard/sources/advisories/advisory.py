"""One flaw, put together from every database's record of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from boatyard.sources.advisories.record import Record
from boatyard.sources.forges.address import Address, parse_address, split_pull_url

SEVERITIES = ("low", "moderate", "high", "critical")
_HASH = re.compile(r"[0-9a-f]{7,64}")
# GitHub's, GitLab's and Bitbucket's pages, cgit's and gitweb's queries, and Gitiles.
_COMMIT_LINK = re.compile(
    r"(?:/commits?/|/\+/|[?&;](?:id|h|commit_id)=)([0-9a-f]{7,64})(?![0-9a-z_-])"
)


@dataclass(frozen=True, slots=True)
class Advisory:
    """`severity` is one of SEVERITIES, or empty where no record rates the flaw in words.

    `fix_commits` are leads, likeliest first. They may be abbreviated or another repository's, and
    databases also list a release, or the commit that brought the flaw, as its fix.
    """

    id: str
    aliases: tuple[str, ...] = ()
    summary: str = ""
    details: str = ""
    cwe_ids: tuple[str, ...] = ()
    severity: str = ""
    fix_commits: tuple[str, ...] = ()
    fix_pulls: tuple[int, ...] = ()

    def is_at_least(self, level: str) -> bool:
        """An advisory with no rating counts as low."""
        return SEVERITIES.index(self.severity or "low") >= SEVERITIES.index(_level(level) or "low")


def merge(records: Iterable[Record], home: Address | None) -> list[Advisory]:
    """Joins the records that share an id or an alias, and leaves out those withdrawn."""
    groups: dict[str, list[Record]] = {}
    for record in records:
        if not record.withdrawn:
            known = {id(groups[name]): groups[name] for name in _names(record) if name in groups}
            joined = [record, *(other for group in known.values() for other in group)]
            groups |= {name: joined for other in joined for name in _names(other)}
    distinct = {id(group): group for group in groups.values()}.values()
    return sorted((_advisory(group, home) for group in distinct), key=lambda each: each.id)


def repository_key(address: Address | None) -> str:
    return f"{address.host}/{address.path}".lower() if address else ""


def _names(record: Record) -> list[str]:
    return [name for name in (record.id, *record.aliases) if name]


def _advisory(group: list[Record], home: Address | None) -> Advisory:
    # A GHSA is written by the maintainers, and the others are mostly digests of it.
    group = sorted(group, key=lambda r: (not r.id.startswith("GHSA-"), r.id, -len(r.details)))
    extras = [record.database_specific for record in group]
    for part in (part for record in group for part in record.affected):
        extras += [part.database_specific, part.ecosystem_specific]
    weaknesses = re.findall(r"CWE-\d+", str([extra.get("cwe_ids") for extra in extras]))
    return Advisory(
        id=group[0].id,
        aliases=tuple(sorted({name for r in group for name in _names(r)} - {group[0].id})),
        summary=next((r.summary for r in group if r.summary), ""),
        details=next((r.details for r in group if r.details), ""),
        cwe_ids=tuple(dict.fromkeys(weaknesses)),
        severity=next(filter(None, (_level(extra.get("severity")) for extra in extras)), ""),
        fix_commits=_fix_commits(group),
        fix_pulls=tuple(dict.fromkeys(_fix_pulls(group, home))),
    )


def _level(word: object) -> str:
    level = str(word).lower().replace("medium", "moderate")
    return level if level in SEVERITIES else ""


def _links(group: Sequence[Record], *types: str) -> list[str]:
    links = [link for record in group for link in record.references]
    return [link.url for kind in types for link in links if link.type.upper() == kind]


def _linked_commits(group: Sequence[Record], kind: str) -> list[str]:
    return [found for url in _links(group, kind) for found in _COMMIT_LINK.findall(url.lower())]


def _fix_commits(group: Sequence[Record]) -> tuple[str, ...]:
    events = [event for record in group for each in record.git_ranges for event in each.events]
    fixed = [*_linked_commits(group, "FIX"), *(event.fixed.lower() for event in events)]
    causes = [*_linked_commits(group, "INTRODUCED"), *(e.introduced.lower() for e in events)]
    causes = [cause for cause in causes if _HASH.fullmatch(cause)]
    mentioned = [
        commit
        for commit in _linked_commits(group, "WEB")
        if not any(commit.startswith(cause) or cause.startswith(commit) for cause in causes)
    ]
    leads = [commit for commit in (*fixed, *mentioned) if _HASH.fullmatch(commit)]
    whole = (max((other for other in leads if other.startswith(lead)), key=len) for lead in leads)
    return tuple(dict.fromkeys(whole))


def _fix_pulls(group: Sequence[Record], home: Address | None) -> Iterator[int]:
    """Advisories also link to the pull requests of dependants, whose numbers mean nothing here."""
    stated = [*_links(group, "PACKAGE"), *(each.repo for r in group for each in r.git_ranges)]
    own = {repository_key(address) for address in (home, *map(parse_address, stated))} - {""}
    names = {part.package.name.lower().split("/")[-1] for r in group for part in r.affected}
    for url, number in map(split_pull_url, _links(group, "FIX", "WEB")):
        key = repository_key(parse_address(url))
        if number and (key in own if own else key.split("/")[-1] in names):
            yield number
