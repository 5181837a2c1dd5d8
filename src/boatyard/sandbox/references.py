"""Image names, read as Docker reads them."""

import re
from collections.abc import Mapping


def _split(reference: str) -> tuple[str, str]:
    first, slash, rest = reference.partition("/")
    if slash and ("." in first or ":" in first or first == "localhost"):
        return first, rest
    return "docker.io", reference


def full_reference(reference: str) -> str:
    registry, path = _split(reference)
    if registry == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return f"{registry}/{path}" if ":" in path else f"{registry}/{path}:latest"


def short_reference(reference: str) -> str:
    """Without the registry, whose name may be private."""
    return _split(reference)[1].removeprefix("library/")


def alias_for(reference: str, aliases: Mapping[str, str]) -> str | None:
    """An alias for a tag also covers that tag pinned to a digest."""
    known = {full_reference(name): alias for name, alias in aliases.items()}
    spellings = (reference, reference.partition("@")[0])
    return next(filter(None, (known.get(full_reference(name)) for name in spellings)), None)


def is_in_a_registry(full: str) -> bool:
    """Buildah also takes names such as `oci:/folder`, which would read the host's files."""
    host = r"(\w[\w.-]*|\[[\da-fA-F:]+\])(:\d+)?"
    return bool(re.fullmatch(rf"{host}(/\w[\w.-]*)+(:[\w.-]+)?(@\w+:\w+)?", full))


def is_on_loopback(reference: str) -> bool:
    return bool(re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", _split(reference)[0]))
