"""Moves an image from Buildah into the store, sharing the layers that are there already."""

import asyncio
import contextlib
import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from boatyard.sandbox import store
from boatyard.sandbox.buildah.session import Buildah
from boatyard.sandbox.container import Container
from boatyard.sandbox.keeper.messages import Message, Spec
from boatyard.sandbox.secrets.lent import NO_SECRETS, Secrets
from boatyard.sandbox.store import Image, Lease
from boatyard.task.errors import SandboxError

_MAX_LAYERS = 56  # An overlay's options must fit in one page, so any more are merged.
_NANOSECONDS = 1e9
NOTES_LABEL = "boatyard.notes"
"""An exported image's notes, one a line, so that they reach the evidence of whoever pulls it."""
_MAX_NOTES, _MAX_NOTE = 8, 300


async def unpack(
    buildah: Buildah, image_id: str, name: str, about: Image, secrets: Secrets = NO_SECRETS
) -> Lease:
    """Stores it under `name`, with the notes and label of `about`."""
    folder = buildah.folder / "image"
    await buildah(
        *("push", "--quiet", "--remove-signatures", "--disable-compression"),
        *(image_id, f"dir:{folder}"),
        what=f"Exporting {about.label}",
    )
    manifest = json.loads((folder / "manifest.json").read_bytes())
    blobs = [folder / layer["digest"].partition(":")[2] for layer in manifest["layers"] or ()]
    config = json.loads((folder / manifest["config"]["digest"].partition(":")[2]).read_bytes())
    groups = [*([blob] for blob in blobs[:_MAX_LAYERS]), blobs[_MAX_LAYERS:]]
    with contextlib.ExitStack() as held:
        below: tuple[str, ...] = ()
        for group in filter(None, groups):
            below += (store.layer_name(below, [blob.name for blob in group]),)
            make = functools.partial(
                _layer, Image(below, label=f"part of {about.label}"), group, secrets
            )
            held.enter_context(await store.obtain(below[-1], make))
        # The top layer carries the settings, and the name that is looked up.
        top = replace(about, layers=(*below, name))
        return await _layer(_configured(top, config.get("config") or {}), [])


async def _layer(image: Image, blobs: Sequence[Path], secrets: Secrets = NO_SECRETS) -> Lease:
    async with await Container.start(Spec(image.layers[:-1], building=True)) as container:
        for blob in blobs:
            await container.apply_layer(blob)
        with contextlib.suppress(SandboxError):  # Docker makes it if the image lacks it.
            await container.make_folders([image.workdir])
        if secrets:
            await asyncio.to_thread(secrets.refuse_leaks, container.scratch / "upper", "A step")
        return await container.publish(image)


def _configured(image: Image, config: Message) -> Image:
    variables = (pair.partition("=") for pair in config.get("Env") or ())
    health = config.get("Healthcheck") or {}
    kind, *test = health.get("Test") or ["NONE"]
    interval = (health.get("Interval") or 30 * _NANOSECONDS) / _NANOSECONDS
    grace = (health.get("StartPeriod") or 0) / _NANOSECONDS
    notes = (config.get("Labels") or {}).get(NOTES_LABEL, "").splitlines()[:_MAX_NOTES]
    return replace(
        image,
        notes=tuple(dict.fromkeys([*image.notes, *(note[:_MAX_NOTE] for note in notes)])),
        settings=config,
        env={**image.env, **{name: value for name, _, value in variables}},
        workdir=config.get("WorkingDir") or "/",
        user=config.get("User") or "",
        entrypoint=tuple(config.get("Entrypoint") or ()),
        healthcheck={"CMD": (*test,), "CMD-SHELL": ("/bin/sh", "-c", *test)}.get(kind, ()),
        healthy_within=grace + interval * ((health.get("Retries") or 3) + 1),
        needs_buildah=bool(config.get("Shell") or config.get("OnBuild")),
    )
