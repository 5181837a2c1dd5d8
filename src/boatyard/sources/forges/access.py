"""Which forge a remote is on, and which of the user's tokens is meant for that host."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from boatyard.sources.forges.address import Address, parse_address, project_address
from boatyard.sources.forges.forge import Forge
from boatyard.sources.forges.github import GitHub
from boatyard.sources.forges.gitlab import GitLab
from boatyard.task.errors import SourceError
from boatyard.task.hosts import is_loopback

_KINDS: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab}
_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITLAB = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN")
VARIABLES = (
    *(*_GITHUB, *_ENTERPRISE, *_GITLAB, "GITHUB_API_URL", "GITHUB_SERVER_URL", "GH_HOST"),
    *("GITLAB_HOST", "GITLAB_URI", "CI_API_V4_URL", "CI_SERVER_URL"),
)
"""All that decide which forge is asked, and as whom."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Site:
    """One installation of a forge. `variables` are those that may hold a token for it."""

    kind: str
    web: Address
    api: str
    variables: tuple[str, ...]

    def holds(self, remote: Address) -> bool:
        is_ssh = remote.scheme == "ssh"
        return remote.host == self.web.host and (is_ssh or remote.port == self.web.port)


def find_forge(remote: str, kind: str | None = None) -> Forge | None:
    """The forge of a URL, of `owner/name` or of a local clone, if there is a token for it.

    `kind` is the user's word that the remote's host is a forge of theirs. Sends no request.
    """
    if kind is not None and kind not in _KINDS:
        raise SourceError(f"There is no forge {kind!r}.", "Use --forge github or --forge gitlab.")
    address = project_address(remote)
    site = _site_of(address, kind) if address else None
    variable = next((name for name in site.variables if _read(name)), None) if site else None
    if not (address and site and variable):
        if kind:
            _log.warning("--forge %s has no effect: %s.", kind, _what_is_missing(site))
        return None
    if site.api.startswith("http:") and not is_loopback(_host(site.api)):
        raise SourceError(
            f"{variable} would go to {_host(site.api)} unencrypted.",
            "Use its https address, or unset the variable to read git alone.",
        )
    if not re.fullmatch(r"[!-~]+", token := _read(variable)):
        raise SourceError(f"{variable} holds characters that no token has.", "Set it again.")
    project = address.path.removeprefix(f"{site.web.path}/")
    return _KINDS[site.kind](site.web, site.api, project, token, variable)


def token_variable(remote: str, kind: str | None) -> str | None:
    """The variable that `find_forge` reads first for this remote."""
    address = project_address(remote)
    site = _site_of(address, kind) if address else None
    return site.variables[0] if site and site.variables else None


def _site_of(remote: Address, kind: str | None) -> _Site | None:
    named = [*_named_sites()]
    site = next((site for site in named if site.holds(remote)), None)
    if site is None:
        public = {"github.com": "github", "gitlab.com": "gitlab"}.get(remote.host)
        if (public and remote.port) or not (kind := public or kind):
            return None
        scheme = "https" if public or remote.scheme == "ssh" else remote.scheme
        site = _site(kind, replace(remote, scheme=scheme, path=""))
        # A token whose host the user has named goes to no other.
        taken = {name for other in named for name in other.variables}
        site = replace(site, variables=tuple(n for n in site.variables if n not in taken))
    return site


def _named_sites() -> Iterator[_Site]:
    if api := _address("GITHUB_API_URL"):
        web = replace(api, host=api.host.removeprefix("api."), path="")
        site = _site("github", _address("GITHUB_SERVER_URL") or web)
        # In a workflow, GITHUB_TOKEN belongs to the server that runs it.
        yield replace(site, api=api.url, variables=(*dict.fromkeys(site.variables + _GITHUB),))
    if host := _address("GH_HOST"):
        yield _site("github", host)
    if host := _address("GITLAB_HOST") or _address("GITLAB_URI"):
        yield _site("gitlab", host)
    elif api := _address("CI_API_V4_URL"):
        web = replace(api, path=api.path.removesuffix("api/v4").rstrip("/"))
        yield replace(_site("gitlab", _address("CI_SERVER_URL") or web), api=api.url)


def _site(kind: str, web: Address) -> _Site:
    if kind == "gitlab":
        return _Site(kind, web, f"{web.url}/api/v4", _GITLAB)
    if web.host == "github.com" or web.host.endswith(".ghe.com"):
        return _Site(kind, web, f"https://api.{web.host}", _GITHUB)
    return _Site(kind, web, f"{web.url}/api/v3", _ENTERPRISE)


def _what_is_missing(site: _Site | None) -> str:
    if site is None:
        return "the source has no remote on a forge"
    if site.variables:
        return f"the token for {site.web.host} is read from {site.variables[0]}, which is not set"
    return f"the environment names another host than {site.web.host} for the token"


def _address(variable: str) -> Address | None:
    if not (value := _read(variable)):
        return None
    if address := parse_address(value if "://" in value else f"https://{value}"):
        return address
    raise SourceError(f"{variable} is not an address.", "Write it as https://git.example.com.")


def _host(url: str) -> str:
    return address.host if (address := parse_address(url)) else ""


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()
