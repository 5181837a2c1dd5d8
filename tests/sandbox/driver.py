"""Drives Harbor environments from plain tests."""

import asyncio
import contextlib
import http.server
import os
import re
import shutil
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.nop import NopAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.factory import EnvironmentFactory
from harbor.models.task import config as task
from harbor.models.trial import config as trial
from harbor.models.trial.paths import TrialPaths
from harbor.trial.trial import Trial

from boatyard.sandbox import Runtime, images, link
from boatyard.sandbox.store import store_dir

BASE = "FROM debian:bookworm-slim\n"
TOOLS = BASE + (
    "RUN apt-get update && apt-get install -y --no-install-recommends \\\n"
    "    curl python3 sudo tmux && rm -rf /var/lib/apt/lists/*\n"
)
TINY = "FROM scratch\nCOPY root /\n"
"""Only Buildah builds this. `tiny_root` makes what it copies."""
OFFLINE = task.NetworkPolicy(network_mode="no-network")
PUBLIC = task.NetworkPolicy(network_mode="public")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it makes namespaces and users")


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


class Box:
    """A started environment whose coroutines run when called."""

    def __init__(self, environment: BaseEnvironment, runner: asyncio.Runner) -> None:
        self.environment, self.wait = environment, runner.run

    def __getattr__(self, name: str) -> Callable:
        return lambda *args, **kwargs: self.wait(getattr(self.environment, name)(*args, **kwargs))

    def run(self, command: str, **options) -> ExecResult:
        return self.wait(self.environment.exec(command, **options))

    def out(self, command: str, **options) -> str:
        result = self.run(command, **options)
        assert result.return_code == 0, result.stdout
        return (result.stdout or "").strip()

    def fails(self, command: str, **options) -> bool:
        """Ran and failed; a missing program proves nothing."""
        return self.run(command, **options).return_code not in (0, 127)


def create(
    folder: Path,
    *,
    config: trial.EnvironmentConfig | None = None,
    network: task.NetworkPolicy = OFFLINE,
    options: dict | None = None,
    mounts: list | None = None,
    **settings,
) -> BaseEnvironment:
    return EnvironmentFactory.create_environment_from_config(
        config or Runtime().config(),
        environment_dir=folder,
        environment_name="test",
        session_id=f"test-{os.urandom(4).hex()}",
        trial_paths=TrialPaths(folder.parent / "trial"),
        task_env_config=task.EnvironmentConfig(**settings),
        network_policy=network,
        mounts=mounts,
        **(options or {}),
    )


@contextlib.contextmanager
def started(folder: Path, dockerfile: str | None = BASE, **arguments) -> Iterator[Box]:
    context = write(folder / "environment", {"Dockerfile": dockerfile} if dockerfile else {})
    environment = create(context, **arguments)
    with asyncio.Runner() as runner:
        try:
            runner.run(environment.start(force_build=False))
            yield Box(environment, runner)
        finally:
            runner.run(environment.stop(delete=not arguments.get("config")))


def build(folder: Path, dockerfile: str) -> tuple[str, ...]:
    """Returns the image's layers."""
    write(folder, {"Dockerfile": dockerfile})
    with asyncio.run(images.built_image(folder, {})) as lease:
        return lease.image.layers


@contextlib.contextmanager
def own_cache(folder: Path, dockerfile: str = BASE) -> Iterator[Path]:
    """Switches to an empty cache, but for that image. Yields its store."""
    layers, shared = build(folder / "seed", dockerfile), store_dir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOATYARD_CACHE", str(folder / "cache"))
        for name in layers:
            (store_dir() / name).mkdir(parents=True)
            (store_dir() / name / "root").symlink_to(shared / name / "root")
            shutil.copy(shared / name / "record.json", store_dir() / name)
        try:
            yield store_dir()
        finally:
            link.shut_down()


def tiny_root(folder: Path) -> Path:
    """A few of the host's programs: an image that Buildah handles in a moment."""
    names = ["bash", "sh", "cat", "chmod", "cut", "grep", "ls", "mkdir", "sleep", "unshare"]
    programs = {f"bin/{name}": shutil.which(name) for name in names}
    linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True, check=True)
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked.stdout)}
    for name, source in (programs | libraries).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return write(folder, {"etc/passwd": "root:x:0:0::/root:/bin/sh\n"})


async def run_trial(
    task_dir: Path, agent: str | trial.AgentConfig = "oracle", config=None, **settings
):
    planned = trial.TrialConfig(
        task=trial.TaskConfig(path=task_dir),
        trials_dir=task_dir.parent / "trials",
        agent=trial.AgentConfig(name=agent) if isinstance(agent, str) else agent,
        environment=config or Runtime().config(),
        **settings,
    )
    return await (await Trial.create(planned)).run()


class SkillReader(NopAgent):
    capabilities = AgentCapabilities(skills=True)

    async def run(self, instruction, environment, context) -> None:
        await environment.exec(f"cat {self.skills_dir}/*/SKILL.md >/tmp/read")


def reward(result) -> float:
    assert result.exception_info is None, result.exception_info.exception_traceback
    return result.verifier_result.rewards["reward"]


def make_task(folder: Path, solve: str, check: str, toml: str = "", dockerfile: str = BASE) -> Path:
    files = {
        "instruction.md": "Do it.\n",
        "task.toml": toml or '[environment]\nnetwork_mode = "no-network"\n',
        "environment/Dockerfile": dockerfile,
        "solution/solve.sh": f"#!/bin/bash\n{solve}\n",
        "tests/test.sh": grader(check),
    }
    return write(folder, files)


def grader(check: str) -> str:
    return f"#!/bin/bash\nif {check}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n"


def python(script: str, *arguments: object, **options) -> subprocess.Popen[str]:
    """Another process, which can import this module."""
    paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE, **options)


def eventually(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(marker: str) -> bool:
    """Whether any process on the machine has this as an argument."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes().split(b"\0"):
                return True
    return False


def descendants(pid: int) -> list[int]:
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def name_of(pid: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()
    return ""


def long_sleep() -> str:
    """An argument for `sleep` that no other process has."""
    return f"600.{int.from_bytes(os.urandom(4))}"


@contextlib.contextmanager
def web_server(
    address: str = "127.0.0.1",
    answer: Callable[[str, bytes], bytes] = lambda *_: b"hello",
    tls: ssl.SSLContext | None = None,
) -> Iterator[int]:
    """Yields its port."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer((address, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
