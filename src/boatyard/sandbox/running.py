"""A started container with all that its commands need, for a sandbox and a build step alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from boatyard.sandbox.container import Command, Container
from boatyard.sandbox.host_settings import HostSettings
from boatyard.sandbox.keeper.home import HOSTNAME
from boatyard.sandbox.network import Network
from boatyard.sandbox.store import Image


@dataclass(frozen=True)
class Running:
    container: Container
    network: Network
    image: Image
    settings: HostSettings

    def command(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Command:
        """As the image's user, in its folder. Its own variables win over the host's."""
        borrowed = {"HOSTNAME": HOSTNAME, **self.network.variables, **self.settings.variables}
        variables = {**borrowed, **self.image.env, **(env or {})}
        return Command(argv, variables, [self.image.workdir], self.image.user)
