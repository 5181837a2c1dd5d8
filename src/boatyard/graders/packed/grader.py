"""The grader's modules, in one file: Harbor walks a task's files many times in every trial."""

import importlib
import runpy
from pathlib import Path

FILES: "dict[str, str]" = {}

if __name__ == "__main__":
    for name, text in FILES.items():
        path = Path(__file__).parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    # Where times are coarse, Python would not see the new folder, and take this file for it.
    importlib.invalidate_caches()
    runpy.run_module("grader.patch.grade", run_name="__main__")
