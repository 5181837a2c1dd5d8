"""Boatyard makes Harbor tasks whose rewards can be trusted. `__all__` is its public surface.

Names load on first use, so that `boatyard --help` does not wait for Harbor.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boatyard.dataset.manifest import read_manifest
    from boatyard.engine.generate import generate
    from boatyard.engine.summary import Progress, Summary
    from boatyard.recipes.contract import Settings
    from boatyard.recipes.registry import list_recipes
    from boatyard.sandbox import Runtime
    from boatyard.task.errors import BoatyardError
    from boatyard.task.label import read_label, task_digest
    from boatyard.task.reasons import Reason

__all__ = [
    "BoatyardError",
    "Progress",
    "Reason",
    "Runtime",
    "Settings",
    "Summary",
    "generate",
    "list_recipes",
    "read_label",
    "read_manifest",
    "task_digest",
]

_MODULES = {
    "BoatyardError": "task.errors",
    "Progress": "engine.summary",
    "Reason": "task.reasons",
    "Runtime": "sandbox",
    "Settings": "recipes.contract",
    "Summary": "engine.summary",
    "generate": "engine.generate",
    "list_recipes": "recipes.registry",
    "read_label": "task.label",
    "read_manifest": "dataset.manifest",
    "task_digest": "task.label",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
