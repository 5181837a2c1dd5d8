"""A layer that is no part of a task, such as an installed agent, shared by tasks on one base."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from harbor.environments.base import BaseEnvironment

from boatyard.sandbox import store
from boatyard.sandbox.build import building_over
from boatyard.sandbox.keeper.layers import TRANSIENT
from boatyard.sandbox.running import Running
from boatyard.sandbox.store import Image, Lease
from boatyard.task.errors import BuildError


@dataclass(frozen=True)
class Addition:
    """`install` runs with the network, as a build step does. `key` holds all that it depends on."""

    name: str
    key: str
    install: Callable[[BaseEnvironment], Awaitable[None]]


async def added_layer(
    image: Image, addition: Addition, install: Callable[[Running], Awaitable[None]]
) -> Lease:
    """Made below the layers that are one task's alone. The caller holds `image` meanwhile."""
    shared = tuple(layer for layer in image.layers if not layer.startswith(TRANSIENT))
    name = store.layer_name(shared, addition.name, addition.key, dict(image.env), image.user)

    async def make() -> Lease:
        async with building_over(replace(image, layers=shared), None, online=True) as running:
            try:
                await install(running)
            except Exception as error:  # Harbor's agents raise errors of many types.
                raise BuildError(
                    f"{addition.name} could not be installed.",
                    "Give a command that installs it with --agent-install.",
                    str(error)[-2000:],
                ) from error
            made = replace(image, layers=(*shared, name), label=addition.name)
            return await running.container.publish(made)

    return await store.obtain(name, make)


def with_layer(image: Image, added: Lease) -> tuple[str, ...]:
    return (*added.image.layers, *(name for name in image.layers if name.startswith(TRANSIENT)))
