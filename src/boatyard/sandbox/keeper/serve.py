"""The keeper: forks a process for each socket that Boatyard sends it."""

import contextlib
import gc
import os
import signal
import socket

from . import layers, linux, messages, trees, warden
from .home import Home, clear, settle, sweep

_IDLE_BYTES_AT_EXIT = 6 << 20
# Python ignores the last two, and restores them for each command.
_LEFT_ALONE = {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE, signal.SIGXFSZ}


def main(store: str) -> None:
    os.chdir(store)
    os.umask(0o022)
    with contextlib.suppress(PermissionError):  # Never allowed with a single id.
        os.setgroups([0])
    linux.rename_process("boatyard-keeper")
    home = settle()
    requests = socket.socket(fileno=os.dup(0))
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nothing, standard)
    os.close(nothing)
    # What `nohup` or `&` made Boatyard ignore would pass down to every command.
    for number in signal.valid_signals() - _LEFT_ALONE:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()  # A collection in a fork would copy every page that it shares with the keeper.
    messages.tell(requests, {})
    if os.fork() == 0:
        try:
            requests.close()
            sweep()
        finally:
            os._exit(0)
    with contextlib.suppress(EOFError):
        while True:
            _, files = messages.receive(requests)
            with socket.socket(fileno=files[0]) as channel:
                _fork(requests, channel, home)
    with contextlib.suppress(ChildProcessError):
        os.wait()  # With SIGCHLD ignored, this returns when every child has ended.
    layers.trim_transient(_IDLE_BYTES_AT_EXIT, home.path)
    clear(home.path)


def _fork(requests: socket.socket, channel: socket.socket, home: Home) -> None:
    try:
        if os.fork():
            return
    except OSError as error:
        messages.tell(channel, {"error": f"fork: {error.strerror}"})
        return
    try:
        requests.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _work(channel, home)
    except Exception as error:
        messages.tell(channel, {"error": str(error) or repr(error)})
    finally:
        os._exit(0)


def _work(channel: socket.socket, home: Home) -> None:
    request, files = messages.receive(channel)
    match request["do"]:
        case "contain":
            warden.contain(channel, messages.Spec(**request["spec"]), files, home)
        case "prune":
            sweep()
            messages.tell(channel, {"sizes": layers.prune(request["idle_seconds"], home.path)})
        case "measure":
            messages.tell(channel, {"bytes": trees.disk_usage(request["path"])})
        case "remove":
            trees.remove(request["path"])
            messages.tell(channel, {})
