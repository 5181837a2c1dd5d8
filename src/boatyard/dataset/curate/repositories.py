"""Tells when two spellings, such as `pypi:sqlparse` and a git URL, name one project."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from boatyard.sources.forges.address import parse_address

FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_OWNERLESS = re.compile(r"(?:git|folder):(?!//)(.+)|(?:pypi:)?(\w[\w.-]*)\s*(?:[=<>~!\[@].*)?")
_PATH = re.compile(r"[\w.~+-]+(?::\d+)?(?:/[\w.~+-]+)+(?:[/@#?]\S*)?")
# SWE-bench's `owner__name-123`, SWE-smith's `owner__name.1a2b3c4d.kind__x`, and one of a commit.
_INSTANCE = re.compile(
    r"([A-Za-z0-9][\w.-]*?)__([\w.-]+?)(?:-(\d{1,6})|[.-][0-9a-f]{7,40}(?:[._-].*)?)"
)
_MAX_CHARACTERS = 500


@dataclass(frozen=True, slots=True, order=True)
class Repo:
    """In lower case. A release or a local folder has no `owner`. Hosts are not told apart."""

    name: str
    owner: str = ""

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}".lstrip("/")


@functools.lru_cache(maxsize=4096)
def parse_repo(text: str) -> Repo | None:
    """Reads `owner/name`, any URL that git takes or a browser shows, `pypi:NAME`, or a name."""
    text = text.strip().lower().rstrip("/")
    if len(text) > _MAX_CHARACTERS:
        return None
    if page := re.fullmatch(r"https?://[^/]*pypi[^/]*/project/([^/]+).*", text):
        text = page[1]
    address = None if text.startswith(("pypi:", "folder:")) else parse_address(text)
    if address and "/" in text:
        return _hosted(address.host, address.path)
    if _PATH.fullmatch(text) and not text.startswith("."):
        first, _, rest = text.partition("/")
        return _hosted(first, rest) if "." in first and "/" in rest else _hosted("", text)
    if not (found := _OWNERLESS.fullmatch(text)):
        return None
    owner, _, name = (found[1] or found[2]).rpartition("__")
    return Repo(_folded(name), owner) if _folded(name) else None


def parse_instance(name: str) -> tuple[Repo, str] | None:
    """The repository in a task's name, and its pull request's number, if that is there too."""
    found = _INSTANCE.fullmatch(name.rpartition("/")[2][:_MAX_CHARACTERS])
    return (Repo(_folded(found[2]), found[1].lower()), found[3] or "") if found else None


class Repos:
    """A list of repositories, to look projects up in."""

    def __init__(self, repos: Iterable[Repo]) -> None:
        self._by_name: dict[str, set[Repo]] = {}
        for repo in repos:
            self._by_name.setdefault(repo.name, set()).add(repo)

    def match(self, aliases: Iterable[Repo]) -> Repo | None:
        """The same name will do, unless both sides have an owner and the owners differ."""
        found = (
            listed
            for alias in aliases
            for listed in self._by_name.get(alias.name, ())
            if not (alias.owner and listed.owner) or alias.owner == listed.owner
        )
        return min(found, default=None)

    def namesake(self, aliases: Iterable[Repo]) -> Repo | None:
        """One with the same name, whoever owns it. It may be a fork, or no relation."""
        return self.match(Repo(alias.name) for alias in aliases)


def _hosted(host: str, path: str) -> Repo | None:
    """GitLab's groups nest, and its pages follow `/-/`. Elsewhere a page follows the name."""
    parts = re.split(r"/-/|[@#?]|/(?:pulls?|tree|blob|issues|commit)/(?=.)", path)[0].split("/")
    if host.removeprefix("www.") in FORGES and "gitlab" not in host:
        parts = re.split(r"[@#?]", path)[0].split("/")[:2]
    if "__" in parts[-1] and (mirrored := parse_instance(parts[-1])):
        return mirrored[0]
    if (host in FORGES and len(parts) < 2) or not (name := _folded(parts[-1])):
        return None
    return Repo(name, "/".join(parts[:-1]))


def _folded(name: str) -> str:
    """As PyPI compares names."""
    return re.sub(r"[-_.\s]+", "-", name.lower().removesuffix(".git")).strip("-")
