"""Makes what cannot be seen in a task's text visible, since the page is there to review it."""

import os
import re

# Controls, zero-width spaces, overrides of the writing direction, lone surrogates and tags.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
MAX_FIELD = 300


def visible(text: str) -> str:
    if text.isprintable():
        return text
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def field(text: str, most: int = MAX_FIELD) -> str:
    """One line of bounded length."""
    line = visible(" ".join(text[:most].split()))
    return line + "…" if len(text) > most else line


def file_name(name: str) -> str:
    """Whole, so that it still tells one file from another."""
    text = os.fsencode(name).decode(errors="backslashreplace")
    return visible(text.replace("\n", "\\n").replace("\t", "\\t"))
