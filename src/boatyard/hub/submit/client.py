"""The Harbor hub, through Harbor's own client and login."""

import ssl
from collections.abc import Collection
from pathlib import Path

import httpx
from harbor.auth.errors import AuthenticationError, NotAuthenticatedError
from harbor.publisher.publisher import Publisher
from postgrest.exceptions import APIError

from boatyard.hub.submit.results import Outcome
from boatyard.task.errors import BoatyardError
from boatyard.task.text import printable

OUTAGES = (httpx.TransportError, ssl.SSLError, AuthenticationError)
"""What says nothing of the package at hand. Harbor has already tried again by then."""
_LATEST = "latest"
_MAX_MESSAGE = 500


def spoken(error: Exception) -> str:
    text = (error.message if isinstance(error, APIError) else "") or str(error)
    text = " ".join(text.split())[:_MAX_MESSAGE] or type(error).__name__
    return printable(text)


class Client:
    """`still_private` has the packages that were asked to be public, and are not."""

    def __init__(self, tags: Collection[str], *, public: bool) -> None:
        self._publisher, self._tags = Publisher(), set(tags)
        self._db = self._publisher.registry_db
        self._visibility = "public" if public else "private"
        self.still_private: list[str] = []

    async def log_in(self, org: str | None) -> None:
        try:
            await self._db.get_user_id()
            if org:
                await self._db.ensure_org(org)
        except NotAuthenticatedError:
            raise BoatyardError(
                "You are not logged in to the Harbor hub.",
                "Run `harbor auth login`, or set HARBOR_API_KEY.",
            ) from None
        except APIError as error:
            raise BoatyardError(
                f"The Harbor hub refuses the organization {org}: {spoken(error)}",
                "Name one that you belong to, or a new one.",
            ) from None
        except (*OUTAGES, ValueError) as error:
            raise BoatyardError(
                f"Logging in to the Harbor hub failed: {spoken(error)}",
                "Check the network, and `harbor auth status`.",
            ) from None

    async def publish_task(self, folder: Path, name: str, content_hash: str) -> Outcome:
        org, short = name.split("/")
        if await self._is_more_open(name):
            digest = content_hash.removeprefix("sha256:")
            if not await self._db.task_version_exists(org, short, digest):
                raise _already_public(name)
        result = await self._publisher.publish_task(folder, self._tags, self._visibility)
        if not result.db_skipped:
            return "published"
        # Harbor tags only a version that is new.
        version = await self._db.resolve_task_version(org, short, content_hash)
        if version.yanked_at:
            raise BoatyardError("This version is on the hub, but yanked.", "Unyank or change it.")
        await self._tag(name, "task", version.revision)
        return "skipped"

    async def publish_dataset(self, folder: Path, name: str, content_hash: str) -> Outcome:
        org, short = name.split("/")
        if await self._is_more_open(name):
            try:
                await self._db.resolve_dataset_version(org, short, content_hash)
            except ValueError:
                raise _already_public(name) from None
        result = await self._publisher.publish_dataset(folder, self._tags, self._visibility)
        if not result.db_skipped:
            return "published"
        await self._tag(name, "dataset", result.revision)
        return "skipped"

    async def _is_more_open(self, name: str) -> bool:
        """A package keeps its visibility, so a new version of a public one is public."""
        org, short = name.split("/")
        found = await self._db.get_package_visibility(org=org, name=short)
        if (found, self._visibility) == ("private", "public"):
            self.still_private.append(name)
        return (found, self._visibility) == ("public", "private")

    async def _tag(self, name: str, kind: str, revision: int | None) -> None:
        org, short = name.split("/")
        tagged = await self._db.list_package_tags(org=org, name=short, package_type=kind)
        there = {row["tag"] for row in tagged if row.get("revision") == revision}
        for tag in sorted({_LATEST, *self._tags} - there):
            if revision:
                await self._db.tag_package_version(
                    org=org, name=short, package_type=kind, revision=revision, tag=tag
                )


def _already_public(name: str) -> BoatyardError:
    return BoatyardError(
        f"{name} is public on the hub, so this new version would be too.",
        "Give --public, or another --org.",
    )
