"""Replacing a file so that a reader sees the old text or the new, never a part."""

import shutil
from pathlib import Path


def replace_text(path: Path, text: str) -> None:
    pending = path.with_name(f".{path.name}.pending")
    try:
        # The folder may be someone else's, with a link under this name.
        pending.unlink(missing_ok=True)
        with pending.open("x", encoding="utf-8", newline="") as file:
            file.write(text)
        if path.exists():
            shutil.copymode(path, pending)
        pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)
