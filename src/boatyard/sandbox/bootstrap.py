"""Makes a Debian base from a package mirror, for networks where no registry answers."""

import os
import re
import shutil
from pathlib import Path

from boatyard.sandbox.build_log import run_or_fail
from boatyard.sandbox.container import Command, Container
from boatyard.sandbox.debian_sources import RELEASES, host_mirrors
from boatyard.sandbox.host_settings import host_apt_proxy, proxy_variables
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.store import DEFAULT_PATH, Image, Lease
from boatyard.task.errors import SandboxError

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def debian_suite(reference: str) -> str | None:
    """The release that a full image reference names, if it can be bootstrapped."""
    match = re.fullmatch(r"docker\.io/library/debian:(\w+)(-slim)?", reference)
    suite = RELEASES.get(match[1], match[1]) if match else None
    return suite if suite in RELEASES.values() else None


async def bootstrap(suite: str, layer: str) -> Lease:
    if not shutil.which("mmdebstrap") or not _KEYRING.exists():
        raise SandboxError(
            f"No registry answers for debian:{suite}, and mmdebstrap or Debian's keys are missing.",
            "Run `sudo apt-get install mmdebstrap debian-archive-keyring`.",
        )
    # With no mirror named, mmdebstrap takes Debian's own.
    suites = (suite, f"{suite}-security")
    sources = [f"deb {uri} {name} main" for uri, name in zip(host_mirrors(), suites, strict=False)]
    variables = {"PATH": f"{os.environ.get('PATH', '')}:{DEFAULT_PATH}", **proxy_variables()}
    script = str(Path(__file__).with_suffix(".sh"))
    async with await Container.start(Spec(None, host_network=True, building=True)) as tools:
        await run_or_fail(
            tools,
            Command(
                ["sh", script, suite, str(tools.scratch / "upper"), *sources],
                variables | {"APT_PROXY": host_apt_proxy(), "TMPDIR": str(tools.scratch)},
            ),
            f"No registry answers for debian:{suite}, and bootstrapping it from a Debian mirror",
            "Check the network, or name a mirror in BOATYARD_DEBIAN_MIRROR.",
        )
        note = f"base debian:{suite} was bootstrapped from a Debian mirror, not pulled"
        return await tools.publish(Image((layer,), notes=(note,), label=f"debian:{suite}"))
