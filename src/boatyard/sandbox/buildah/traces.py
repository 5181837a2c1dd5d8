"""What a build borrowed from this host, and so what no published image may hold.

The sandbox puts none of it in a layer, but a step can: `npm config set`, or a lock file.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import certifi
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from boatyard.sandbox.debian_sources import host_mirrors
from boatyard.sandbox.host_settings import (
    BUNDLE_VARIABLES,
    certificates_in,
    host_apt_proxy,
    proxy_variables,
)
from boatyard.sandbox.package_index import configured_index
from boatyard.sandbox.registries import cargo_variables, go_variables, npm_registries
from boatyard.sandbox.secrets.lent import Secrets
from boatyard.sandbox.secrets.logins import url_login, urls_in, without_login

_SHORTEST = 12  # A shorter secret turns up by chance.
_ANCHORS = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors")
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_EVERYONES = ("debian.org", "github.com", urlsplit(PYPI_SIMPLE_ENDPOINT).hostname)


@dataclass(frozen=True)
class Traces:
    """Each text, with words for it that do not give it away."""

    secrets: Mapping[str, str] = field(repr=False)
    addresses: Mapping[str, str] = field(repr=False)


def host_traces(lent: Secrets) -> Traces:
    secrets = {value: f"the build secret {name}" for value, name in lent.values.items()}
    secrets |= dict.fromkeys(_own_authorities(lent), "a certificate authority of this machine")
    addresses = {}
    for what, settings in _borrowed().items():
        for url in urls_in(" ".join(settings)):
            if login := url_login(url):
                forms = [*login.forms(), url.rpartition("@")[0]]
                secrets |= dict.fromkeys(forms, f"the login of this machine's {what}")
            if not _is_everyones(url):
                addresses[without_login(url).rstrip("/")] = f"this machine's {what}"
    return Traces({text: w for text, w in secrets.items() if len(text) >= _SHORTEST}, addresses)


def _borrowed() -> dict[str, Iterable[str]]:
    index = configured_index()
    return {
        "Python index": [index.url or "", *index.extra_urls],
        "npm registry": npm_registries().values(),
        "Go proxy": go_variables().values(),
        "Cargo registry": cargo_variables().values(),
        "Debian mirror": host_mirrors(),
        "proxy": [*proxy_variables().values(), host_apt_proxy()],
    }


def _is_everyones(url: str) -> bool:
    with contextlib.suppress(ValueError):
        return f".{urlsplit(url).hostname}".endswith(tuple(f".{name}" for name in _EVERYONES))
    return False


def _own_authorities(lent: Secrets) -> set[str]:
    """A line of each that was added to this machine. Every image has the public ones."""
    added = [path for folder in _ANCHORS for path in Path(folder).rglob("*")]
    named = filter(None, [configured_index().certificate, *map(os.environ.get, BUNDLE_VARIABLES)])
    given = lent.files.get("ca", b"").decode(errors="replace")
    public = _signatures(map(_text, [certifi.where(), *_SYSTEM_BUNDLES]))
    mozilla = _signatures(map(_text, Path("/usr/share/ca-certificates/mozilla").glob("*")))
    own = _signatures(map(_text, added)) | (_signatures([given, *map(_text, named)]) - public)
    return own - mozilla


def _signatures(bundles: Iterable[str]) -> set[str]:
    """The last full line of each certificate, which no other has."""
    ending = r"([A-Za-z0-9+/]{64})\s+(?:[A-Za-z0-9+/=]{1,64}\s+)-----END"
    return set(re.findall(ending, certificates_in(bundles)))


def _text(path: str | Path) -> str:
    try:
        return Path(path).expanduser().read_text("ascii", errors="ignore")
    except OSError:
        return ""
