"""A real Ray cluster on this machine, in a network of its own that has only loopback.

Ray listens on every interface, so nothing here may share the host's network. Builds reach their
package mirrors through a proxy. Each worker node has its own processes, and cannot see `hidden`.
"""

import contextlib
import fcntl
import os
import re
import select
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from boatyard.sandbox.store import cache_dir

ADDRESS = "127.0.0.2:6379"
RAY, BOATYARD = (str(Path(sys.executable).with_name(name)) for name in ("ray", "boatyard"))
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_APART = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
_NAMED_HOST = re.compile(r"([a-z0-9-]+\.)+(?!internal$)[a-z]+")


class _Mirrors(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            head = self.request.recv(65536)
            method, target, _ = head.decode("latin-1").split(" ", 2)
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            if not _NAMED_HOST.fullmatch(url.hostname or ""):
                return
            with socket.create_connection((url.hostname, url.port or 80)) as mirror:
                if method == "CONNECT":
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    mirror.sendall(head)
                other = {mirror: self.request, self.request: mirror}
                while data := (ready := select.select([*other], [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)


class Rig:
    def __init__(self, folder, stack):
        self.folder, self.hidden, self._stack = folder, folder / "driver", stack
        self.hidden.mkdir(parents=True, exist_ok=True)
        self._thread = stack.enter_context(ThreadPoolExecutor(1, initializer=_leave_the_network))
        self._nodes = 0
        proxy = self.inside(socketserver.ThreadingTCPServer, ("127.0.0.1", 0), _Mirrors)
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        stack.callback(proxy.server_close)
        stack.callback(proxy.shutdown)
        # With this file, Ray does not ask the clouds' metadata addresses where it is.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.env = os.environ | {
            "HOME": str(folder),
            "BOATYARD_CACHE": str(cache_dir()),
            **dict.fromkeys(
                ("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.server_address[1]}"
            ),
            "no_proxy": ",".join(["localhost", *(f"127.0.0.{n}" for n in range(1, 10))]),
            "OSV_API_URL": "http://127.0.0.1:1",
            "RAY_AUTH_MODE": "disabled",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_raylet_start_wait_time_s": "240",
            "RAY_agent_register_timeout_ms": "240000",
            "RAY_worker_niceness": "0",
        }

    def inside(self, function, *arguments, **keywords):
        """Sockets, threads and processes that it makes are in the cluster's network."""
        return self._thread.submit(function, *arguments, **keywords).result()

    @contextlib.contextmanager
    def entered(self, manager):
        with contextlib.ExitStack() as stack:
            yield self.inside(stack.enter_context, manager)

    def start_head(self):
        return self._start("--head", "--port=6379", "--include-dashboard=false", "--num-cpus=0")

    def add_node(self, cache=None, cpus=1):
        """Killing what it returns ends the node and all its sandboxes at once."""
        variables = {"BOATYARD_CACHE": str(cache)} if cache else {}
        return self._start(f"--address={ADDRESS}", f"--num-cpus={cpus}", **variables)

    def _start(self, *flags, **variables):
        self._nodes += 1
        log, first = self.folder / f"node-{self._nodes}.log", 20_000 + 200 * self._nodes
        script = 'mount -t tmpfs none "$0" && exec "$@"'
        command = [
            *(*_APART, "sh", "-c", script, self.hidden, RAY, "start", "--block", *flags),
            f"--node-ip-address=127.0.0.{self._nodes + 1}",
            *(f"--min-worker-port={first}", f"--max-worker-port={first + 199}"),
            *("--dashboard-agent-listen-port=0", f"--object-store-memory={256 << 20}"),
        ]
        with log.open("w") as file:
            options = {"env": self.env | variables | {"PYTHONUNBUFFERED": "1"}, "cwd": "/"}
            node = self.inside(subprocess.Popen, command, stdout=file, stderr=file, **options)
        self._stack.callback(node.wait)
        self._stack.callback(node.kill)
        while "--block" not in log.read_text():
            assert node.poll() is None, log.read_text()
            time.sleep(0.1)
        return node

    def driver(self, *arguments, **variables):
        """Its cache is hidden from the nodes too, unless it is given another."""
        env = self.env | {"BOATYARD_CACHE": str(self.hidden / "cache")} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [BOATYARD, *map(str, arguments)]
        process = self.inside(subprocess.Popen, command, env=env, cwd=self.hidden, **pipes)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def run(self, *arguments, **variables):
        return finished(self.driver(*arguments, **variables))


def finished(process, seconds=3600):
    output, errors = process.communicate(timeout=seconds)
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


@contextlib.contextmanager
def open_rig(folder):
    with contextlib.ExitStack() as stack:
        yield Rig(folder, stack)


def _leave_the_network():
    os.unshare(os.CLONE_NEWNET)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", _IFF_UP))
