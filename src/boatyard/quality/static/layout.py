"""Which of a task's files Harbor uses for what, step by step."""

from dataclasses import dataclass
from pathlib import Path

from harbor.models.task.config import StepConfig, TaskConfig, TaskOS
from harbor.models.task.paths import TaskPaths
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition

from boatyard.quality.static.configuration import Configuration, read_configuration
from boatyard.quality.static.files import TaskFiles


@dataclass(frozen=True)
class Step:
    """A task without steps has one. The files named need not exist."""

    instruction: str
    test: str
    test_folders: tuple[str, ...]
    """What is uploaded to /tests. The first wins."""
    solve: str
    setup: str | None
    verifier_build: str | None
    """The folder of the verifier's own Dockerfile or Compose file."""
    prebuilt_verifier: bool


@dataclass(frozen=True)
class Layout:
    files: TaskFiles
    configuration: Configuration
    config: TaskConfig
    """Harbor's defaults if task.toml is unusable, so that the other files can still be checked."""
    steps: tuple[Step, ...]

    @property
    def instructions(self) -> str:
        return "\n".join(self.files.text(step.instruction) for step in self.steps)

    @property
    def test_folders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(folder for step in self.steps for folder in step.test_folders))


def read_layout(task: Path) -> Layout:
    files = TaskFiles(task)
    configuration = read_configuration(files)
    config = configuration.model or TaskConfig()
    steps = tuple(_step(files, config, step) for step in config.steps or ())
    return Layout(files, configuration, config, steps or (_step(files, config, None),))


def _step(files: TaskFiles, config: TaskConfig, step: StepConfig | None) -> Step:
    prefix = f"steps/{step.name}/" if step else ""
    try:
        paths = TaskPaths(files.root)
        verifier = resolve_verifier_environment_definition(
            config, paths, step, validate_inputs=False
        )
    except (OSError, ValueError, RuntimeError):
        verifier = None  # The walk has reported the link that is to blame.
    build = None
    prebuilt = bool(verifier and verifier.bundled_tests and verifier.config.docker_image)
    if verifier and verifier.bundled_tests and not prebuilt:
        build = verifier.directory.relative_to(files.root).as_posix()
    folders = (build,) if build else tuple(dict.fromkeys((f"{prefix}tests", "tests")))
    suffix = _suffix(verifier.config.os if verifier else config.environment.os)
    tests = [f"{folder}/test{suffix}" for folder in folders]
    solution = f"{prefix}solution" if f"{prefix}solution" in files.folders else "solution"
    return Step(
        instruction=f"{prefix}instruction.md",
        test=next((name for name in tests if name in files or name in files.refused), tests[0]),
        test_folders=folders,
        solve=f"{solution}/solve{_suffix(config.environment.os)}",
        setup=f"{prefix}workdir/setup.sh" if step else None,
        verifier_build=build,
        prebuilt_verifier=prebuilt,
    )


def _suffix(system: TaskOS) -> str:
    return ".bat" if system == TaskOS.WINDOWS else ".sh"
