"""What the sandbox's benchmarks share: small tasks, the two environments, and one trial."""

import os
import shutil
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from harbor.environments.base import BaseEnvironment
from harbor.environments.docker import COMPOSE_NO_NETWORK_PATH
from harbor.environments.factory import EnvironmentFactory
from harbor.models.task.task import Task
from harbor.models.trial.config import AgentConfig, EnvironmentConfig, TaskConfig, TrialConfig
from harbor.models.trial.paths import TrialPaths
from harbor.trial.trial import Trial

from boatyard.sandbox import Runtime

os.environ.setdefault("HARBOR_TELEMETRY", "0")
warnings.filterwarnings("ignore", "Task.checksum", DeprecationWarning)

SANDBOX = Runtime("sandbox").config()
# Keeping images spares Docker a rebuild in every trial. Its containers are still removed.
DOCKER = EnvironmentConfig(type="docker", delete=False)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    rewards: dict[str, float] | None
    error: str

    @property
    def passed(self) -> bool:
        return not self.error and self.rewards == {"reward": 1}


def write_task(folder: Path, solve: str = "true", seconds: float = 60, **limits: float) -> Path:
    """A task on a prebuilt image that scores 1 if `solve` succeeds in time."""
    environment = {"docker_image": "debian:bookworm-slim", "network_mode": "no-network", **limits}
    files = {
        "instruction.md": "Make the file /done.\n",
        "task.toml": tomlkit.dumps({"agent": {"timeout_sec": seconds}, "environment": environment}),
        "solution/solve.sh": f"#!/bin/bash\n{solve} && touch /done\n",
        "tests/test.sh": "#!/bin/bash\n[ ! -e /done ]; echo $? >/logs/verifier/reward.txt\n",
    }
    (folder / "environment").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def offline_copy(task: Path, folder: Path, environment: EnvironmentConfig) -> Path:
    """A copy that runs with no network.

    Docker's gets no network device, which is quicker than Harbor's firewall container.
    """
    shutil.copytree(task, folder)
    config = tomlkit.parse((task / "task.toml").read_text())
    section = config.setdefault("environment", {})
    section.pop("allow_internet", None)
    section["network_mode"] = "public" if environment is DOCKER else "no-network"
    (folder / "task.toml").unlink()
    (folder / "task.toml").write_text(tomlkit.dumps(config))
    if environment is DOCKER:
        shutil.copy(COMPOSE_NO_NETWORK_PATH, folder / "environment/docker-compose.yaml")
    return folder


async def run_trial(task: Path, environment: EnvironmentConfig, agent: str = "oracle") -> Outcome:
    """Times all of it: loading the task, starting, solving, grading and stopping."""
    config = TrialConfig(
        task=TaskConfig(path=task),
        trials_dir=task.parent / "trials",
        agent=AgentConfig(name=agent),
        environment=environment,
    )
    began = time.perf_counter()
    result = await (await Trial.create(config)).run()
    seconds = time.perf_counter() - began
    shutil.rmtree(config.trials_dir / config.trial_name)
    failure = result.exception_info
    return Outcome(
        seconds,
        result.verifier_result.rewards if result.verifier_result else None,
        f"{failure.exception_type}: {failure.exception_message}" if failure else "",
    )


def create(folder: Path, environment: EnvironmentConfig) -> BaseEnvironment:
    """The task's environment, not yet started."""
    task = Task(folder)
    return EnvironmentFactory.create_environment_from_config(
        environment,
        environment_dir=task.paths.environment_dir,
        environment_name="benchmark",
        session_id=f"benchmark-{os.urandom(6).hex()}",
        trial_paths=TrialPaths(folder.parent / "trial"),
        task_env_config=task.config.environment,
        network_policy=task.config.environment.resolve_baseline(),
    )
