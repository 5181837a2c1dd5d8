"""PID 1 of a container: starts commands, copies files and reaps orphans.

Each request brings a socket for its reply. Closing that socket cancels a command.
"""

import contextlib
import errno
import os
import selectors
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from . import accounts, archive, layer_tar, linux, messages
from .messages import Message


@dataclass
class _Command:
    process: subprocess.Popen[bytes]
    reply: socket.socket
    output: int | None
    """Our copy of the pipe that Boatyard reads, until we take over reading it."""
    is_main: bool


class Init:
    def __init__(self, control: socket.socket, *, single_id: bool) -> None:
        self._control = control
        self._single_id = single_id
        self._commands: dict[int, _Command] = {}
        self._status: int | None = None
        self._events = selectors.PollSelector()
        self._oom_score = os.open("/proc/self/oom_score_adj", os.O_RDWR)
        self._own_oom_score = os.read(self._oom_score, 16)
        # Those inherited are the host's /dev/null, on a mount that is not read-only.
        self._nothing = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(self._nothing, standard)

    def serve(self) -> int:
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._on(woken, partial(self._reap, woken))
        self._on(self._control.fileno(), self._answer)
        while self._status is None:
            for key, _ in self._events.select():
                if self._events.get_map().get(key.fd) is key:
                    key.data()
        return self._status

    def _on(self, descriptor: int, action: Callable[[], None]) -> None:
        self._events.register(descriptor, selectors.EVENT_READ, action)

    def _answer(self) -> None:
        try:
            request, files = messages.receive(self._control)
        except EOFError:
            self._status = 0
            return
        reply = socket.socket(fileno=files.pop(0))
        try:
            if request["do"] == "run":
                self._run(request, reply.dup(), *files)
            else:
                self._do(request, reply, files)
        except (OSError, LookupError, ValueError) as error:
            messages.tell(reply, {"error": str(error), "errno": getattr(error, "errno", None)})
        finally:
            reply.close()
            for descriptor in files:
                os.close(descriptor)

    def _do(self, request: Message, reply: socket.socket, files: list[int]) -> None:
        match request:
            case {"do": "put", "path": path, "folder": folder}:
                with open(files[0], "rb", closefd=False) as packed:
                    archive.unpack(packed, path, folder=folder, trusted=True)
            case {"do": "get", "path": path, "folder": folder, "limit": limit}:
                with open(files[0], "wb", closefd=False) as packed:
                    archive.pack(path, packed, folder=folder, limit=limit)
            case {"do": "untar"}:
                with open(files[0], "rb", closefd=False) as packed:
                    layer_tar.apply(packed)
            case {"do": "mkdir", "paths": paths, "mode": mode, "owner": owner, "empty": empty}:
                for path in paths:
                    if empty and (
                        os.path.islink(path) or (os.path.isdir(path) and os.listdir(path))
                    ):
                        raise OSError(errno.ENOTEMPTY, f"{path} is not an empty folder")
                    self._make_folder(path, mode, owner)
            case {"do": "append", "path": path, "text": text}:
                with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK), "wb") as file:
                    file.write(text.encode())
            case {"do": "join", "network": path, "name_files": name_files}:
                with open(path) as network:
                    os.setns(network, os.CLONE_NEWNET)
                for target in filter(os.path.exists, name_files):
                    linux.bind(name_files[target], target)
            case {"do": "list"}:
                messages.tell(reply, {"processes": list(_processes())})
                return
            case {"do": "listen", "address": address, "port": port}:
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                with socket.create_server((address.encode(), port), family=family) as listener:
                    messages.tell(reply, {}, [listener.fileno()])
                return
        messages.tell(reply, {})

    def _make_folder(self, path: str, mode: int | None, owner: str) -> None:
        if not os.path.isdir(path):
            os.makedirs(path)
            if owner:
                account = accounts.look_up(owner)
                os.chown(path, account.uid, account.gid)
        if mode is not None:
            os.chmod(path, mode)

    def _run(self, request: Message, reply: socket.socket, reading: int, writing: int) -> None:
        try:
            process = self._spawn(request, writing)
        except (OSError, LookupError, ValueError, OverflowError) as error:
            # As in Docker, a command that cannot start has an exit status like any other.
            missing = isinstance(error, OSError) and error.errno == errno.ENOENT
            with reply:
                messages.tell(reply, {"status": 127 if missing else 126, "reason": str(error)})
            return
        command = _Command(process, reply, os.dup(reading), request["main"])
        self._commands[process.pid] = command
        if command.is_main:
            self._discard_output(command)
            messages.tell(reply, {"status": 0})
        else:
            self._on(reply.fileno(), partial(self._hear, command))

    def _spawn(self, request: Message, output: int) -> subprocess.Popen[bytes]:
        account = accounts.look_up(request["user"])
        # Keeping our own ids lets Python use vfork, which is several times faster.
        same = self._single_id or (account.uid, account.gid, account.groups) == (0, 0, [0])
        # Commands inherit this, so a shortage of memory kills them before it kills us.
        self._set_oom_score(b"1000")
        try:
            return subprocess.Popen(
                request["argv"],
                cwd=next(filter(os.path.isdir, request["cwd"]), request["cwd"][0]),
                env={"HOME": account.home, **request["env"]},
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=None if same else account.uid,
                group=None if same else account.gid,
                extra_groups=None if same else account.groups,
            )
        finally:
            self._set_oom_score(self._own_oom_score)

    def _set_oom_score(self, score: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._oom_score, score)

    def _hear(self, command: _Command) -> None:
        """Boatyard has either read all the output that it wants, or given up on the command."""
        try:
            messages.receive(command.reply)
        except EOFError:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(command.process.pid, signal.SIGKILL)
            self._events.unregister(command.reply)
            command.reply.close()
        self._discard_output(command)

    def _reap(self, woken: int) -> None:
        os.read(woken, 4096)
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self._commands.pop(ended[0], None):
                    code = command.process.returncode = os.waitstatus_to_exitcode(ended[1])
                    self._finish(command, code if code >= 0 else 128 - code)

    def _finish(self, command: _Command, status: int) -> None:
        if command.is_main:
            # In Docker it is PID 1, which neither `pkill` nor the end of a fork bomb would kill.
            if status - 128 not in (signal.SIGTERM, signal.SIGKILL):
                self._status = status
        elif command.reply.fileno() >= 0:
            messages.tell(command.reply, {"status": status})
            self._events.unregister(command.reply)
            self._on(command.reply.fileno(), partial(self._release, command))

    def _release(self, command: _Command) -> None:
        self._events.unregister(command.reply)
        command.reply.close()
        self._discard_output(command)

    def _discard_output(self, command: _Command) -> None:
        """Keeps a pipe flowing, so that a server left running neither blocks nor gets SIGPIPE."""
        if command.output is not None:
            self._on(command.output, partial(self._drain, command.output))
            command.output = None

    def _drain(self, pipe: int) -> None:
        with contextlib.suppress(BlockingIOError):
            if not os.read(pipe, 1 << 16):
                self._events.unregister(pipe)
                os.close(pipe)


def _processes() -> Iterator[tuple[list[str], bool]]:
    """The start of each other process's command line, and whether a thread of it is at work."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if pid != "1":
                argv = os.fsdecode(_head(f"/proc/{pid}/cmdline")).split("\0")[:-1]
                threads = f"/proc/{pid}/task"
                lines = (_head(f"{threads}/{thread}/stat") for thread in os.listdir(threads))
                yield argv, any(line.rpartition(b") ")[2][:1] in (b"R", b"D") for line in lines)


def _head(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(256)
