"""The embedded sandbox, a Harbor environment, and the choice between it and Harbor's own.

Names load on first use, so that importing this package does not import Harbor.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boatyard.sandbox.doctor import diagnose
    from boatyard.sandbox.environment import Sandbox, describe
    from boatyard.sandbox.inventory import list_cache, prune_cache
    from boatyard.sandbox.runtime import Runtime
    from boatyard.sandbox.store import cache_dir

__all__ = ["Runtime", "Sandbox", "cache_dir", "describe", "diagnose", "list_cache", "prune_cache"]

_MODULES = {
    "Runtime": "runtime",
    "Sandbox": "environment",
    "cache_dir": "store",
    "describe": "environment",
    "diagnose": "doctor",
    "list_cache": "inventory",
    "prune_cache": "inventory",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
