"""Serves a model's API on a free loopback port."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterable
from urllib.parse import urlsplit

from aiohttp import web

from boatyard.task.hosts import is_loopback

MAX_REQUEST_BYTES = 64 << 20


def is_local(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname)


def listen() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0))


@contextlib.asynccontextmanager
async def serving(
    listener: socket.socket, routes: Iterable[web.RouteDef], grace_seconds: float = 1
) -> AsyncIterator[None]:
    """A request whose sender has stopped waiting is cancelled: its reply is no part of anything."""
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(routes)
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=grace_seconds
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=4096).start()
        yield
    finally:
        await asyncio.shield(runner.cleanup())
