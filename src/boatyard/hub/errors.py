"""The ways in which a transfer fails."""

from collections.abc import Collection

from boatyard.task.errors import BoatyardError
from boatyard.task.text import printable

AGAIN = "Run the same command again: it carries on from where it stopped."
_NAMED = 5


class TransferError(BoatyardError):
    """The network or the server failed. The same command carries on from where it stopped."""


class DamageError(BoatyardError):
    """A task that cannot be pulled as it was published. The others still are."""


def some_of(names: Collection[str]) -> str:
    """The first few, safe to print whoever chose them."""
    shown = map(printable, sorted(names)[:_NAMED])
    return ", ".join(shown) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
