"""From a reference or a Dockerfile to an image in the store."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from boatyard.sandbox import bootstrap, dockerfile, link, store
from boatyard.sandbox.build import Build, can_copy
from boatyard.sandbox.references import alias_for, full_reference, short_reference
from boatyard.sandbox.store import Lease
from boatyard.task.errors import BuildError


async def named_image(reference: str, aliases: Mapping[str, str]) -> Lease:
    return _note_aliases(await _base(reference, aliases), [reference], aliases)


async def _base(reference: str, aliases: Mapping[str, str]) -> Lease:
    await link.ensure_keeper()
    full = full_reference(alias_for(reference, aliases) or reference)
    name = store.layer_name("base", full)
    return await store.obtain(name, functools.partial(_fetch, full, name))


async def _fetch(reference: str, name: str) -> Lease:
    if suite := bootstrap.debian_suite(reference):
        return await bootstrap.bootstrap(suite, name)
    raise BuildError(f"{reference} cannot be pulled.")


async def built_image(context: Path, aliases: Mapping[str, str]) -> Lease:
    context = context.resolve()
    text = (context / "Dockerfile").read_text("utf-8", errors="surrogateescape")
    plan = dockerfile.plan(text)
    if plan and can_copy(plan, context):
        with await _base(plan.base, aliases) as base:
            return _note_aliases(await Build(plan, context).over(base), [plan.base], aliases)
    raise BuildError("This Dockerfile needs Buildah.")


def _note_aliases(lease: Lease, references: Iterable[str], aliases: Mapping[str, str]) -> Lease:
    """Not kept in the store: the same layers also serve tasks that name the alias itself."""
    notes = [
        f"base {short_reference(reference)} was replaced by its alias {short_reference(alias)}"
        for reference in references
        if (alias := alias_for(reference, aliases))
    ]
    return Lease(replace(lease.image, notes=(*lease.image.notes, *notes)), lease.lock)
