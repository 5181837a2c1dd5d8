"""Replacing a file so that a reader sees the old text or the new, never a part."""

from pathlib import Path


def replace_text(path: Path, text: str) -> None:
    pending = path.with_name(f".{path.name}.pending")
    try:
        pending.write_text(text, encoding="utf-8")
        pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)
