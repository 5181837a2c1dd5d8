"""What the rest of a task says about the programs and files that its test script uses."""

import posixpath
import re
from functools import cached_property

from boatyard.quality.static.image.archives import is_archive
from boatyard.quality.static.image.bases import is_official
from boatyard.quality.static.image.dockerfile import read_dockerfile
from boatyard.quality.static.layout import Layout, Step
from boatyard.quality.static.scripts import cleaned, reached
from boatyard.quality.static.shell import reward_files
from boatyard.quality.static.shell.nodes import UNKNOWN


class StepSurroundings:
    """The `Surroundings` of one step's test script."""

    def __init__(self, task: Layout, step: Step) -> None:
        self._task, self._step, self._files = task, step, task.files
        self.dockerfile = self._files.text(f"{step.verifier_build or 'environment'}/Dockerfile")

    @property
    def folder(self) -> str:
        return (
            UNKNOWN
            if "/logs" in self.dockerfile + (self._task.config.environment.workdir or "")
            else "/"
        )

    @cached_property
    def written_elsewhere(self) -> frozenset[str]:
        files, step = self._files, self._step
        if any(map(is_archive, files.below(*step.test_folders))):
            return reward_files.BOTH
        mentions = {
            name: reward_files.mentioned(files.text(name))
            for name in ["task.toml", *files.below("environment", *step.test_folders)]
            if name != step.test and not name.endswith(".md") and b"reward." in files.read(name)
        }
        # Shell scripts that the test script runs are followed along with it.
        for script in reached(files, step.test, "/tests", step.test_folders) if mentions else ():
            if script.language == "shell":
                mentions.pop(script.name, None)
        return frozenset().union(*mentions.values())

    @cached_property
    def image_is_opaque(self) -> bool:
        stages = read_dockerfile(self.dockerfile)
        return bool(
            self._task.config.environment.docker_image
            or not stages
            or any(stage.parent is None and not is_official(stage.base) for stage in stages)
            or re.search(
                r"git clone|git\+|https?://(?!astral\.sh)|--from=(?!\S*/uv:)", self.dockerfile
            )
            or any(map(is_archive, self._files.below("environment")))
        )

    def find(self, path: str) -> tuple[str, bytes] | None:
        if path.startswith("/tests/"):
            for folder in self._step.test_folders:
                if (name := folder + path.removeprefix("/tests")) in self._files:
                    return name, cleaned(self._files.read(name))
        return None

    def is_work(self, path: str) -> bool:
        name = posixpath.basename(path)
        if (
            "." not in name
            or path.startswith(("/tests/", "/logs/"))
            or path not in self._instruction
        ):
            return False
        solved = name in self._solution or not self._solution
        return solved and name not in self._environment and not self.image_is_opaque

    @cached_property
    def _instruction(self) -> set[str]:
        """The absolute paths in it."""
        return {
            path.rstrip(".")
            for path in re.findall(r"/[\w./-]+", self._files.text(self._step.instruction))
        }

    @cached_property
    def _solution(self) -> str:
        return "\n".join(
            map(self._files.text, self._files.below(posixpath.dirname(self._step.solve)))
        )

    @cached_property
    def _environment(self) -> str:
        """The names of the sandbox's files, and the scripts that may make more."""
        names = list(
            self._files.below("environment", posixpath.dirname(self._step.setup or "environment/"))
        )
        makers = (name for name in names if name.endswith(("Dockerfile", ".sh", ".py")))
        return "\n".join([*names, *map(self._files.text, makers)])
