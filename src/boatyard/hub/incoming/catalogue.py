"""Asks a registry.json, or the Harbor hub, which tasks a dataset has."""

import asyncio
import json
import subprocess
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from harbor.db.client import RegistryDB
from harbor.models.registry import DatasetSpec, RegistryTaskId
from harbor.models.task.id import GitTaskId, LocalTaskId, PackageTaskId
from harbor.registry.client.base import BaseRegistryClient, resolve_version
from harbor.registry.client.factory import RegistryClientFactory
from harbor.registry.client.package import PackageDatasetClient
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from boatyard.hub.address import Address
from boatyard.hub.errors import AGAIN, TransferError, some_of
from boatyard.hub.repo import endpoint
from boatyard.sources.git import without_credentials
from boatyard.task.errors import BoatyardError

type TaskId = GitTaskId | LocalTaskId | PackageTaskId

MAX_REGISTRY_BYTES = 256 << 20


class Listed(NamedTuple):
    version: str
    tasks: list[tuple[str, TaskId]]
    notes: list[str]


def listed_tasks(address: Address) -> Listed:
    if address.registry:
        return _in_registry(address)
    return harbor_call(_on_harbor_hub(address.name, address.revision))


def harbor_call[T](call: Coroutine[Any, Any, T]) -> T:
    """Harbor's clients let through the errors of git, tar, HTTP and a database."""
    try:
        return asyncio.run(call)
    except BoatyardError:
        raise
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        text = str(cause) or type(cause).__name__
        if isinstance(cause, subprocess.CalledProcessError):
            text = cause.stderr.decode(errors="replace")
        text = some_of([without_credentials(" ".join(text.split()))[:400]])
        if isinstance(cause, httpx.TransportError):
            raise TransferError(f"The Harbor hub did not answer: {text}", AGAIN) from None
        raise BoatyardError(
            f"Harbor could not fetch it: {text}",
            "Check the name. For a private package, run `harbor auth login`.",
        ) from None


async def _on_harbor_hub(name: str, ref: str | None) -> Listed:
    """`org/name` is a package, of one task or of many. A bare name is in the older registry."""
    org, is_package, short = name.partition("/")
    if is_package and await RegistryDB().get_package_type(org=org, name=short) == "task":
        found = await RegistryDB().resolve_task_version(org, short, ref or "latest")
        digest = f"sha256:{found.content_hash.removeprefix('sha256:')}"
        return Listed(digest, [(short, PackageTaskId(org=org, name=short, ref=digest))], [])
    packages: Callable[[], BaseRegistryClient] = PackageDatasetClient
    client = packages() if is_package else RegistryClientFactory.create()
    dataset = await client.get_dataset_metadata(f"{name}@{ref}" if ref else name)
    tasks: list[tuple[str, TaskId]] = [
        (task.name if isinstance(task, PackageTaskId) else task.path.name, task)
        for task in dataset.task_ids
    ]
    files = [file.path for file in dataset.files]
    notes = [f"The dataset's own files were not pulled: {some_of(files)}."] if files else []
    return Listed(dataset.version or "", tasks, notes)


def _in_registry(address: Address) -> Listed:
    shown = without_credentials(address.registry).partition("?")[0]
    try:
        specs = [DatasetSpec.model_validate(row) for row in json.loads(_read(address, shown))]
    except (ValueError, TypeError, RecursionError):
        raise BoatyardError(
            f"{shown} is not a registry of Harbor's, of up to {MAX_REGISTRY_BYTES >> 20} MB.",
            "It must be a JSON list of datasets, each with name, version, description and tasks.",
        ) from None
    names = {spec.name for spec in specs}
    name = address.name or (min(names) if len(names) == 1 else "")
    versions = {spec.version: spec for spec in specs if spec.name == name}
    version = address.revision or (resolve_version([*versions]) if versions else "")
    if version not in versions:
        known = [f"{spec.name}@{spec.version}" for spec in versions.values() or specs]
        raise BoatyardError(
            f"{shown} has {some_of(known) or 'no datasets'}.",
            "Name one, as in: boatyard pull harbor://NAME@VERSION --registry REGISTRY",
        )
    tasks = versions[version].tasks
    return Listed(version, [(task.name, _id_of(task)) for task in tasks], [])


def _id_of(task: RegistryTaskId) -> TaskId:
    """Harbor's check of a path would cost the whole dataset. Ours, later, costs only the task."""
    if task.git_url is None:
        return LocalTaskId(path=task.path)
    return GitTaskId.model_construct(**task.model_dump(exclude={"name"}))


def _read(address: Address, shown: str) -> bytes:
    """Harbor's own reader takes no BOM, has no deadline, and cannot see a private dataset."""
    data = bytearray()
    try:
        if address.has_local_registry:
            with Path(address.registry).expanduser().open("rb") as file:
                return file.read(min(Path(file.name).stat().st_size, MAX_REGISTRY_BYTES))
        headers = build_hf_headers() if address.registry.startswith(f"{endpoint()}/") else {}
        with httpx.stream(
            "GET", address.registry, headers=headers, follow_redirects=True, timeout=60
        ) as response:
            if response.is_error:
                kind = TransferError if response.is_server_error else BoatyardError
                raise kind(
                    f"{shown} answered {response.status_code}.", "Check it, and your access."
                )
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MAX_REGISTRY_BYTES:
                    raise ValueError
    except OSError as error:
        raise BoatyardError(f"{shown}: {error.strerror}.", "Check the path.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TransferError(f"{shown} could not be fetched: {error}", "Check it.") from None
    return bytes(data)
