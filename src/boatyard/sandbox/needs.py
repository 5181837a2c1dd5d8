"""What a task may need that only a container engine offers."""

from pathlib import Path

from harbor.environments.definition import COMPOSE_FILE_NAME
from harbor.models.task.config import EnvironmentConfig, TaskConfig, TaskOS


def unmet_need(environment_dir: Path, config: EnvironmentConfig) -> str | None:
    if (environment_dir / COMPOSE_FILE_NAME).exists():
        return "Docker Compose"
    if config.os == TaskOS.WINDOWS:
        return "Windows"
    return "a GPU" if config.gpus else None


def unmet_need_of_task(task_dir: Path) -> str | None:
    """A task that cannot be read needs nothing here; running it will say what is wrong."""
    try:
        config = TaskConfig.model_validate_toml((task_dir / "task.toml").read_text("utf-8"))
    except (OSError, ValueError):
        return None
    verifier = config.verifier.environment
    return unmet_need(task_dir / "environment", config.environment) or (
        unmet_need(task_dir / "tests", verifier) if verifier else None
    )
