"""Carries connections out of a container with no route: to an endpoint, or as an HTTP proxy."""

import asyncio
import contextlib
import ipaddress
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

type Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
type Dial = Callable[[Streams], Awaitable[Streams]]
"""Given a connection from inside, opens the one that it is to be joined to."""

_MAX_CONNECTIONS = 256


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `host:port` or a URL."""
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        if not parts.hostname or not port:
            raise ValueError("an endpoint is HOST:PORT or a URL")
        return cls(parts.hostname, port)

    async def dial(self, _: Streams) -> Streams:
        return await asyncio.open_connection(self.host, self.port)


def is_private_to_host(address: str) -> bool:
    """Whether only the host itself is meant to reach this address."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified


async def dial_as_proxy(client: Streams) -> Streams:
    reader, writer = client
    request, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    method, target, version = request.split(" ")
    try:
        remote = await _dial_outside(Endpoint.parse(target))
    except OSError as error:
        status = "403 Forbidden" if isinstance(error, PermissionError) else "502 Bad Gateway"
        writer.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n".encode())
        raise
    if method == "CONNECT":
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return remote
    # One request a connection, since the client's next may be for another host.
    path = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
    kept = [line for line in headers if not line.lower().startswith(("connection:", "proxy-"))]
    head = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
    remote[1].write("\r\n".join(head).encode("latin-1"))
    return remote


async def _dial_outside(endpoint: Endpoint) -> Streams:
    found = await asyncio.get_running_loop().getaddrinfo(
        endpoint.host, endpoint.port, type=socket.SOCK_STREAM
    )
    # The address that was checked is the one dialled, so a second look-up cannot change it.
    failure: OSError = PermissionError(endpoint.host)
    for address in (str(entry[4][0]) for entry in found):
        if not is_private_to_host(address):
            try:
                return await asyncio.open_connection(address, endpoint.port)
            except OSError as error:
                failure = error
    raise failure


async def relay(listener: socket.socket, dial: Dial) -> None:
    """Serves until cancelled, which also cuts every connection."""
    loop = asyncio.get_running_loop()
    room = asyncio.Semaphore(_MAX_CONNECTIONS)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while await room.acquire():
            accepted, _ = await loop.sock_accept(listener)
            connections.create_task(_join(accepted, dial)).add_done_callback(
                lambda _: room.release()
            )


async def _join(accepted: socket.socket, dial: Dial) -> None:
    refused = (OSError, ValueError, EOFError, asyncio.LimitOverrunError)
    with contextlib.suppress(*refused), contextlib.ExitStack() as closing:
        inside = await asyncio.open_connection(sock=accepted)
        closing.callback(inside[1].close)
        outside = await dial(inside)
        closing.callback(outside[1].close)
        await asyncio.gather(_pump(inside[0], outside[1]), _pump(outside[0], inside[1]))


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
