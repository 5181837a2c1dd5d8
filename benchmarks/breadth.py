"""Runs `boatyard generate pypi:NAME`, with no settings, on each project of breadth.toml.

    python benchmarks/breadth.py --out DIR [NAME ...]

DIR keeps each project's tasks, log and result. One that has a result is not run again, unless it is
named. Exits 1 if fewer than four projects in five reach the limit.
"""

import argparse
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from boatyard import Summary
from boatyard.cli.summary import summary_text

BOATYARD = Path(sys.executable).with_name("boatyard")
LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
TARGET = 0.8
# By the first word of the progress line that begins each. What comes before is the download.
STAGES = {"Installing": "install", "Building": "install", "Running": "survey", "Listing": "making"}


@dataclass(frozen=True)
class Result:
    """`summary` is what the command printed, and is empty if it was stopped."""

    tasks: int
    seconds: float
    stages: dict[str, float]
    cause: str
    summary: dict


def generate(source: str, folder: Path, options: argparse.Namespace) -> Result:
    command = [BOATYARD, "generate", source, "--out", folder / "tasks", "--json"]
    command += [f"--limit={options.limit}", f"--workers={options.workers}"]
    stages: Counter[str] = Counter()
    stage, last, began = "download", "", time.monotonic()
    since = began
    with (
        (folder / "summary.json").open("w") as printed,
        (folder / "log.txt").open("w", buffering=1) as log,
        subprocess.Popen(command, stdout=printed, stderr=subprocess.PIPE, text=True) as run,
    ):
        cap = threading.Timer(60 * options.minutes, run.send_signal, [signal.SIGINT])
        cap.daemon = True
        cap.start()
        for line in run.stderr:
            now = time.monotonic()
            log.write(f"{now - began:7.1f} {line}")
            stages[stage] += now - since
            stage, since = STAGES.get(line.partition(" ")[0], stage), now
            last = last if line.startswith("Stopped.") else line.strip()
        cap.cancel()
    stages[stage] += time.monotonic() - since
    summary = json.loads((folder / "summary.json").read_text() or "{}")
    tasks = len(list(folder.glob("tasks/*/task.toml")))
    if tasks >= options.limit:
        cause = ""
    elif "dropped" in summary:
        said = summary_text(TypeAdapter(Summary).validate_python(summary), options.limit)
        cause = said.splitlines()[-1]
    else:
        cause = summary.get("error") or f"Stopped with exit code {run.returncode} at: {last}"
    return Result(tasks, time.monotonic() - began, dict(stages), " ".join(cause.split()), summary)


def row(name: str, result: Result) -> str:
    times = (result.seconds, *(result.stages.get(s, 0) for s in ("install", "survey", "making")))
    cells = (name, result.tasks, *map(round, times), result.cause[:300].replace("|", r"\|"))
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="Only these projects.")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--held-out", action="store_true", help="The ten held-out projects.")
    parser.add_argument("--limit", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=1, help="Projects at once.")
    parser.add_argument("--minutes", type=float, default=30, help="The most for one project.")
    options = parser.parse_args()
    projects = LISTS["held_out" if options.held_out else "projects"]
    if unknown := [name for name in options.names if name not in projects]:
        parser.error(f"not in this list: {', '.join(unknown)}")

    print("| Project | Tasks | Seconds | Install | Survey | Making tasks | Cause of failure |")
    print("|---|--:|--:|--:|--:|--:|---|", flush=True)
    names = options.names or list(projects)

    def reaches_limit(name: str) -> bool:
        folder = options.out / f"{name}-{options.limit}"
        kept = folder / "result.json"
        if options.names or not kept.exists():
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
            result = generate(f"pypi:{name}=={projects[name]['version']}", folder, options)
            kept.write_text(json.dumps(asdict(result)))
        result = Result(**json.loads(kept.read_text()))
        print(row(name, result), flush=True)
        return not result.cause

    with ThreadPoolExecutor(options.jobs) as pool:
        reached = sum(pool.map(reaches_limit, names))
    print(f"\n{reached} of {len(names)} projects gave {options.limit} tasks.")
    sys.exit(reached < TARGET * len(names))


if __name__ == "__main__":
    main()
