"""One repository of an image registry, reached through Buildah, and so with the user's logins."""

import contextlib
import os
import re
from dataclasses import dataclass, replace

from boatyard.sandbox.buildah.session import Buildah
from boatyard.sandbox.references import is_on_loopback
from boatyard.task.errors import BoatyardError, BuildError

_HOST = r"(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+|\[[\da-f:]+\]|[a-z0-9-]+(?=:))(?::\d{1,5})?"
_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_MAX_NAME = 255
_HAVE_OWNERS = ("docker.io", "ghcr.io", "quay.io")
_ABSENT = re.compile(r"manifest unknown|name unknown|not found|StatusCode: 404", re.IGNORECASE)
_REFUSED = re.compile(r"denied|unauthorized|authentication required|forbidden", re.IGNORECASE)
_LOGIN_PLACES = ("HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME")


class RegistryError(BoatyardError):
    """The registry cannot be reached or refuses, so no other image would fare better."""


def repository_name(given: str) -> str:
    """A registry alone, or an owner's place in one, gets a repository named `boatyard`."""
    how = "Write it as HOST/NAME in lower case, with no tag: ghcr.io/acme/tasks, say."
    if "@" in given:  # It may be a password, so it is not repeated.
        raise RegistryError("--image-registry takes no login or digest.", how)
    scheme, _, name = given.strip().rstrip("/").rpartition("://")
    is_name = len(name) <= _MAX_NAME and re.fullmatch(rf"{_HOST}(?:/{_PART})*", name)
    if not is_name or scheme not in ("", "http", "https"):
        raise RegistryError(f"--image-registry {given[:_MAX_NAME]!r} names no registry.", how)
    host, *parts = name.split("/")
    if scheme == "http" and not is_on_loopback(f"{host}/"):
        raise RegistryError(
            "An image's name cannot ask for plain HTTP.",
            f"Leave http:// out, and mark {host} as insecure in your registries.conf.",
        )
    if host in _HAVE_OWNERS and not parts:
        raise RegistryError(f"--image-registry {host} names no owner.", how)
    return f"{name}/boatyard" if len(parts) == (host in _HAVE_OWNERS) else name


@dataclass(frozen=True)
class Repository:
    buildah: Buildah
    name: str

    async def find(self, tag: str) -> str | None:
        """The image under that tag, named by its digest. No layer is fetched."""
        try:
            return await self._look_up(self.buildah, f"{self.name}:{tag}")
        except BuildError as error:
            # Many registries deny that a new repository may be read. A push will tell.
            if _ABSENT.search(said := _said(error)) or _REFUSED.search(said):
                return None
            raise self._failure(said) from None

    async def push(self, image_id: str, tag: str) -> str:
        """Returns the image's name by digest."""
        written = self.buildah.folder / "pushed"
        try:
            await self.buildah(
                *("push", "--quiet", "--format=v2s2", *self._flags, f"--digestfile={written}"),
                *(image_id, f"docker://{self.name}:{tag}"),
                what="Pushing",
            )
        except BuildError as error:
            raise self._failure(_said(error)) from None
        return f"{self.name}@{written.read_text().strip()}"

    async def is_open_to_all(self, reference: str) -> bool:
        """Whether the image was seen with no login."""
        empty = self.buildah.folder / "no-logins"
        empty.mkdir(exist_ok=True)
        (empty / "auth.json").write_text("{}")
        hidden = dict.fromkeys(_LOGIN_PLACES, str(empty))
        hidden["REGISTRY_AUTH_FILE"] = str(empty / "auth.json")
        with contextlib.suppress(BuildError):
            return bool(await self._look_up(replace(self.buildah, overrides=hidden), reference))
        return False

    @property
    def _flags(self) -> list[str]:
        return ["--tls-verify=false"] if is_on_loopback(self.name) else []  # As Docker does.

    async def _look_up(self, buildah: Buildah, reference: str) -> str:
        """Only adding it to a list makes every Buildah print a remote image's digest."""
        listed, what = f"localhost/look-up-{os.urandom(8).hex()}", "Asking the registry"
        await buildah("manifest", "create", listed, what=what)
        try:
            line = await buildah(
                "manifest", "add", *self._flags, listed, f"docker://{reference}", what=what
            )
        finally:
            await buildah("manifest", "rm", listed, what=what)
        if not (digest := re.search(r"sha256:[\da-f]{64}$", line)):
            raise BuildError(f"{what} failed.", log=f"Buildah gave no digest: {line}")
        return f"{self.name}@{digest[0]}"

    def _failure(self, said: str) -> RegistryError:
        host = self.name.partition("/")[0]
        if _REFUSED.search(said):
            way_out = f"Run `docker login {host}` or `podman login {host}`, as one who may push."
        elif _ABSENT.search(said):
            way_out = "Check the name. Some registries need the repository to be created first."
        elif re.search(r"x509|certificate|HTTP response to HTTPS", said):
            way_out = (
                f"Put its certificate authority in /etc/containers/certs.d/{host}/ca.crt, or "
                "mark it as insecure in your registries.conf."
            )
        else:
            way_out = "Check the address and the network, then run again. Pushed images are kept."
        return RegistryError(f"No image can be pushed to {self.name}: {said}", way_out)


def _said(error: BuildError) -> str:
    """Buildah's own error, without the warnings before it."""
    return " ".join(error.log.rpartition("Error: ")[2].split())[-400:]
