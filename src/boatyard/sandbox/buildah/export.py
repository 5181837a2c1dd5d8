"""Hands an image of the store to Buildah, layer for layer, so that it can be pushed."""

import contextlib
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from boatyard.sandbox.build_log import run_or_fail
from boatyard.sandbox.buildah.session import Buildah
from boatyard.sandbox.buildah.traces import Traces
from boatyard.sandbox.buildah.unpack import NOTES_LABEL
from boatyard.sandbox.container import Command
from boatyard.sandbox.keeper.messages import Message
from boatyard.sandbox.store import Image, store_dir
from boatyard.task.errors import BuildError

_DOCKER = "application/vnd.docker"  # OCI's own format has no SHELL or HEALTHCHECK.
_CREATED = "2020-01-01T00:00:00Z"  # Fixed, so that the same layers make the same image.
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_DEBIAN = "http://mirror.invalid/debian"
_SPACE = "Check that the cache's disk has room. BOATYARD_CACHE moves the cache."


@dataclass(frozen=True)
class _Packed:
    """`found` has the first file that holds each of the host's traces."""

    digest: str
    found: Mapping[str, str]


class Exporter:
    """Keeps the last image's archives, as the next one mostly stands on the same layers."""

    def __init__(self, buildah: Buildah, traces: Traces) -> None:
        self._buildah, self._traces = buildah, traces
        self._folder = buildah.folder / "export"
        self._packed: dict[str, _Packed] = {}

    async def export(
        self,
        image: Image,
        labels: Mapping[str, str],
        pulled: Collection[str],
        is_given: Callable[[str], bool],
    ) -> str:
        """Returns Buildah's id for it, or raises BuildError if it holds a trace of this host.

        What the `pulled` layers hold, and any text that the task itself `is_given`, is no trace.
        """
        config = _config(image, labels)
        self._keep_only(image.layers)
        layers = [name for name in image.layers if any(_root(name).iterdir())]
        for name in layers:
            if name not in self._packed:
                self._packed[name] = await self._pack(name, _mirrors(image))
            if name not in pulled:
                self._refuse(self._packed[name].found, is_given)
        digests = [self._packed[name].digest for name in layers]
        config["history"] = [{"created": _CREATED, "created_by": "boatyard"} for _ in layers]
        config["rootfs"] = {"type": "layers", "diff_ids": [f"sha256:{each}" for each in digests]}
        self._write_manifest(json.dumps(config, sort_keys=True).encode(), digests)
        return await self._buildah(
            "pull", "--quiet", f"dir:{self._folder}", what="Exporting the image", next_step=_SPACE
        )

    def _keep_only(self, layers: Collection[str]) -> None:
        self._folder.mkdir(exist_ok=True)
        self._packed = {name: self._packed[name] for name in layers if name in self._packed}
        kept = {packed.digest for packed in self._packed.values()}
        for path in self._folder.iterdir():
            if path.name not in kept:
                path.unlink()

    async def _pack(self, name: str, mirrors: Mapping[str, str]) -> _Packed:
        letter, archive = self._buildah.folder / "pack.json", self._folder / "layer.tar"
        request = {
            "root": str(_root(name)),
            "archive": str(archive),
            "mirrors": mirrors,
            "secrets": list(self._traces.secrets),
            "addresses": list(self._traces.addresses),
        }
        letter.write_text(json.dumps(request))
        program = [sys.executable, "-I", "-X", "utf8", str(Path(__file__).with_name("pack.py"))]
        command = Command([*program, str(letter)], dict(os.environ))
        await run_or_fail(self._buildah.tools, command, "Packing a layer", _SPACE)
        packed = _Packed(**json.loads(letter.read_text()))
        archive.rename(self._folder / packed.digest)
        return packed

    def _refuse(self, found: Mapping[str, str], is_given: Callable[[str], bool]) -> None:
        for text, path in sorted(found.items()):
            if not is_given(text):
                what = self._traces.secrets.get(text) or self._traces.addresses[text]
                raise BuildError(
                    f"A step left {what} in {ascii(path)[1:-1]}.",
                    "Remove it in the same step, or build without that setting.",
                )

    def _write_manifest(self, config: bytes, layers: list[str]) -> None:
        def described(kind: str, digest: str) -> Message:
            size = (self._folder / digest).stat().st_size
            return {"mediaType": f"{_DOCKER}.{kind}", "size": size, "digest": f"sha256:{digest}"}

        name = hashlib.sha256(config).hexdigest()
        (self._folder / name).write_bytes(config)
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_DOCKER}.distribution.manifest.v2+json",
            "config": described("container.image.v1+json", name),
            "layers": [described("image.rootfs.diff.tar", digest) for digest in layers],
        }
        (self._folder / "manifest.json").write_text(json.dumps(manifest))


def _root(layer: str) -> Path:
    return store_dir() / layer / "root"


def _config(image: Image, labels: Mapping[str, str]) -> Message:
    if (image.needs_buildah or image.healthcheck) and not image.settings:
        raise BuildError(
            "An earlier Boatyard cached this image without its SHELL and HEALTHCHECK.",
            "Run `boatyard cache prune --all`, then push again.",
        )
    entrypoint, inherited = list(image.entrypoint), image.settings
    # A new ENTRYPOINT clears the base's CMD. With neither, an engine makes no container.
    command = inherited.get("Cmd") if entrypoint == (inherited.get("Entrypoint") or []) else None
    notes = {NOTES_LABEL: "\n".join(image.notes)} if image.notes else {}
    settings = {
        **inherited,
        "Env": [f"{name}={value}" for name, value in image.env.items()],
        "WorkingDir": image.workdir,
        "User": image.user,
        "Entrypoint": entrypoint or None,
        "Cmd": command or (None if entrypoint else ["/bin/sh"]),
        "Labels": {**(inherited.get("Labels") or {}), **notes, **labels},
        "Hostname": "",
        "Image": "",
    }
    machine = os.uname().machine
    return {
        "created": _CREATED,
        "os": "linux",
        "architecture": _ARCHITECTURES.get(machine, machine),
        "config": settings,
    }


def _mirrors(image: Image) -> dict[str, str]:
    """A bootstrapped base names the mirror that it came from. Its export has a placeholder."""
    apt = _root(image.layers[0]) / "etc" / "apt"
    sources = ""
    if image.notes and (apt / "apt.conf.d" / "slim").is_file():
        with contextlib.suppress(OSError):
            sources = (apt / "sources.list").read_text(errors="replace")
    return {
        address: _DEBIAN + ("-security" if suite.endswith("-security") else "")
        for address, suite in re.findall(r"(?m)^deb\s+(?:\[.*?\]\s+)?(\S+)\s+(\S+)", sources)
    }
