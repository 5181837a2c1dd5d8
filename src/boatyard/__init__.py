"""Boatyard makes Harbor tasks whose rewards can be trusted. `__all__` is its public surface.

Names load on first use, so that `boatyard --help` does not wait for Harbor.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boatyard.author.settings import Authoring
    from boatyard.dataset.manifest import read_manifest
    from boatyard.dataset.overview import read_tasks
    from boatyard.dataset.pass_rates import read_pass_rates
    from boatyard.dataset.report.page import write_report
    from boatyard.engine.generate import generate, preview
    from boatyard.engine.many import generate_many
    from boatyard.engine.source import Source
    from boatyard.engine.summary import Progress, Summaries, Summary
    from boatyard.llm.model import Model
    from boatyard.quality.run import Quality, check_quality
    from boatyard.quality.static.validation import Validation, validate
    from boatyard.recipes.contract import Settings
    from boatyard.recipes.registry import list_recipes
    from boatyard.rollout.episode import Episode
    from boatyard.rollout.failures import FailurePolicy
    from boatyard.rollout.job.folder import read_episodes
    from boatyard.rollout.job.run import run_rollouts
    from boatyard.rollout.job.summary import Rollouts
    from boatyard.rollout.setup import Agent, Judge, RolloutSettings
    from boatyard.sandbox import Runtime
    from boatyard.task.config import task_digest
    from boatyard.task.errors import BoatyardError
    from boatyard.task.finding import Finding
    from boatyard.task.label import read_label
    from boatyard.task.reasons import Reason
    from boatyard.train.job import Trained
    from boatyard.train.run import train_policy
    from boatyard.train.settings import TrainSettings

__all__ = [
    "Agent",
    "Authoring",
    "BoatyardError",
    "Episode",
    "FailurePolicy",
    "Finding",
    "Judge",
    "Model",
    "Progress",
    "Quality",
    "Reason",
    "RolloutSettings",
    "Rollouts",
    "Runtime",
    "Settings",
    "Source",
    "Summaries",
    "Summary",
    "TrainSettings",
    "Trained",
    "Validation",
    "check_quality",
    "generate",
    "generate_many",
    "list_recipes",
    "preview",
    "read_episodes",
    "read_label",
    "read_manifest",
    "read_pass_rates",
    "read_tasks",
    "run_rollouts",
    "task_digest",
    "train_policy",
    "validate",
    "write_report",
]

_MODULES = {
    "Agent": "rollout.setup",
    "Authoring": "author.settings",
    "BoatyardError": "task.errors",
    "Episode": "rollout.episode",
    "FailurePolicy": "rollout.failures",
    "Finding": "task.finding",
    "Judge": "rollout.setup",
    "Model": "llm.model",
    "Progress": "engine.summary",
    "Quality": "quality.run",
    "Reason": "task.reasons",
    "RolloutSettings": "rollout.setup",
    "Rollouts": "rollout.job.summary",
    "Runtime": "sandbox",
    "Settings": "recipes.contract",
    "Source": "engine.source",
    "Summaries": "engine.summary",
    "Summary": "engine.summary",
    "TrainSettings": "train.settings",
    "Trained": "train.job",
    "Validation": "quality.static.validation",
    "check_quality": "quality.run",
    "generate": "engine.generate",
    "generate_many": "engine.many",
    "list_recipes": "recipes.registry",
    "preview": "engine.generate",
    "read_episodes": "rollout.job.folder",
    "read_label": "task.label",
    "read_manifest": "dataset.manifest",
    "read_pass_rates": "dataset.pass_rates",
    "read_tasks": "dataset.overview",
    "run_rollouts": "rollout.job.run",
    "task_digest": "task.config",
    "train_policy": "train.run",
    "validate": "quality.static.validation",
    "write_report": "dataset.report.page",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
