"""Reaches the cluster that `--ray` names, or starts one on this machine."""

import contextlib
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from boatyard.dataset.workers import worker_count
from boatyard.task.errors import BoatyardError

_FORMS = "--ray takes local, auto, the head's HOST:PORT, or ray://HOST:PORT."
_LOCAL = {
    # Despite its name: Ray then takes 127.0.0.1 for its address, and listens only there.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Or `uv run` would have it copy the current folder.
}


@contextlib.contextmanager
def connected(address: str, cpus: int | None) -> Iterator[list[int]]:
    """Gives each live node's CPUs. A program that has called `ray.init` keeps its connection."""
    if find_spec("ray") is None:
        raise BoatyardError("--ray needs Ray.", "Install the `ray` extra; see docs/install.md.")
    options: dict[str, Any] = {}
    if address == "local":
        for name, value in _LOCAL.items():
            os.environ.setdefault(name, value)
        options = {"num_cpus": cpus or worker_count(None), "include_dashboard": False}
        options["object_store_memory"] = 512 << 20
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            _require_listener(address)
            stack.callback(ray.shutdown)
            try:
                with _own_signals():
                    ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
            except Exception as error:  # Ray's failures to connect share no type.
                said = " ".join(str(error).split())[:600]
                raise BoatyardError(f"Ray cannot connect to {address}: {said}", _FORMS) from error
        nodes = ray.nodes()  # type: ignore[no-untyped-call,unused-ignore]
        yield [int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]]


def _require_listener(address: str) -> None:
    """Ray itself would try a mistyped address for many minutes."""
    if address in ("local", "auto"):
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        raise BoatyardError(f"{address!r} is no address of a cluster.", _FORMS) from None
    if parts.scheme in ("http", "https"):
        step = "Use the head's HOST:6379, or `ray job submit -- boatyard ... --ray auto`."
        raise BoatyardError(f"{address} is the address of Ray's dashboard.", step)
    if not host or not port:
        raise BoatyardError(f"{address!r} is no address of a cluster.", _FORMS)
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise BoatyardError(f"Nothing answers at {address}: {error}", _FORMS) from None


@contextlib.contextmanager
def _own_signals() -> Iterator[None]:
    """Ray's handler would exit at once, and leave no word of how to go on."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and callable(before):
            signal.signal(signal.SIGTERM, before)
