"""A container's network: none, public, and the endpoints that are let in either way."""

import asyncio
import contextlib
import ipaddress
import os
import shutil
import socket
from collections.abc import Sequence

from boatyard.sandbox.container import Container
from boatyard.sandbox.relay import Dial, Endpoint, dial_as_proxy, relay

_PROXY = Endpoint("127.0.3.1", 3128)


def find_slirp() -> str | None:
    """slirp4netns, if it can work here. Without it, `public` is an HTTP proxy."""
    return shutil.which("slirp4netns") if os.access("/dev/net/tun", os.R_OK | os.W_OK) else None


def _literal(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    return None


def own_addresses(endpoints: Sequence[Endpoint]) -> list[str]:
    """The addresses that a container must hold, for these endpoints to keep theirs inside it."""
    literals = filter(None, (_literal(endpoint.host) for endpoint in endpoints))
    return sorted({str(ip) for ip in literals if ip.version == 4 and not ip.is_loopback})


class Network:
    def __init__(self, container: Container, *, public_later: bool = False) -> None:
        self._container = container
        # A shell that starts offline, such as an agent's tmux, keeps the variables it began with.
        self._proxied_later = public_later and not find_slirp()
        self._relays: dict[Endpoint, tuple[asyncio.Task[None], socket.socket]] = {}
        self._names: dict[str, str] = {}
        self._while_public: set[Endpoint] = set()
        self._is_public = False

    @property
    def is_proxied(self) -> bool:
        return _PROXY in self._relays

    @property
    def variables(self) -> dict[str, str]:
        """What commands need in their environment to find the way out."""
        if not (self.is_proxied or self._proxied_later):
            return {}
        url = f"http://{_PROXY.host}:{_PROXY.port}"
        direct = ["localhost", "127.0.0.1", *(e.host for e in self._relays if e != _PROXY)]
        lower = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(direct)}
        return lower | {name.upper(): value for name, value in lower.items()}

    @property
    def hosts(self) -> str:
        """The lines that admitted names have added to /etc/hosts."""
        return "".join(f"{address}\t{name}\n" for name, address in self._names.items())

    async def admit(self, endpoints: Sequence[Endpoint]) -> None:
        """Makes each endpoint answer inside, under the same name and port as on the host."""
        for endpoint in dict.fromkeys(endpoints):
            address = _literal(endpoint.host) or self._names.get(endpoint.host)
            if address is None:
                address = self._names[endpoint.host] = f"127.0.2.{len(self._names) + 1}"
                await self._container.append("/etc/hosts", f"{address}\t{endpoint.host}\n")
            await self._serve(endpoint, str(address), endpoint.dial)

    async def set_public(self, public: bool, endpoints: Sequence[Endpoint] = ()) -> None:
        """`endpoints` come and go with the public network."""
        if public == self._is_public:
            return
        if public:
            admitted = set(self._relays)
            await self.admit(endpoints)
            if slirp := find_slirp():
                await self._container.set_slirp(slirp)
            else:
                await self._serve(_PROXY, _PROXY.host, dial_as_proxy)
            self._while_public = set(self._relays) - admitted
        else:
            for endpoint in self._while_public:
                await self._cut(endpoint)
            await self._container.set_slirp(None)
        self._is_public = public

    async def aclose(self) -> None:
        for endpoint in list(self._relays):
            await self._cut(endpoint)

    async def _serve(self, endpoint: Endpoint, address: str, dial: Dial) -> None:
        taken = (listener.getsockname()[:2] for _, listener in self._relays.values())
        if (address, endpoint.port) not in taken:  # `localhost` and 127.0.0.1 are one.
            listener = await self._container.listen(address, endpoint.port)
            self._relays[endpoint] = asyncio.create_task(relay(listener, dial)), listener

    async def _cut(self, endpoint: Endpoint) -> None:
        if endpoint in self._relays:
            task, listener = self._relays.pop(endpoint)
            with listener:
                task.cancel()
                await asyncio.wait([task])
