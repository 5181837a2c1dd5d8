"""The embedded sandbox as a Harbor environment."""

import asyncio
import contextlib
import itertools
import posixpath
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, override

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import (
    EnvironmentCapabilities,
    EnvironmentResourceCapabilities,
)
from harbor.environments.definition import (
    require_agent_environment_definition,
    should_use_prebuilt_docker_image,
)
from harbor.models.task.config import NetworkMode, NetworkPolicy
from harbor.models.trial.config import ResourceMode

from boatyard.sandbox import images
from boatyard.sandbox.addition import Addition, added_layer, with_layer
from boatyard.sandbox.build_log import never_graded
from boatyard.sandbox.container import Command, Container
from boatyard.sandbox.entrypoint import start_entrypoint, wait_until_healthy
from boatyard.sandbox.host_settings import NO_SETTINGS, HostSettings, host_settings
from boatyard.sandbox.ids import available_ids
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.needs import unmet_need
from boatyard.sandbox.network import Network, own_addresses
from boatyard.sandbox.options import SandboxOptions
from boatyard.sandbox.output import Output
from boatyard.sandbox.probe import probe
from boatyard.sandbox.relay import Endpoint
from boatyard.sandbox.running import Running
from boatyard.sandbox.secrets.lent import read_secrets
from boatyard.sandbox.shortfalls import PROXIED, shortfalls, warn_once
from boatyard.sandbox.store import Image, Lease
from boatyard.task.errors import SandboxError

_DEFAULT_DISK_MB = 10 * 1024


class Sandbox(BaseEnvironment):
    """Linux namespaces over a cached image: `harbor run -e boatyard.sandbox:Sandbox`."""

    options_model = SandboxOptions
    options: SandboxOptions
    _started: Running | None = None
    _added: Lease | None = None
    notes: tuple[str, ...] = ()
    """How it differs from what the task asked for."""
    addition: Addition | None = None
    """Set before `start`, to have this installed: once for all tasks that share their base."""

    @staticmethod
    @override
    def type() -> str:
        return "sandbox"

    @property
    @override
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(
            disable_internet=True, dynamic_network_policy=True, mounted=True
        )

    @classmethod
    @override
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(
            cpu_limit=True, memory_limit=True, fractional_cpus=True
        )

    @classmethod
    @override
    def preflight(cls, kwargs: dict[str, Any] | None = None) -> None:
        """So that `harbor run` says once why no sandbox can start, not once a trial."""
        super().preflight(kwargs)
        with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
            try:
                thread.submit(asyncio.run, probe()).result()
            except SandboxError as error:
                raise SystemExit(str(error)) from None

    @override
    def validate_network_policy_support(self, network_policy: NetworkPolicy | None = None) -> None:
        """Harbor lists the host of an installed agent's model, which `endpoint` lets in."""
        hosts = (network_policy or self.network_policy).allowed_hosts
        if not self.options.endpoint or hosts != [Endpoint.parse(self.options.endpoint).host]:
            super().validate_network_policy_support(network_policy)

    @override
    def _validate_definition(self) -> None:
        if need := unmet_need(self.environment_dir, self.task_env_config):
            raise SandboxError(
                f"This task needs {need}, which the embedded sandbox does not offer.",
                "Run it with `--env docker`.",
            )
        require_agent_environment_definition(
            self.environment_dir, docker_image=self.task_env_config.docker_image
        )
        if any(mount["type"] != "bind" for mount in self._host_mounts):
            raise SandboxError(
                "The embedded sandbox mounts only the host's files and folders.",
                "Use mounts of type `bind`, or `--env docker`.",
            )

    @override
    async def start(self, force_build: bool) -> None:
        await self.stop(delete=True)
        settings = NO_SETTINGS
        if self.options.host_settings:
            settings = await asyncio.to_thread(host_settings)
        named = [Endpoint.parse(self.options.endpoint)] if self.options.endpoint else []
        with await self._image(force_build) as lease:
            image = await self._with_addition(lease.image)
            spec = self._spec(image, settings, [*named, *settings.endpoints])
            container = await Container.start(spec, lease)
        modes = [policy.network_mode for policy in self._phase_network_policies]
        network = Network(container, public_later=NetworkMode.PUBLIC in modes)
        self._started = Running(container, network, lease.image, settings)
        try:
            self.notes = lease.image.notes
            policies = {"cpu": self._cpu_resource_mode, "memory": self._memory_resource_mode}
            demanded = {name for name, mode in policies.items() if mode == ResourceMode.LIMIT}
            for note in shortfalls(spec, container.cgroups, demanded):
                self._fall_short(note)
            await network.admit(named)
            await self._apply_network_policy(self.network_policy)
            if lease.image.entrypoint:
                await start_entrypoint(container, self._command(lease.image.entrypoint))
            if lease.image.healthcheck:
                check = self._command(lease.image.healthcheck)
                await wait_until_healthy(container, check, lease.image.healthy_within)
            await self._upload_environment_dir_after_start()
            await self.ensure_dirs(self._mount_targets(writable_only=True))
        except BaseException:
            await self.stop(delete=True)
            raise

    async def _image(self, force_build: bool) -> Lease:
        name, aliases = self.task_env_config.docker_image, self.options.base_alias
        with never_graded():
            if name and should_use_prebuilt_docker_image(
                self.environment_dir, docker_image=name, force_build=force_build
            ):
                return await images.named_image(name, aliases)
            secrets = read_secrets(self.options.build_secret)
            with secrets.hidden_from_errors():
                return await images.built_image(self.environment_dir, aliases, secrets)

    async def _with_addition(self, image: Image) -> Image:
        if self.addition is None:
            return image
        addition = self.addition

        async def install(building: Running) -> None:
            self._started = building
            try:
                await addition.install(self)
            finally:
                self._started = None

        with never_graded():
            self._added = await added_layer(image, addition, install)
        return replace(image, layers=with_layer(image, self._added))

    def _spec(self, image: Image, settings: HostSettings, endpoints: list[Endpoint]) -> Spec:
        binds = []
        for mount in self._host_mounts:
            source = Path(mount["source"]).absolute()
            if not source.exists():
                source.mkdir(parents=True)
            binds.append((str(source), mount["target"], bool(mount.get("read_only"))))
        return Spec(
            image.layers,
            addresses=own_addresses(endpoints),
            binds=sorted(binds, key=lambda bind: bind[1]),
            settings=settings.files,
            memory_mb=self._resource_limit_value("memory", auto_mode=ResourceMode.LIMIT),
            cpus=self._resource_limit_value("cpu", auto_mode=ResourceMode.LIMIT),
            processes=self.options.max_processes,
            disk_mb=self._effective_storage_mb or _DEFAULT_DISK_MB,
            # It takes any amount of disk at once, faster than any watch.
            refuse_fallocate=bool(self._effective_storage_mb),
        )

    def _fall_short(self, note: str) -> None:
        if note not in self.notes:
            self.notes += (note,)
        warn_once(note)

    @override
    async def _apply_network_policy(self, network_policy: NetworkPolicy) -> None:
        network, settings = self._running.network, self._running.settings
        await network.set_public(
            network_policy.network_mode == NetworkMode.PUBLIC, settings.endpoints
        )
        if network.is_proxied:
            self._fall_short(PROXIED)

    @override
    async def stop(self, delete: bool) -> None:
        """Its own files always go. Images stay until `boatyard cache prune`."""
        added, self._added = self._added, None
        with added or contextlib.nullcontext():
            if self._started is None:
                return
            container, network = self._started.container, self._started.network
            try:
                await self.prepare_logs_for_host()
                await network.aclose()
            finally:
                self._started = None
                await container.stop()

    @override
    async def prepare_logs_for_host(self) -> None:
        """Gives mounted files back to the host's user, who is root inside."""
        targets = [mount["target"] for mount in self._host_mounts if not mount.get("read_only")]
        if targets and self._started and available_ids().name.startswith("subordinate"):
            command = Command(["chown", "-R", "0:0", "--", *targets], Image().env)
            try:
                await self._started.container.run(command, Output(0, None))
            except SandboxError as error:
                self.logger.warning("Mounted files may not be yours to delete. %s", error)

    @property
    def _running(self) -> Running:
        if self._started is None:
            raise SandboxError("The sandbox is not running.", "Call start() first.")
        return self._started

    def _command(self, argv: Sequence[str], env: dict[str, str] | None = None) -> Command:
        command = self._running.command(argv, self._merge_env(env))
        # An agent may delete its working folder; its work must still be collected and graded.
        return replace(command, cwd=[*command.cwd, "/"])

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        planned, workdir = self._command(["bash", "-c", command], env), self.task_env_config.workdir
        if cwd:
            planned = replace(planned, cwd=[cwd])
        elif workdir:
            planned = replace(planned, cwd=[workdir, "/"])
        if (user := self._resolve_user(user)) is not None:
            planned = replace(planned, user=str(user))
        output = Output(self.options.max_output_mb << 20, self._output_callback())
        try:
            async with asyncio.timeout(timeout_sec or None):
                status = await self._running.container.run(planned, output)
        except TimeoutError:
            # The same error as Harbor's Docker environment, which agents look for.
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds") from None
        return ExecResult(stdout=await output.finish(), return_code=status)

    @override
    async def ensure_dirs(
        self, dirs: Sequence[str | PurePath], *, chmod: bool = True
    ) -> ExecResult | None:
        done = await self._make_folders(dirs, empty=False) if chmod else None
        return done or await super().ensure_dirs(dirs, chmod=chmod)

    @override
    async def empty_dirs(
        self, dirs: Sequence[str | PurePath], *, chmod: bool = True
    ) -> ExecResult | None:
        done = await self._make_folders(dirs, empty=True) if chmod else None
        return done or await super().empty_dirs(dirs, chmod=chmod)

    async def _make_folders(
        self, dirs: Sequence[str | PurePath], *, empty: bool
    ) -> ExecResult | None:
        """Without starting a shell. None if a shell's result might differ."""
        paths = list(map(str, dirs))
        if paths and all(map(posixpath.isabs, paths)):
            with contextlib.suppress(SandboxError):
                await self._running.container.make_folders(paths, mode=0o777, empty=empty)
                return ExecResult(return_code=0)
        return None

    def _written(self) -> list[str]:
        mounted = (PurePath(mount["target"]).parts[1:2] for mount in self._host_mounts)
        copied_up = (self._running.container.scratch / "upper").iterdir()
        return sorted({*(path.name for path in copied_up), *itertools.chain(*mounted)})

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await self._running.container.put(Path(source_path), target_path, folder=False)

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self._running.container.put(Path(source_dir), target_dir, folder=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        await self._download(source_path, Path(target_path), folder=False)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        await self._download(source_dir, Path(target_dir), folder=True)

    async def _download(self, source: str, target: Path, *, folder: bool) -> None:
        # Sparse files and hard links cost a sandbox nothing, and would cost the host in full.
        limit = (self._effective_storage_mb or _DEFAULT_DISK_MB) << 20
        await self._running.container.get(source, target, folder=folder, limit=limit)


def describe(environment: BaseEnvironment) -> tuple[str, ...]:
    """Short notes for a task's evidence: where a started sandbox differed from what was asked."""
    return environment.notes if isinstance(environment, Sandbox) else ()


def written_to(environment: BaseEnvironment) -> list[str] | None:
    """The names in `/` under which anything may have changed since the start. None if unknown."""
    if isinstance(environment, Sandbox):
        with contextlib.suppress(OSError):
            return environment._written()
    return None
