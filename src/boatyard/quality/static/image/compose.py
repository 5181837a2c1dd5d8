"""A task's Compose file: what it builds and mounts, and Harbor's rules for it."""

import functools
import posixpath
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from harbor.lint import LintRule, lint_compose
from harbor.lint.compose import ComposeLoadError

from boatyard.quality.static.harbor_rules import as_warning
from boatyard.quality.static.layout import Layout
from boatyard.quality.static.notes import Trait
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason


@dataclass(frozen=True)
class Service:
    """Paths are relative to the task. `mounts` has the place, source and target of each."""

    name: str
    image: tuple[str, str] | None
    context: str | None
    dockerfile: str
    target: str
    has_arguments: bool
    mounts: tuple[tuple[str, str, str], ...]


def read_services(task: Layout, name: str) -> list[Service]:
    try:
        services = _fields(_fields(_document(task, name)).get("services"))
    except (yaml.YAMLError, RecursionError):
        return []
    return [_service(name, key, _fields(node)) for key, node in services.items()]


def check_compose(task: Layout, name: str) -> Iterator[Finding | Trait]:
    try:
        document = _document(task, name)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        yield Finding(
            code=Reason.INVALID_CONFIG,
            place=f"{name}:{mark.line + 1}" if mark else name,
            message=f"It is not valid YAML: {getattr(error, 'problem', type(error).__name__)}.",
            fix="Correct the YAML, and save it as UTF-8.",
        )
        return
    # Compose would fetch what a file includes.
    if "include" in _fields(document) or not task.files.whole or not _compose_works():
        yield Trait.COMPOSE_UNCHECKED
        return
    root = task.files.root
    try:
        findings = lint_compose(root / name, task_root=root, task_env=task.config.environment.env)
    except ComposeLoadError:
        yield Trait.COMPOSE_UNCHECKED
        return
    yield from (
        as_warning(found, root) for found in findings if found.rule != LintRule.UNPINNED_IMAGE
    )


@functools.cache
def _compose_works() -> bool:
    """One too old for Harbor's options would seem to refuse every file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "docker-compose.yaml")
        path.write_text("services: {main: {image: scratch}}")
        try:
            return not lint_compose(path)
        except (ComposeLoadError, OSError):
            return False


def _document(task: Layout, name: str) -> yaml.Node | None:
    """Nodes, not values: they have lines, and take Compose's own tags."""
    nodes: Iterator[yaml.Node] = yaml.compose_all(task.files.read(name), yaml.BaseLoader)
    return next(nodes, None)


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return (
        {_text(key): value for key, value in node.value}
        if isinstance(node, yaml.MappingNode)
        else {}
    )


def _text(node: yaml.Node | None) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def _service(file: str, name: str, fields: dict[str, yaml.Node]) -> Service:
    def inside(path: str) -> str:
        folder = posixpath.dirname(file)
        joined = posixpath.normpath(posixpath.join(folder, path.replace("${CONTEXT_DIR}", ".")))
        return "" if joined == "." else joined

    build, image, volumes = _fields(fields.get("build")), fields.get("image"), fields.get("volumes")
    mounts = []
    for volume in volumes.value if isinstance(volumes, yaml.SequenceNode) else ():
        source, target = [*_text(volume).split(":"), ""][:2]
        if long := _fields(volume):
            source, target = _text(long.get("source")), _text(long.get("target"))
        if source.startswith((".", "${CONTEXT_DIR}")):
            mounts.append((f"{file}:{volume.start_mark.line + 1}", inside(source), target))
    context = _text(build.get("context")) or _text(fields.get("build")) or "."
    return Service(
        name=name,
        image=(f"{file}:{image.start_mark.line + 1}", _text(image))
        if image and _text(image)
        else None,
        context=inside(context) if "build" in fields else None,
        dockerfile=""
        if "dockerfile_inline" in build
        else _text(build.get("dockerfile")) or "Dockerfile",
        target=_text(build.get("target")),
        has_arguments="args" in build,
        mounts=tuple(mounts),
    )
