"""Debian's docker-registry on loopback, and small tasks to push to it."""

import contextlib
import io
import json
import shutil
import socket
import subprocess
import tarfile
from pathlib import Path

import httpx
import pytest

from boatyard.task.config import task_digest
from boatyard.task.label import Label, Status
from boatyard.task.labelling import write_label
from sandbox.driver import eventually, write

LOGIN = ("tester", "open sesame")
_HTPASSWD = "tester:$2b$04$hlWon2Fq/ruiPHDjyYAZc.dd.kQtRLBShOmfO2eWg/B93GRl9SKt2\n"


@contextlib.contextmanager
def running_registry(folder: Path, *, needs_login: bool = False):
    """Yields a client whose `base_url.netloc` is its address."""
    if not shutil.which("docker-registry"):
        pytest.skip("docker-registry is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": address},
    }
    if needs_login:
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    write(folder, {"config.yml": json.dumps(config), "htpasswd": _HTPASSWD})
    command = ["docker-registry", "serve", folder / "config.yml"]
    accept = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}
    options = {"auth": LOGIN, "headers": accept, "trust_env": False}
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://{address}/v2/", **options) as client,
    ):

        def answers() -> bool:
            with contextlib.suppress(httpx.TransportError):
                return client.get("").is_success
            return False

        try:
            eventually(answers)
            client.address = address
            yield client
        finally:
            server.kill()


@contextlib.contextmanager
def empty_cache(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOATYARD_CACHE", str(folder))
        yield


def served(registry, image: str) -> tuple[dict, dict[str, bytes]]:
    """Its configuration, and each file of every layer."""
    name, _, digest = image.partition("/")[2].partition("@")
    manifest, files = registry.get(f"{name}/manifests/{digest}").json(), {}
    for layer in manifest["layers"]:
        blob = io.BytesIO(registry.get(f"{name}/blobs/{layer['digest']}").content)
        with tarfile.open(fileobj=blob) as tar:
            files |= {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}
    return registry.get(f"{name}/blobs/{manifest['config']['digest']}").json(), files


def small_task(
    folder: Path, dockerfile: str, files: dict[str, str] | None = None, config=""
) -> Path:
    """It is solved by making /done."""
    return write(
        folder,
        {
            "task.toml": config or f'[task]\nname = "boatyard/{folder.name}"\n',
            "instruction.md": "Make the file /done.\n",
            "environment/Dockerfile": dockerfile,
            "solution/solve.sh": "#!/bin/bash\ntouch /done\n",
            "tests/test.sh": "#!/bin/bash\n[ ! -e /done ]; echo $? >/logs/verifier/reward.txt\n",
            **(files or {}),
        },
    )


def labelled(task: Path, status: Status = Status.VERIFIED, **fields) -> Path:
    write_label(task, Label(status=status, profile="hardened", digest=task_digest(task), **fields))
    return task
