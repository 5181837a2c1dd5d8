"""Writes a Rust project's Dockerfiles: one that finds versions, and one that pins them."""

import dataclasses
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from boatyard.toolchains.compiled.compilers import Builder, Start, shell_step
from boatyard.toolchains.contract import Environment
from boatyard.toolchains.image.context import SCRIPTS, dockerfile_template
from boatyard.toolchains.rust.command import CargoTest

_HERE = Path(__file__).parent
_TEMPLATE = dockerfile_template(_HERE / "Dockerfile.j2")
_MAX_NAMED = 8


@dataclass(frozen=True)
class Image:
    builder: Builder
    command: CargoTest
    install_command: str | None
    has_dependencies: bool
    as_of: date | None

    async def describe(self, start: Start) -> Environment:
        if not self.has_dependencies:
            return self._environment(start, "install.py", self.command.build_flags, {})
        trial = self._environment(start, "resolve.py", [str(self.as_of or "")], {})
        found = {}
        async with self.builder.open(trial) as sandbox:
            for name in ("pinned.lock", "late"):
                await sandbox.download_file(f"/opt/boatyard/{name}", self.builder.scratch / name)
                found[name] = (self.builder.scratch / name).read_text(errors="replace")
        late = sorted(set(re.findall(r"[\w-]+", found.pop("late"))))
        note = (
            f"Cargo.lock does not pin {len(late)} crates that could not be set to their versions "
            f"of {self.as_of}, so those are pinned at later ones: {', '.join(late[:_MAX_NAMED])}."
        )
        environment = self._environment(start, "install.py", self.command.build_flags, found)
        return environment.model_copy(update={"notes": (note,) if late else ()})

    def _environment(
        self, start: Start, script: str, arguments: list[str], pins: dict[str, str]
    ) -> Environment:
        scripts = (SCRIPTS / "system.sh", SCRIPTS / "unpack.sh", _HERE / "compiler.sh")
        dockerfile = _TEMPLATE.render(
            base=start.base.text,
            package=start.package,
            workspace=start.base.workspace,
            variables=self.command.variables,
            files=["unpack.sh", script, *pins],
            command=shell_step(self.install_command),
            step=["python3", "-I", f"/opt/boatyard/{script}", *arguments],
        )
        return Environment(
            dockerfile=dockerfile,
            files={path.name: path.read_text() for path in (*scripts, _HERE / script)} | pins,
            workspace=start.base.workspace,
            runner="cargo",
            options=dataclasses.asdict(self.command),
            command=str(self.command),
        )
