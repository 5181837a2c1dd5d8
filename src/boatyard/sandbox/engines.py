"""What `--env docker` and `--env podman` run: Harbor's environments, with a few changes.

Harbor holds `no-network` with a firewall container, which needs a registry and a kernel option.
A task that never has a network needs neither: it gets no network device. And Podman's build
cache goes with the last image that uses it, so there one image of each task is kept.
"""

import asyncio
import functools
import shutil
import subprocess
from pathlib import Path
from typing import Any, override

import yaml  # type: ignore[import-untyped, unused-ignore]
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.environments.definition import should_use_prebuilt_docker_image
from harbor.environments.docker import COMPOSE_NO_NETWORK_PATH
from harbor.environments.docker.docker import (
    DockerEnvironment,
    DockerOptions,
    _sanitize_docker_compose_project_name,
)
from harbor.environments.podman import PodmanEnvironment, PodmanOptions
from harbor.models.task.config import NetworkMode

from boatyard.sandbox.build_log import never_graded
from boatyard.sandbox.engine_build import build_with_secrets
from boatyard.sandbox.needs import unmet_need
from boatyard.sandbox.options import BuildSecrets
from boatyard.sandbox.secrets.lent import read_secrets
from boatyard.task.errors import BuildError


class _DockerOptions(DockerOptions):
    build_secret: BuildSecrets


class _PodmanOptions(PodmanOptions, _DockerOptions):
    pass


class Docker(DockerEnvironment):
    options_model = _DockerOptions  # type: ignore[assignment]
    options: _DockerOptions

    def __init__(self, **kwargs: Any) -> None:
        policies = [kwargs.get("network_policy"), *(kwargs.get("phase_network_policies") or ())]
        self._is_plain = not unmet_need(
            kwargs["environment_dir"], kwargs["task_env_config"]
        ) and all(map(_adds_no_service, kwargs.get("extra_docker_compose") or ()))
        self._is_unplugged = self._is_plain and all(
            policy and policy.network_mode == NetworkMode.NO_NETWORK for policy in policies
        )
        super().__init__(**kwargs)

    @override
    def _requires_egress_control(self, **policies: Any) -> bool:  # type: ignore[override]
        return not self._is_unplugged and super()._requires_egress_control(**policies)

    @property
    @override
    def capabilities(self) -> EnvironmentCapabilities:
        changes = {"disable_internet": True, "stream": False} if self._is_unplugged else {}
        return super().capabilities.model_copy(update=changes)

    @property
    @override
    def _docker_compose_paths(self) -> list[Path]:
        unplug = [COMPOSE_NO_NETWORK_PATH] if self._is_unplugged else []
        return [*super()._docker_compose_paths, *unplug]

    @override
    async def start(self, force_build: bool) -> None:
        self._image_build_locks = _build_locks(asyncio.get_running_loop())
        named = self.task_env_config.docker_image
        if (self.environment_dir / "Dockerfile").exists() and not should_use_prebuilt_docker_image(
            self.environment_dir, docker_image=named, force_build=force_build
        ):
            with never_graded():
                force_build &= not await self._build_with_secrets()
        await super().start(force_build)

    async def _build_with_secrets(self) -> bool:
        """If there are any. Harbor then starts the image as if the task had named it."""
        secrets = read_secrets(self.options.build_secret)
        secrets.require_for((self.environment_dir / "Dockerfile").read_text(errors="replace"))
        if not secrets:
            return False
        if not self._is_plain:
            raise BuildError(
                "Build secrets do not reach a Compose, GPU or Windows task.",
                "Declare them under `build.secrets` in its Compose file.",
            )
        # Podman's service lacks BuildKit, without which the `docker` program sends no secret.
        is_podman = await asyncio.to_thread(self._is_podman) and shutil.which("podman")
        tag = f"localhost/boatyard:{self.environment_id}"
        async with self._image_build_locks.setdefault(self.environment_name, asyncio.Lock()):
            program = "podman" if is_podman else "docker"
            await build_with_secrets(program, self.environment_dir, tag, secrets)
        self.task_env_config = self.task_env_config.model_copy(update={"docker_image": tag})
        self._env_vars.prebuilt_image_name = tag
        return True

    @override
    async def stop(self, delete: bool) -> None:
        built = self._is_plain and not self._use_prebuilt and not self._keep_containers
        if not (delete and built and await asyncio.to_thread(self._is_podman)):
            await super().stop(delete)
            return
        await super().stop(delete=False)
        project = _sanitize_docker_compose_project_name(self.session_id)
        for name in (f"{project}-main", f"{project}_main"):  # Compose front ends differ.
            kept = f"boatyard:{self.environment_id}"
            if not (await asyncio.to_thread(self._engine, "tag", name, kept)).returncode:
                await asyncio.to_thread(self._engine, "image", "rm", name)
                return

    @classmethod
    @functools.cache
    def _is_podman(cls) -> bool:
        """`docker` may be a client of Podman."""
        return cls.type() == "podman" or b"Podman" in cls._engine("version").stdout

    @classmethod
    def _engine(cls, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(cls._engine_cmd(*arguments), capture_output=True, check=False)


class Podman(Docker, PodmanEnvironment):
    options_model = _PodmanOptions  # type: ignore[assignment]
    options: _PodmanOptions


@functools.lru_cache(maxsize=8)
def _build_locks(loop: asyncio.AbstractEventLoop) -> dict[str, asyncio.Lock]:
    """Harbor's own last as long as the process, and fail in a program's second event loop."""
    return {}


def _adds_no_service(compose_file: Path | str) -> bool:
    document = yaml.safe_load(Path(compose_file).expanduser().read_bytes()) or {}
    return set(document.get("services") or ()) <= {"main"}
