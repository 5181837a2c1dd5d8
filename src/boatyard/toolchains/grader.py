"""The files of the patch grader, with some runners' adapters, by their paths within tests/."""

import functools
import hashlib
import tempfile
from pathlib import Path

from boatyard import graders
from boatyard.sandbox import cache_dir

GRADERS = Path(graders.__file__).parent
_QUOTES = "'''"


def grader_files(*runners: str) -> dict[str, Path]:
    paths = (path for name in ("patch", *runners) for path in sorted((GRADERS / name).iterdir()))
    return {
        "grader/__init__.py": GRADERS / "__init__.py",
        **{
            f"grader/{path.relative_to(GRADERS)}": path
            for path in paths
            if path.is_file() and path.name not in ("collect.sh", "observe.py")
        },
    }


def packed_grader(*runners: str) -> dict[str, Path]:
    """As a task holds it. The file is kept in the cache, so that tasks can share it."""
    text = packed_text(*runners)
    path = cache_dir() / "graders" / f"{hashlib.sha256(text).hexdigest()[:24]}.py"
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # Other runs write it too.
            (written := Path(folder, path.name)).write_bytes(text)
            written.replace(path)
    return {"test.sh": GRADERS / "packed/test.sh", "grader.py": path}


@functools.cache
def packed_text(*runners: str) -> bytes:
    texts = {name: path.read_bytes().decode() for name, path in grader_files(*runners).items()}
    entries = "".join(f'\n"{name}": {_literal(text)},\n' for name, text in texts.items())
    template = (GRADERS / "packed/grader.py").read_text()
    return template.replace("= {}", f"= {{{entries}}}", 1).encode()


def _literal(text: str) -> str:
    """Raw where it can be, so that the code reads as it was written."""
    is_plain = _QUOTES not in text and "\r" not in text and text.endswith("\n")
    return f"r{_QUOTES}{text}{_QUOTES}" if is_plain else repr(text)
