"""What a build borrows from the host to reach its packages. None of it enters a layer."""

import contextlib
import functools
import os
import re
import shutil
import socket
import ssl
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from boatyard.sandbox.debian_sources import host_mirrors
from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper.home import APT_AS_ROOT
from boatyard.sandbox.keeper.messages import SETTINGS_DIR
from boatyard.sandbox.network import find_slirp
from boatyard.sandbox.package_index import configured_index
from boatyard.sandbox.registries import cargo_variables, go_variables, npm_registries
from boatyard.sandbox.relay import Endpoint, is_private_to_host

BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
)
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


@dataclass(frozen=True)
class HostSettings:
    variables: Mapping[str, str]
    files: Mapping[str, str]
    """By name, for `SETTINGS_DIR`."""
    endpoints: tuple[Endpoint, ...]
    """Servers that the user has configured, and that a sandbox could not otherwise reach."""


NO_SETTINGS = HostSettings({}, {}, ())


def host_settings(more_servers: Iterable[Endpoint] = ()) -> HostSettings:
    index = configured_index()
    proxies = proxy_variables()
    variables = index.pip_environment()
    if index.url:
        variables["UV_DEFAULT_INDEX"] = index.url
    if variables:  # pip's cache would keep the index's address.
        variables |= {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1"}
    variables |= proxies | {"APT_CONFIG": f"{SETTINGS_DIR}/apt.conf"}
    files = {"apt.conf": ""}
    if authorities := host_authorities():
        bundle = f"{SETTINGS_DIR}/authorities.pem"
        variables |= dict.fromkeys(BUNDLE_VARIABLES, bundle)
        files = {
            "authorities.pem": authorities,
            "apt.conf": f'Acquire::https::CAInfo "{bundle}";\n',
        }
    registries = go_variables() | cargo_variables()
    if npm := npm_registries():
        files["npmrc"] = "".join(f"{key}={url}\n" for key, url in npm.items())
        registries["NPM_CONFIG_GLOBALCONFIG"] = f"{SETTINGS_DIR}/npmrc"
    if "registry" in npm:
        registries["COREPACK_NPM_REGISTRY"] = npm["registry"].rstrip("/")
    variables |= registries
    if available_ids().is_single:
        files["apt.conf"] += APT_AS_ROOT
    if apt_proxy := host_apt_proxy():
        files["apt.conf"] += f'Acquire::http::Proxy "{apt_proxy}";\n'
    gateways = [url for name, url in proxies.items() if name.lower() != "no_proxy"]
    gateways += filter(None, [apt_proxy])
    others = re.findall(r"https?://[^\s,|]+", " ".join([*registries.values(), *npm.values()]))
    urls = [*gateways, index.url or "", *index.extra_urls, *others, *host_mirrors()]
    servers = tuple(dict.fromkeys([*endpoints_of(urls), *more_servers]))
    # With no slirp4netns, the user's own proxy replaces ours, and nothing else leads out.
    if find_slirp() or not gateways:
        servers = tuple(filter(is_on_host, servers))
    return HostSettings(variables, files, servers)


def proxy_variables() -> dict[str, str]:
    """In both cases, as programs disagree about which to read."""
    return {
        spelling: value
        for name in _PROXY_VARIABLES
        if (value := os.environ.get(name) or os.environ.get(name.upper()))
        for spelling in (name, name.upper())
    }


@functools.cache
def host_apt_proxy() -> str:
    if not shutil.which("apt-config"):
        return ""
    command = ["apt-config", "dump", "--format", "%f %v%n", "Acquire::http::Proxy"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    settings = dict(line.partition(" ")[::2] for line in lines)
    proxy = settings.get("Acquire::http::Proxy", "")
    return proxy if proxy.startswith("http") else ""


def host_authorities() -> str:
    named = [
        "/etc/ssl/certs/ca-certificates.crt",
        ssl.get_default_verify_paths().cafile,
        configured_index().certificate,
        *map(os.environ.get, BUNDLE_VARIABLES),
    ]
    bundles = []
    for path in sorted({Path(name).expanduser().resolve() for name in named if name}):
        with contextlib.suppress(OSError):
            bundles.append(path.read_text("ascii", errors="ignore"))
    return certificates_in(bundles)


def certificates_in(bundles: Iterable[str]) -> str:
    """Certificates only: a bundle can also hold the user's private key."""
    begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
    bodies = (piece.partition(end)[0] for text in bundles for piece in text.split(begin)[1:])
    return "".join(f"{begin}{body}{end}\n" for body in dict.fromkeys(bodies))


def endpoints_of(urls: Iterable[str]) -> tuple[Endpoint, ...]:
    found = []
    for url in urls:
        with contextlib.suppress(ValueError):
            found.append(Endpoint.parse(url))
    return tuple(dict.fromkeys(found))


def is_on_host(endpoint: Endpoint) -> bool:
    try:
        found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    except OSError:
        return False
    return any(is_private_to_host(str(entry[4][0])) for entry in found)
