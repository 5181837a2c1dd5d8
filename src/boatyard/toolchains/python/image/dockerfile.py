"""Writes a project's Dockerfiles: one that finds versions, and one that pins them."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from boatyard.toolchains.contract import Environment
from boatyard.toolchains.image.base import Base
from boatyard.toolchains.image.context import SCRIPTS, dockerfile_template
from boatyard.toolchains.python.needs import Needs
from boatyard.toolchains.services import with_services

_HERE = Path(__file__).parent
_SCRIPTS = ("system.sh", "link.sh", "clean.sh", "seal.sh", "plant.sh")
_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PBR_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
)


class Pins(BaseModel, frozen=True):
    """What a trial install chose. `left_out` holds test requirements that would not install.

    `own` are the arguments that install the project itself, where they had to be found out. `wheel`
    is the release that lends its built files, where they could not be built.
    """

    system_packages: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    build_tools: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    wheel: str = ""


def start(base: str, packages: tuple[str, ...]) -> str:
    """The first steps of every Python image, which so share a layer."""
    return _START.render(base=base, packages=packages).rstrip()


def version_variables(needs: Needs, version: str | None) -> str:
    """The start of a command. An archive has no git history for a build to read a version from."""
    names = _VERSION_VARIABLES if needs.version_from_git else ()
    return "".join(f"{name}={shlex.quote(version or '0.0.0')} " for name in names)


@dataclass(frozen=True)
class Image:
    base: Base
    needs: Needs
    archive: Path
    version: str | None
    install_command: str | None
    variables: Mapping[str, str]
    services: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()

    def resolving_files(
        self, system_packages: tuple[str, ...], wheel: str = ""
    ) -> dict[str, bytes | Path]:
        required = ["-e ."] * self.needs.installable + list(self.needs.required)
        lists = ([], ["pytest"]) if self.install_command else (required, list(self.needs.wanted))
        if wheel:
            name = wheel.partition("==")[0]
            wanted = [re.sub(r"^-e \.(?=\[)", name, line) for line in self.needs.wanted]
            lists = ([f"--only-binary {name}", wheel], wanted)
        if self.constraints:
            lists[0].append("-c constraints.txt")
        return {
            **self._render(system_packages, pins=None, roots=None),
            "project.tar.gz": self.archive,
            **(
                {"constraints.txt": "\n".join(self.constraints).encode()}
                if self.constraints
                else {}
            ),
            "required.txt": "".join(f"{line}\n" for line in lists[0]).encode(),
            "wanted.txt": "".join(f"{line}\n" for line in lists[1]).encode(),
            "unpack.sh": SCRIPTS / "unpack.sh",
            **{name: _HERE / name for name in ("system.sh", "resolve.sh")},
        }

    def files(
        self, pins: Pins, patch: bytes | None = None, roots: tuple[str, ...] = ()
    ) -> dict[str, bytes | Path]:
        """A build context: for the untouched project or, with a patch, for one task."""
        return {
            **self._render(pins.system_packages, pins, None if patch is None else roots),
            "project.tar.gz": self.archive,
            "unpack.sh": SCRIPTS / "unpack.sh",
            **{name: _HERE / name for name in _SCRIPTS},
            **({"borrow.py": _HERE / "borrow.py"} if pins.wheel else {}),
            **({} if patch is None else {"task.patch": patch}),
        }

    def _render(
        self, packages: tuple[str, ...], pins: Pins | None, roots: tuple[str, ...] | None
    ) -> dict[str, bytes]:
        """The Dockerfile, and the files of its services."""
        text = _TEMPLATE.render(
            start=start(self.base.text, packages),
            workspace=self.base.workspace,
            pins=pins,
            constrained=bool(self.constraints),
            roots=roots,
            settings=self.variables,
            installable=self.needs.installable,
            variables=version_variables(self.needs, self.version),
            command=shlex.join(["sh", "-ec", self.install_command]) if self.install_command else "",
        )
        bare = Environment(
            dockerfile=text, files={}, workspace="", runner="", options={}, command=""
        )
        whole = with_services(bare, self.services)
        files = {"Dockerfile": whole.dockerfile, **whole.files}
        return {name: content.encode() for name, content in files.items()}


_START = dockerfile_template(_HERE / "start.j2")
_TEMPLATE = dockerfile_template(_HERE / "Dockerfile.j2")
