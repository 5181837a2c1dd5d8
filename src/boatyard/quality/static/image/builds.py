"""Finds each image of a task, and checks it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from boatyard.quality.static.image.bases import check_pin, is_official
from boatyard.quality.static.image.compose import Service, check_compose, read_services
from boatyard.quality.static.image.contents import Contents, Copy
from boatyard.quality.static.image.dockerfile import Stage, read_dockerfile, stage_named
from boatyard.quality.static.image.leaks import check_leaks
from boatyard.quality.static.layout import Layout
from boatyard.quality.static.notes import Trait
from boatyard.quality.static.scripts import Script, started
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.quality.static.syntax import check_syntax
from boatyard.quality.static.text import SAVE_AS_UTF8, WIDE_MARKS
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_RUNS = re.compile(
    r"""(?:^|&&|;)[\s\["]*((?:/bin/)?(?:ba)?sh[\s",]+)?([\w./-]+\.sh)\b(?![^&;]*\|\|)"""
)


@dataclass(frozen=True)
class _Build:
    context: str
    dockerfile: str
    main: bool
    target: str = ""
    has_arguments: bool = False


def check_images(task: Layout) -> Iterator[Finding | Trait]:
    yield from _named_images(task)
    verifiers = dict.fromkeys(step.verifier_build for step in task.steps if step.verifier_build)
    for folder in ("environment", *verifiers):
        compose, services = f"{folder}/docker-compose.yaml", []
        if compose in task.files:
            services = read_services(task, compose)
            yield from check_compose(task, compose)
        built = {
            service.image[1]
            for service in services
            if service.image and service.context is not None
        }
        for service in services:
            # Where Harbor builds the main service, its `image` only names the result.
            builds = service.name == "main" and f"{folder}/Dockerfile" in task.files
            if service.image and service.image[1] not in built and not builds:
                yield from check_pin(service.image[1], service.image[0])
        for build in _builds(folder, services):
            if build.dockerfile in task.files:
                yield from _check_build(task, folder, build)
        if folder == "environment":
            yield from check_leaks(task, _handed_over(task, services))


def _named_images(task: Layout) -> Iterator[Finding | Trait]:
    config = task.config
    verifiers = [config.verifier, *(step.verifier for step in config.steps or [])]
    for environment in (config.environment, *(verifier.environment for verifier in verifiers)):
        if environment and (image := environment.docker_image):
            named = re.search(rf"docker_image.*{re.escape(image)}[\"']", task.configuration.text)
            line = task.configuration.text.count("\n", 0, named.start()) + 1 if named else 1
            yield from check_pin(image, f"task.toml:{line}")


def _builds(folder: str, services: Sequence[Service]) -> Iterator[_Build]:
    if not any(service.name == "main" and service.context is not None for service in services):
        yield _Build(folder, f"{folder}/Dockerfile", main=True)
    for each in services:
        if each.context is not None:
            dockerfile = posixpath.normpath(posixpath.join(each.context, each.dockerfile))
            yield _Build(
                each.context, dockerfile, each.name == "main", each.target, each.has_arguments
            )


def _handed_over(task: Layout, services: Sequence[Service]) -> Iterator[Copy]:
    """What reaches the agent's sandbox other than by a build."""
    files = task.files
    for service in services:
        for place, source, target in service.mounts if service.name == "main" else ():
            for name in [source] if source in files else files.below(source):
                yield Copy(place, posixpath.normpath(f"{target}/{name.removeprefix(source)}"), name)
    environment = task.config.environment
    if environment.docker_image and not services and "environment/Dockerfile" not in files:
        for name in files.below("environment"):
            yield Copy(
                name, (environment.workdir or UNKNOWN) + name.removeprefix("environment"), name
            )


def _check_build(task: Layout, folder: str, build: _Build) -> Iterator[Finding | Trait]:
    files, name, agents = task.files, build.dockerfile, build.main and folder == "environment"
    text = files.text(name)
    stages = read_dockerfile(text)
    # Harbor then builds the Dockerfile only when forced to.
    spare = agents and bool(task.config.environment.docker_image)
    if not stages:
        message, fix = (
            "It has no FROM line, so it cannot be built.",
            "Start it with FROM and an image.",
        )
        if files.read(name).startswith(WIDE_MARKS):
            message, fix = "It is saved as UTF-16 or UTF-32, which no builder reads.", SAVE_AS_UTF8
        if not spare and name not in files.refused:
            yield Finding(code=Reason.INVALID_CONFIG, place=name, message=message, fix=fix)
        return
    contents = Contents(files, name, build.context, stages)
    final = stage_named(stages, build.target)
    copies = contents.images[-1 if final is None else final]
    if agents:
        yield from check_leaks(task, copies)
    if spare:
        return
    if not (build.has_arguments and "$" in text):
        yield from _pins(name, stages)
        yield from contents.missing if task.config.environment.os == "linux" else ()
    if task.config.environment.os == "linux":
        yield from check_syntax(_scripts_run(task, text, stages, copies))
        if build.main and not agents:
            yield from _check_bundled(name, stages, copies)


def _pins(name: str, stages: Sequence[Stage]) -> Iterator[Finding | Trait]:
    for stage in stages:
        if stage.parent is None:
            yield from check_pin(stage.base, f"{name}:{stage.line}")
        for step in stage.instructions:
            # A bare name may be a stage, or a further build context.
            if re.search("[:/]", image := step.flags.get("from", "")):
                yield from check_pin(image, f"{name}:{step.line}", base=False)


def _scripts_run(
    task: Layout, text: str, stages: Sequence[Stage], copies: Sequence[Copy]
) -> Iterator[Script]:
    """Those that the build or the entry point runs, unless the build may mend them first."""
    if ".sh" not in text or re.search(r"dos2unix|\\r|\bsed\b.*\.sh", text):
        return
    sources: dict[str, set[str]] = {}
    for copy in copies:
        sources.setdefault(posixpath.basename(copy.path), set()).add(copy.source)
    for step in stages[-1].instructions:
        for shell, path in _RUNS.findall(step.text) if step.name in ("RUN", "ENTRYPOINT") else ():
            names = list(sources.get(posixpath.basename(path), ()))
            if len(names) == 1 and names[0].endswith(".sh"):
                data = task.files.read(names[0])
                yield Script(names[0], data, "shell") if shell else started(names[0], data)


def _check_bundled(name: str, stages: Sequence[Stage], copies: Sequence[Copy]) -> Iterator[Finding]:
    """Harbor uploads nothing to a verifier that has its own image."""
    steps = [step for stage in stages for step in stage.instructions]
    made = any(
        re.search(r"/tests|test\.sh", step.text + str(step.documents))
        for step in steps
        if step.name == "RUN" or step.flags.keys() & {"from", "exclude"}
    )
    plain = all(stage.parent is not None or is_official(stage.base) for stage in stages)
    held = any(
        copy.path in ("/tests/test.sh", "/tests") or copy.unpacked or UNKNOWN in copy.path
        for copy in copies
    )
    if plain and not made and not held:
        yield Finding(
            code=Reason.MISSING_FILE,
            place=name,
            message="The verifier's own image has no /tests/test.sh, and Harbor uploads none.",
            fix="Add the script, and `COPY . /tests/` to this Dockerfile.",
        )
