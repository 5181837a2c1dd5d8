"""The Debian mirrors that the host's apt uses."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

RELEASES = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
_APT = Path("/etc/apt")


def host_mirrors() -> list[str]:
    """The main archive, then that of security updates if known. None on Ubuntu, say."""
    if named := os.environ.get("BOATYARD_DEBIAN_MIRROR"):
        return [named]
    suites = {*RELEASES.values(), "stable", "testing", "sid"}
    main, security = [], []
    for uri, suite in _sources():
        # An image keeps its mirror's address, so one with a password will not do.
        if uri.startswith(("http://", "https://")) and not urlsplit(uri).username:
            if suite in suites:
                main.append(uri)
            elif suite.removesuffix("-security") in suites:
                security.append(uri)
    return main[:1] + security[:1] if main else []


def _sources() -> Iterator[tuple[str, str]]:
    """Debian's own files only: vendors name their suites after its releases too."""
    with contextlib.suppress(OSError):
        text = (_APT / "sources.list").read_text(errors="replace")
        yield from re.findall(r"^\s*deb\s+(?:\[.*?\]\s+)?(\S+)\s+(\S+)", text, re.MULTILINE)
    with contextlib.suppress(OSError):
        text = (_APT / "sources.list.d" / "debian.sources").read_text(errors="replace")
        for stanza in text.split("\n\n"):
            fields = dict(re.findall(r"^([\w-]+):[ \t]*(.*)", stanza, re.MULTILINE))
            if "deb" in fields.get("Types", "").split() and fields.get("Enabled") != "no":
                for suite in fields.get("Suites", "").split():
                    yield from ((uri, suite) for uri in fields.get("URIs", "").split())
