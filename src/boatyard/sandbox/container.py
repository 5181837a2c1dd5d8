"""One running container, seen from the host. Sandboxes and build steps both stand on this."""

import asyncio
import contextlib
import fcntl
import os
import socket
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from boatyard.sandbox import link
from boatyard.sandbox.keeper import archive, messages
from boatyard.sandbox.keeper.messages import Message, Spec
from boatyard.sandbox.obstacles import cannot_start
from boatyard.sandbox.store import Image, Lease, store_dir
from boatyard.task.errors import SandboxError

type Reader = Callable[[bytes], Awaitable[bool]]
"""Takes a command's output piece by piece, and returns whether it wants more."""

_INLINE_BYTES = 256 * 1024


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Sequence[str] = ("/",)
    """The first of these that exists."""
    user: str = ""
    main: bool = False
    """A main command is not waited for, and the container ends with it, unless it is killed."""


@dataclass(frozen=True)
class Process:
    argv: tuple[str, ...]
    is_busy: bool
    """Computing, or waiting for the disk."""


class Container:
    def __init__(self, warden: socket.socket, init: socket.socket, started: Message) -> None:
        self._warden, self._init = warden, init
        self._ended = ""
        self.scratch = Path(started["scratch"])
        """A host folder that goes when the container does. Its `upper` can become a layer."""
        self.network_namespace = f"/proc/{started['pid']}/ns/net"
        """A path that another container can bind."""
        self.cgroups = frozenset[str](started["cgroups"])
        """The controllers that hold its limits."""

    @classmethod
    async def start(cls, spec: Spec, lease: Lease | None = None) -> Self:
        """The container takes its own hold on the image, so the lease may then be closed."""
        with contextlib.ExitStack() as on_failure:
            keeper = await link.ensure_keeper()
            request = {"do": "contain", "spec": vars(spec)}
            try:
                warden = on_failure.enter_context(await link.open_channel(keeper, {}))
                locks = [lease.lock] if lease else []
                init = on_failure.enter_context(await link.open_channel(warden, request, locks))
                started, _ = await link.receive(warden)
            except (EOFError, ConnectionError):
                raise cannot_start("its keeper process was killed") from None
            if "error" in started:
                raise cannot_start(started["error"])
            on_failure.pop_all()
        return cls(warden, init, started)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def run(self, command: Command, read: Reader) -> int:
        """Returns the exit status, without waiting for what the command left running.

        Cancelling kills the command's process group.
        """
        output, theirs = os.pipe()
        try:
            os.set_blocking(output, False)
            os.fchmod(theirs, 0o666)  # So that any user can open /dev/stdout.
            try:
                channel = await self._open({"do": "run", **vars(command)}, [output, theirs])
            finally:
                os.close(theirs)
            with channel:
                return await self._follow(channel, output, read)
        finally:
            os.close(output)

    async def _follow(self, channel: socket.socket, output: int, read: Reader) -> int:
        watched = [channel.fileno(), output]
        reply = None
        while reply is None:
            await link.readable(*watched)
            try:
                reply, _ = messages.receive(channel)
            except BlockingIOError:
                pass
            except EOFError:
                raise await self._failure() from None
            if output in watched:
                # One read takes all that a pipe holds, so nothing is lost once the command ends.
                with contextlib.suppress(BlockingIOError):
                    data = os.read(output, fcntl.fcntl(output, fcntl.F_GETPIPE_SZ))
                    if not data or not await read(data):
                        watched.remove(output)
                        messages.tell(channel, {"do": "discard"})
        if reason := reply.get("reason") or reply.get("error"):
            await read(f"{reason}\n".encode())
        return int(reply.get("status", 126))

    async def put(self, source: Path, target: str, *, folder: bool) -> None:
        """Copies in a folder's content or one file, as root's. Missing parents are made."""
        with self._parcel() as packed:
            if folder or source.stat().st_size > _INLINE_BYTES:
                await asyncio.to_thread(archive.pack, str(source), packed, folder=folder)
            else:
                archive.pack(str(source), packed, folder=False)
            await self._ask({"do": "put", "path": target, "folder": folder}, [packed.fileno()])

    async def get(self, source: str, target: Path, *, folder: bool, limit: int) -> None:
        with self._parcel() as packed:
            request = {"do": "get", "path": source, "folder": folder, "limit": limit}
            await self._ask(request, [packed.fileno()])
            if os.fstat(packed.fileno()).st_size > _INLINE_BYTES:
                await asyncio.to_thread(
                    archive.unpack, packed, str(target), folder=folder, trusted=False
                )
            else:
                archive.unpack(packed, str(target), folder=folder, trusted=False)

    async def apply_layer(self, tar: Path) -> None:
        """Unpacks an image's layer over the container's files."""
        with tar.open("rb") as packed:
            await self._ask({"do": "untar"}, [packed.fileno()])

    @staticmethod
    def _parcel() -> IO[bytes]:
        return tempfile.TemporaryFile(dir=store_dir())

    async def make_folders(
        self, paths: Sequence[str], *, mode: int | None = None, owner: str = "", empty: bool = False
    ) -> None:
        """With `empty`, it fails on a link, or on a folder that holds anything."""
        wanted = {"paths": paths, "mode": mode, "owner": owner, "empty": empty}
        await self._ask({"do": "mkdir", **wanted})

    async def append(self, path: str, text: str) -> None:
        await self._ask({"do": "append", "path": path, "text": text})

    async def processes(self) -> list[Process]:
        """All but its init."""
        reply, _ = await self._ask({"do": "list"})
        return [Process(tuple(argv), is_busy) for argv, is_busy in reply["processes"]]

    async def listen(self, address: str, port: int) -> socket.socket:
        """A listening socket in the container's network, for the host to accept from."""
        _, files = await self._ask({"do": "listen", "address": address, "port": port})
        return socket.socket(fileno=files[0])

    async def join(self, network: Path, name_files: Mapping[str, str]) -> None:
        """Moves our own tools into a network namespace, with these files over the host's."""
        await self._ask({"do": "join", "network": str(network), "name_files": name_files})

    async def set_slirp(self, program: str | None) -> None:
        """Plugs the container into the host's network through that slirp4netns, or unplugs it."""
        await self._ask({"do": "network", "slirp": program}, server=self._warden)

    async def _open(
        self, request: Message, files: Sequence[int], server: socket.socket | None = None
    ) -> socket.socket:
        if self._init.fileno() < 0:
            raise await self._failure()
        try:
            return await link.open_channel(server or self._init, request, files)
        except ConnectionError:
            raise await self._failure() from None

    async def _ask(
        self, request: Message, files: Sequence[int] = (), server: socket.socket | None = None
    ) -> tuple[Message, list[int]]:
        with await self._open(request, files, server) as channel:
            try:
                reply, received = await link.receive(channel)
            except EOFError:
                raise await self._failure() from None
        if "error" in reply:
            raise SandboxError(f"In the sandbox: {reply['error']}")
        return reply, received

    async def _failure(self) -> SandboxError:
        await self._end({"lost": True})
        return SandboxError(f"The sandbox has ended: {self._ended or 'it was stopped'}.")

    async def stop(self) -> None:
        """Returns once its processes and mounts are gone. Its files follow."""
        await self._end({})

    async def publish(self, image: Image) -> Lease:
        """Stops the container, and keeps what it wrote as the top layer of `image`."""
        locks = await self._end({"publish": image.layers[-1], "record": image.record()})
        if not locks:
            raise SandboxError(
                f"A layer could not be saved: {self._ended}.", "Run `boatyard doctor`."
            )
        return Lease(image, locks[0])

    async def _end(self, request: Message) -> list[int]:
        if self._init.fileno() < 0:
            while self._warden.fileno() >= 0:  # Another task is stopping it, and will learn why.
                await asyncio.sleep(0.005)
            return []
        # If we are cancelled, closing these is enough: the warden does the rest.
        with self._warden, socket.socket(fileno=self._init.detach()):
            messages.tell(self._warden, {"do": "stop", **request})
            try:
                reply, locks = await link.receive(self._warden)
            except EOFError:
                reply, locks = {"ended": "its keeper process was killed"}, []
            self._ended = reply.get("error") or reply["ended"]
        return locks
