"""This process's link to its keeper. It belongs to no thread and to no event loop."""

import asyncio
import atexit
import contextlib
import os
import resource
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper import layers, messages
from boatyard.sandbox.keeper.home import LOCKS, RUNNING
from boatyard.sandbox.keeper.messages import Message
from boatyard.sandbox.obstacles import cannot_start
from boatyard.sandbox.store import store_dir
from boatyard.task.errors import SandboxError


@dataclass(frozen=True)
class _Keeper:
    process: subprocess.Popen[bytes]
    requests: socket.socket


_keepers: dict[Path, _Keeper] = {}
_starting = threading.Lock()


async def ensure_keeper() -> socket.socket:
    """Starts the store's keeper unless it is running, and returns the socket that it reads."""
    if sys.platform != "linux":
        raise cannot_start("it needs Linux")
    store = store_dir()
    return (_running(store) or await asyncio.to_thread(_start_once, store)).requests


def _running(store: Path) -> _Keeper | None:
    keeper = _keepers.get(store)
    try:
        if keeper:
            keeper.requests.recv(1)  # A keeper says nothing, so this returns only at its end.
    except BlockingIOError:
        return keeper
    except ConnectionError:
        pass
    return None


def _start_once(store: Path) -> _Keeper:
    with _starting:
        if not (keeper := _running(store)):
            if dead := _keepers.pop(store, None):
                dead.requests.close()
                dead.process.wait()
            try:
                keeper = _keepers[store] = _start(store)
            except OSError as error:
                raise cannot_start(str(error)) from error
        return keeper


def _start(store: Path) -> _Keeper:
    store.mkdir(parents=True, exist_ok=True)
    # Images hold setuid programs, which the host's other users must not reach. And a shared
    # folder's setgid bit and default ACL would pass down to every file in a sandbox.
    store.chmod(0o700)
    with contextlib.suppress(OSError):
        os.removexattr(store, "system.posix_acl_default")
    for folder in (layers.LASTING, layers.TRANSIENT, LOCKS, RUNNING):
        (store / folder).mkdir(exist_ok=True)
    # Each sandbox takes two descriptors here, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
    ours, theirs = messages.pair()
    program = Path(messages.__file__).with_name("__main__.py")
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", program, "enter", store],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            env={name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            start_new_session=True,  # Ctrl-C is for us; the keeper must live to clean up.
        )
    assert process.stderr
    with process.stderr as errors:
        try:
            if not ours.recv(16):
                raise EOFError
            available_ids().apply(process.pid)
            ours.send(b"mapped")
            messages.receive(ours)
        except (EOFError, OSError) as error:
            ours.close()
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            process.wait()
            raise OSError(said or str(error)) from error
    ours.setblocking(False)
    return _Keeper(process, ours)


@atexit.register
def shut_down() -> None:
    """Lets each keeper finish tidying. One that still has sandboxes ends after we do."""
    while _keepers:
        _, keeper = _keepers.popitem()
        keeper.requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            keeper.process.wait(2)


def _forget() -> None:
    global _starting
    _starting = threading.Lock()
    while _keepers:
        _keepers.popitem()[1].requests.close()


os.register_at_fork(after_in_child=_forget)


async def send(channel: socket.socket, message: Message, files: Sequence[int] = ()) -> None:
    while True:
        try:
            return messages.send(channel, message, files)
        except BlockingIOError:  # Rare, and many tasks may share the socket, so no callback.
            await asyncio.sleep(0.005)


async def readable(*descriptors: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    for descriptor in descriptors:
        loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        for descriptor in descriptors:
            loop.remove_reader(descriptor)


async def receive(channel: socket.socket) -> tuple[Message, list[int]]:
    while True:
        try:
            return messages.receive(channel)
        except BlockingIOError:
            await readable(channel.fileno())


async def open_channel(
    server: socket.socket, message: Message, files: Sequence[int] = ()
) -> socket.socket:
    """Sends a request together with a new socket, and returns our end of that."""
    ours, theirs = messages.pair()
    with theirs, contextlib.ExitStack() as on_failure:
        on_failure.enter_context(ours)
        ours.setblocking(False)
        await send(server, message, [theirs.fileno(), *files])
        on_failure.pop_all()
    return ours


async def ask_keeper(request: Message) -> Message:
    """Has a chore done on the store, with the ids that own its files."""
    with await open_channel(await ensure_keeper(), {}) as channel:
        await send(channel, request)
        reply, _ = await receive(channel)
    if "error" in reply:
        raise SandboxError(f"The image store failed: {reply['error']}", "Run `boatyard doctor`.")
    return reply
