"""Buildah, run with the keeper's ids over a storage folder of our own, and never outliving us."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boatyard.sandbox import store
from boatyard.sandbox.build_log import BuildLog, run_or_fail
from boatyard.sandbox.container import Command, Container
from boatyard.sandbox.keeper import layers
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.references import is_in_a_registry, is_on_loopback
from boatyard.sandbox.store import DEFAULT_PATH, Image
from boatyard.task.errors import BuildError, SandboxError

STORAGE = "buildah"
_ANSWER_SECONDS = 6


@dataclass(frozen=True)
class Buildah:
    tools: Container
    overrides: Mapping[str, str] = field(default_factory=dict)
    """Variables to set in place of the user's."""

    @property
    def folder(self) -> Path:
        return self.tools.scratch / "work"

    def _command(self, arguments: Sequence[str]) -> Command:
        # The user's logins, mirrors and proxies apply; settings for their own containers do not.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("BUILDAH_")} | {
            **self.overrides,
            "PATH": f"{os.environ.get('PATH', '')}:{DEFAULT_PATH}",
            "TMPDIR": str(self.folder),
            "CONTAINERS_CONF": os.devnull,
            # Says that we are in a user namespace already.
            "_CONTAINERS_USERNS_CONFIGURED": "done",
            "_CONTAINERS_ROOTLESS_UID": str(os.geteuid()),
        }
        if not Path(variables.get("XDG_RUNTIME_DIR") or "/nowhere").is_dir():
            variables["XDG_RUNTIME_DIR"] = str(self.folder)
        # Docker reads a missing file of logins as an empty one. Buildah refuses to run.
        for name, below in (("DOCKER_CONFIG", "config.json"), ("REGISTRY_AUTH_FILE", "")):
            if name in variables and not os.access(Path(variables[name], below), os.R_OK):
                del variables[name]
        flags = [f"--root={store.store_dir() / STORAGE}", f"--runroot={self.folder / 'run'}"]
        if registries := variables.get("CONTAINERS_REGISTRIES_CONF"):
            flags.append(f"--registries-conf={Path(registries).absolute()}")  # `manifest` needs it.
        return Command(["buildah", *flags, "--storage-driver=overlay", *arguments], variables)

    async def __call__(self, *arguments: str, what: str, next_step: str = "") -> str:
        """Returns the last line of its output."""
        output = await run_or_fail(self.tools, self._command(arguments), what, next_step)
        return output.rpartition("\n")[2]

    async def has(self, name: str) -> bool:
        return not await self.tools.run(
            self._command(["inspect", "--type=image", name]), BuildLog()
        )

    async def registry_hangs(self, reference: str) -> bool:
        """A closed network often drops packets, and a pull would take minutes to give up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self.tools.run(self._command(["manifest", "inspect", reference]), BuildLog())
            return False
        return True

    async def pull(self, reference: str, *, retry: bool = True) -> str:
        """Returns the image's id."""
        if not is_in_a_registry(reference):
            raise BuildError(
                f"{reference} is not the name of an image in a registry.",
                "Write it as REGISTRY/NAME:TAG.",
            )
        return await self(
            *("pull", "--quiet", "--policy=missing"),
            *([] if retry else ["--retry=0"]),  # Ubuntu 22.04's Buildah lacks the flag.
            *(["--tls-verify=false"] if is_on_loopback(reference) else []),  # As Docker does.
            reference,
            what=f"Pulling {reference}",
            next_step="Check its name, run `docker login`, or name another with `--base-alias`.",
        )

    async def adopt(self, image: Image) -> str:
        """Gives Buildah a bootstrapped base, and returns its name there."""
        (layer,) = image.layers
        name = f"localhost/boatyard:{Path(layer).name}"
        what = f"Handing {image.label} to Buildah"
        async with store.exclusively(f"adopt-{Path(layer).name}"):
            if not await self.has(name):
                tar, root = str(self.folder / "base.tar"), str(store.store_dir() / layer / "root")
                pack = ["tar", "--numeric-owner", "-C", root, "-cf", tar, "."]
                await run_or_fail(self.tools, Command(pack, Image().env), what, "")
                draft = await self("from", "scratch", what=what)
                await self("add", "--quiet", draft, tar, "/", what=what)
                await self("config", f"--env=PATH={DEFAULT_PATH}", draft, what=what)
                await self("commit", "--quiet", "--rm", draft, name, what=what)
        return name


@contextlib.asynccontextmanager
async def open_buildah(
    binds: Sequence[tuple[str, str, bool]] = (), processes: int | None = None
) -> AsyncIterator[Buildah]:
    if not shutil.which("buildah"):
        raise SandboxError(
            "This image needs Buildah, which is not installed.",
            "Run `sudo apt-get install buildah`.",
        )
    storage = store.store_dir() / STORAGE
    storage.mkdir(exist_ok=True)
    while (lock := layers.hold(str(storage))) is None:  # It is being pruned.
        await asyncio.sleep(0.1)
        storage.mkdir(exist_ok=True)
    try:
        os.utime(lock)  # Pruning goes by this.
        spec = Spec(None, host_network=True, building=True, binds=binds, processes=processes)
        async with await Container.start(spec) as tools:
            yield Buildah(tools)
    finally:
        os.close(lock)
