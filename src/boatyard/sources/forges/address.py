"""The addresses of repositories and of their pull requests."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from boatyard.sources import git
from boatyard.sources.repository import FORGE_NAME

_PULL = re.compile(
    r"(https?://[^/\s]+(?:/[^/\s?#]+){2,}?(?=(?:/-)?/merge_requests/)"
    r"|https?://[^/\s]+(?:/[^/\s?#]+){2}(?=/pull/))"
    r"(?:/-)?/(?:pull|merge_requests)/([1-9][0-9]{0,9})(?:\.diff|\.patch)?(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_SCP = re.compile(r"(?:[\w.-]+@)?([\w.-]+):(?!//)(.+)")
_PROJECT = re.compile(r"(?!\.+/)[\w.+~-]+(?:/(?!\.+(?:/|$))[\w.+~-]+)+")
_OTHER_NAMES = {
    "www.github.com": "github.com",
    "ssh.github.com": "github.com",
    "www.gitlab.com": "gitlab.com",
    "altssh.gitlab.com": "gitlab.com",
}


@dataclass(frozen=True)
class Address:
    """`scheme` is http, https or ssh. `port` is None for the usual one, and for any of ssh's."""

    scheme: str
    host: str
    port: int | None
    path: str

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        scheme = "http" if self.scheme == "http" else "https"
        return f"{scheme}://{host}{f':{self.port}' if self.port else ''}"

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.path}".rstrip("/")


def split_pull_url(source: str) -> tuple[str, int | None]:
    """A pull or merge request's URL as its repository's and its number. Others are left alone."""
    found = _PULL.fullmatch(source.strip())
    return (f"{found[1].removesuffix('.git')}.git", int(found[2])) if found else (source, None)


def parse_address(text: str) -> Address | None:
    """Any form of remote that git takes, without its login and its `.git`."""
    text = text.strip().removeprefix("git+")
    if scp := _SCP.fullmatch(text):
        text = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(text)
        scheme, host, port = parts.scheme, parts.hostname, parts.port
    except ValueError:
        return None
    if scheme not in ("http", "https", "ssh", "git") or not re.fullmatch(r"[\w.:-]+", host or ""):
        return None
    scheme = "ssh" if scheme == "git" else scheme
    if scheme == "ssh" or port == {"http": 80, "https": 443}[scheme]:
        port = None
    host = _OTHER_NAMES.get(host or "", host or "")
    return Address(scheme, host, port, parts.path.strip("/").removesuffix(".git"))


def project_address(remote: str) -> Address | None:
    """Where a SOURCE is hosted: by its URL, as `owner/name`, or by a local clone's origin."""
    remote = split_pull_url(remote)[0]
    path = Path(os.path.expanduser(remote.removeprefix("file://")))  # noqa: PTH111
    if remote and os.path.isdir(path):  # noqa: PTH112
        remote = git.run(path, "remote", "get-url", "origin").stdout
    elif FORGE_NAME.fullmatch(remote) and not path.parent.exists():
        remote = f"https://github.com/{remote}"
    address = parse_address(remote)
    return address if address and _PROJECT.fullmatch(address.path) else None
