"""Boatyard makes Harbor tasks whose rewards can be trusted. `__all__` is its public surface.

Names load on first use, so that `boatyard --help` does not wait for Harbor.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boatyard.author.settings import Authoring
    from boatyard.dataset.curate.decontaminate import decontaminate
    from boatyard.dataset.curate.dedupe import dedupe_tasks
    from boatyard.dataset.curate.filter import filter_tasks
    from boatyard.dataset.curate.merge import flatten_dataset, merge_datasets
    from boatyard.dataset.curate.result import Curated
    from boatyard.dataset.curate.split import split_tasks
    from boatyard.dataset.curate.stats import DatasetStats, dataset_stats
    from boatyard.dataset.manifest import read_manifest
    from boatyard.dataset.overview import read_tasks
    from boatyard.dataset.pass_rates import read_pass_rates
    from boatyard.dataset.report.page import write_report
    from boatyard.engine.generate import generate, preview
    from boatyard.engine.many import generate_many
    from boatyard.engine.source import Source
    from boatyard.engine.summary import Progress, Summaries, Summary
    from boatyard.hub.incoming.pull import Pulled, pull
    from boatyard.hub.outgoing.push import Pushed, push
    from boatyard.hub.submit import submit
    from boatyard.hub.submit.results import Submitted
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
    "Curated",
    "DatasetStats",
    "Episode",
    "FailurePolicy",
    "Finding",
    "Judge",
    "Model",
    "Progress",
    "Pulled",
    "Pushed",
    "Quality",
    "Reason",
    "RolloutSettings",
    "Rollouts",
    "Runtime",
    "Settings",
    "Source",
    "Submitted",
    "Summaries",
    "Summary",
    "TrainSettings",
    "Trained",
    "Validation",
    "check_quality",
    "dataset_stats",
    "decontaminate",
    "dedupe_tasks",
    "filter_tasks",
    "flatten_dataset",
    "generate",
    "generate_many",
    "list_recipes",
    "merge_datasets",
    "preview",
    "pull",
    "push",
    "read_episodes",
    "read_label",
    "read_manifest",
    "read_pass_rates",
    "read_tasks",
    "run_rollouts",
    "split_tasks",
    "submit",
    "task_digest",
    "train_policy",
    "validate",
    "write_report",
]

_MODULES = {
    "Agent": "rollout.setup",
    "Authoring": "author.settings",
    "BoatyardError": "task.errors",
    "Curated": "dataset.curate.result",
    "DatasetStats": "dataset.curate.stats",
    "Episode": "rollout.episode",
    "FailurePolicy": "rollout.failures",
    "Finding": "task.finding",
    "Judge": "rollout.setup",
    "Model": "llm.model",
    "Progress": "engine.summary",
    "Pulled": "hub.incoming.pull",
    "Pushed": "hub.outgoing.push",
    "Quality": "quality.run",
    "Reason": "task.reasons",
    "RolloutSettings": "rollout.setup",
    "Rollouts": "rollout.job.summary",
    "Runtime": "sandbox",
    "Settings": "recipes.contract",
    "Source": "engine.source",
    "Submitted": "hub.submit.results",
    "Summaries": "engine.summary",
    "Summary": "engine.summary",
    "TrainSettings": "train.settings",
    "Trained": "train.job",
    "Validation": "quality.static.validation",
    "check_quality": "quality.run",
    "dataset_stats": "dataset.curate.stats",
    "decontaminate": "dataset.curate.decontaminate",
    "dedupe_tasks": "dataset.curate.dedupe",
    "filter_tasks": "dataset.curate.filter",
    "flatten_dataset": "dataset.curate.merge",
    "generate": "engine.generate",
    "generate_many": "engine.many",
    "list_recipes": "recipes.registry",
    "merge_datasets": "dataset.curate.merge",
    "preview": "engine.generate",
    "pull": "hub.incoming.pull",
    "push": "hub.outgoing.push",
    "read_episodes": "rollout.job.folder",
    "read_label": "task.label",
    "read_manifest": "dataset.manifest",
    "read_pass_rates": "dataset.pass_rates",
    "read_tasks": "dataset.overview",
    "run_rollouts": "rollout.job.run",
    "split_tasks": "dataset.curate.split",
    "submit": "hub.submit",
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
