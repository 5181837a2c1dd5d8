"""Compiles once, in the warm process, the regular expressions that each fork would."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterable

_LONGEST = 10_000


def compiled() -> list[tuple[str, int]]:
    """The few hundred that `re` remembers, each with its flags."""
    keys = (key[-2:] for key in list(getattr(re, "_cache", ())))
    return [
        (text, int(flags))
        for text, flags in keys
        # One with half a surrogate pair could not be stored.
        if type(text) is str and len(text) <= _LONGEST and not re.search("[\ud800-\udfff]", text)
    ]


def precompile(patterns: Iterable[tuple[str, int]]) -> None:
    """But for one that warns, as a test may wait for that."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for text, flags in patterns:
            with contextlib.suppress(Exception):
                re.compile(text, flags)
