"""Installs a project once with loose requirements, to learn which versions to pin."""

import contextlib
import re
from collections import Counter
from pathlib import Path

from packaging.utils import canonicalize_name

from boatyard.sandbox import Runtime
from boatyard.sources.git import without_credentials
from boatyard.sources.repository import Repository
from boatyard.task.errors import BuildError, ProjectError
from boatyard.toolchains.image.context import write_context
from boatyard.toolchains.python.image.dockerfile import Image, Pins

_COMPILER = ("build-essential", "python3-dev", "pkg-config")
_NO_RUST = re.compile(r"Rust not found|can.t find Rust compiler|Rust package manager, is not")
_TELLING = re.compile(r"ERROR|E:|error:|cause:|[\w.]+(Error|Exception):|[\u00d7\u251c\u2570]")
# pip closes with these, which would crowd out the cause.
_BESIDE_THE_POINT = re.compile(
    r"See above for output|error: (metadata-generation-failed|subprocess-exited-with-error)"
    r"|Encountered error while generating package metadata"
)
NO_COMPILER = re.compile(r"gcc|g\+\+|\bcc\b|Python\.h|[Cc]ompiler|pg_config")


def system_packages_for(log: str) -> tuple[str, ...]:
    """What a failed install says that it lacks."""
    if not NO_COMPILER.search(log):
        return ()
    return (*_COMPILER, "libpq-dev") if "pg_config" in log else _COMPILER


def wheel_of(repository: Repository) -> str:
    """Only a release is known to be the index's project of that name, and to match its wheel."""
    kind, _, name = repository.source.partition(":")
    return f"{name}=={repository.version}" if kind == "pypi" else ""


async def find_pins(image: Image, runtime: Runtime, scratch: Path, wheel: str = "") -> Pins:
    """Tries the install as it is, then with a compiler, then with the `wheel`'s built files."""
    try:
        try:
            return await _try_install(image, runtime, scratch / "resolve", ())
        except BuildError as error:
            if not (packages := system_packages_for(error.log)):
                raise
            return await _try_install(image, runtime, scratch / "resolve-compiled", packages)
    except BuildError as error:
        if wheel and not image.install_command:
            with contextlib.suppress(BuildError):
                return await _try_install(image, runtime, scratch / "resolve-wheel", (), wheel)
        raise install_failure(error) from error


def install_failure(error: BuildError) -> ProjectError:
    lines = [line.strip()[:200] for line in without_credentials(error.log).splitlines()]
    lines = [line for line in lines if line and not _BESIDE_THE_POINT.search(line)]
    telling = [line for line in lines if _TELLING.match(line)]
    shown = list(dict.fromkeys(telling))[-4:] or lines[-4:] or [error.cause]
    if _NO_RUST.search(error.log):
        return ProjectError(
            "The project could not be installed: it needs a Rust compiler, and the image has none.",
            "Start from one that has, such as --base-image rust:1-slim-bookworm.",
        )
    return ProjectError(
        "The project could not be installed:\n" + "\n".join(f"  {line}" for line in shown),
        "Say how to install it with --install-command, or start from --base-image or --dockerfile.",
    )


async def _try_install(
    image: Image, runtime: Runtime, folder: Path, system_packages: tuple[str, ...], wheel: str = ""
) -> Pins:
    context = write_context(folder, image.resolving_files(system_packages, wheel))
    notes = {}
    async with runtime.open(context) as sandbox:
        for name in ("pins", "build-tools", "left-out"):
            await sandbox.download_file(f"/opt/boatyard/{name}", folder / name)
            notes[name] = (folder / name).read_text(errors="replace")

    left_out = tuple(without_credentials(notes["left-out"]).splitlines())
    pins = read_pins(
        notes["pins"], notes["build-tools"], wheel.partition("==")[0] or image.needs.name
    )
    found = {"system_packages": system_packages, "left_out": left_out, "wheel": wheel}
    return pins.model_copy(update=found)


def read_pins(frozen: str, build_tools: str, project: str) -> Pins:
    """The install ran the project's code, so what it wrote is checked before it is a Dockerfile."""
    found = re.findall(r"^(\w[\w.-]*)(==[\w.!+-]+| @ [!-~]+)$", frozen, re.M | re.ASCII)
    tools = set(re.findall(r"(?<!\S)(\w[\w.-]*)-(\d[\w.!+]*)(?!\S)", build_tools, re.ASCII))
    versions = Counter(name for name, _ in tools)
    return Pins(
        packages=tuple(
            # A signed address has its token in the query.
            name + re.sub(r"\?[^#]*", "", without_credentials(version))
            for name, version in sorted(found, key=lambda pin: pin[0].lower())
            if canonicalize_name(name) != project
        ),
        build_tools=tuple(f"{n}=={version}" for n, version in sorted(tools) if versions[n] == 1),
    )
