"""Measures the disk that each further task takes, in the output folder and in the cache.

    python benchmarks/main_job_disk.py pypi:toolz

It starts from an empty cache. Exits 1 if either grows by over 200 KB a task.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASKS = 100


def kilobytes(folder: Path) -> int:
    """Blocks in use, with hard links counted once."""
    return int(subprocess.check_output(["du", "-skx", folder]).split()[0])


def main(source: str, scratch: Path) -> bool:
    out, cache, sizes = scratch / "tasks", scratch / "cache", []
    command = [Path(sys.executable).with_name("boatyard"), "generate", source, "--resume"]
    for limit in (1, TASKS):
        variables = os.environ | {"BOATYARD_CACHE": str(cache)}
        subprocess.run([*command, f"--out={out}", f"--limit={limit}"], env=variables, check=True)
        time.sleep(3)  # The last sandboxes are cleared away just after the command ends.
        sizes.append((kilobytes(out), kilobytes(cache)))
    made = len(list(out.glob("*/task.toml")))
    growth = [(last - first) / (made - 1) for first, last in zip(*sizes, strict=True)]
    for name, first, each in zip(("folder", "cache"), sizes[0], growth, strict=True):
        print(f"{name}: {first:,} KB with one task, and {each:.0f} KB for each of {made - 1} more")
    return made == TASKS and max(growth) <= 200


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(sys.argv[1], Path(folder)))
