"""Makes thousands of tasks in one process, and measures each fifth of them.

    python benchmarks/long_run.py --out DIR [--plan FILE] [--share 0.2]

long_run.toml says what to make. Projects differ tenfold in cost, so its first and last fifths come
from the same projects. The cost is the whole machine's busy time, so run it on an idle one.
Exits 1 if too few tasks are made, or if the last fifth's memory or cost is over a tenth above the
first's. Run again on the same DIR, it resumes, and says where each process began.
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from breadth import BOATYARD
from hardened import busy_seconds

PARTS = 5
NOISE = 1.1


@dataclass(frozen=True)
class Reading:
    """`own` is Boatyard's process alone. `all_megabytes` includes its sandboxes."""

    process: int
    tasks: int
    seconds: float
    busy_seconds: float
    own_seconds: float
    own_megabytes: float
    all_megabytes: float
    descriptors: int


def sources(plan: Path, share: float) -> list[dict]:
    return [
        {"source": f"pypi:{name}", "limit": round(limit * share)}
        for part in tomllib.loads(plan.read_text()).values()
        for name, limit in part.items()
    ]


def megabytes(process: Path, kind: str) -> float:
    rollup = (process / "smaps_rollup").read_text().partition(f"\n{kind}:")[2]
    return int(rollup.split()[0]) / 1024 if rollup else 0


def family_megabytes(process: Path) -> float:
    """Memory that forks share counts once."""
    try:
        lists = (file.read_text().split() for file in process.glob("task/*/children"))
        children = [process.with_name(child) for each in lists for child in each]
        return megabytes(process, "Pss") + sum(map(family_megabytes, children))
    except OSError:  # It has just ended.
        return 0


def watch(run: subprocess.Popen, tasks: Path, number: int) -> Iterator[Reading]:
    process = Path(f"/proc/{run.pid}")
    while run.poll() is None:
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        yield Reading(
            process=number,
            tasks=sum(1 for _ in tasks.glob("[!._]*")),
            seconds=time.monotonic(),
            busy_seconds=busy_seconds(),
            own_seconds=sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
            own_megabytes=megabytes(process, "Rss"),
            all_megabytes=family_megabytes(process),
            descriptors=sum(1 for _ in (process / "fd").iterdir()),
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(5)


def measure(readings: list[Reading], low: int, high: int) -> tuple[float, float]:
    """Prints a row, and returns its cost and its memory."""
    part = [reading for reading in readings if low <= reading.tasks <= high]
    steps = [(a, b) for a, b in itertools.pairwise(part) if a.process == b.process]

    def growth(name: str) -> float:
        return sum(getattr(b, name) - getattr(a, name) for a, b in steps)

    costs = [growth(name) / growth("tasks") for name in ("seconds", "busy_seconds", "own_seconds")]
    peaks = [
        max(getattr(reading, name) for reading in part)
        for name in ("own_megabytes", "all_megabytes", "descriptors")
    ]
    cells = [f"{low + 1} to {high}", *(f"{c:.2f}" for c in costs), *(f"{p:.0f}" for p in peaks)]
    print(f"| {' | '.join(cells)} |")
    return costs[1], peaks[0]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--plan", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--tasks", type=int, default=5000, help="The fewest that count.")
    parser.add_argument("--share", type=float, default=1, help="Scales the plan and --tasks.")
    options = parser.parse_args()
    fewest, asked = round(options.tasks * options.share), sources(options.plan, options.share)
    options.out.mkdir(parents=True, exist_ok=True)
    tasks, config = options.out / "tasks", options.out / "config.yaml"
    config.write_text(json.dumps({"out": str(tasks), "sources": asked}))
    kept, command = options.out / "readings.jsonl", [BOATYARD, "generate", "--config", config]
    with (options.out / "log.txt").open("a") as log, kept.open("a", buffering=1) as file:
        readings = [Reading(**json.loads(line)) for line in kept.read_text().splitlines()]
        run = subprocess.Popen([*command, "--resume"], stdout=log, stderr=log)
        for reading in watch(run, tasks, len(readings)):
            readings.append(reading)
            print(json.dumps(vars(reading)), file=file)

    made, fifth = len(list(tasks.glob("*/task.toml"))), fewest // PARTS
    if made < 2 * fifth:
        sys.exit(f"It ended after {made} tasks. Run it again to go on.")
    print("| Tasks | Seconds each | Core seconds | Its own | Its MB | All MB | Open files |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    edges = [*range(0, made - fifth, fifth)[: PARTS - 1], made - fifth, made]
    first, *_, last = [measure(readings, *part) for part in itertools.pairwise(edges)]
    starts = [readings[number].tasks for number in sorted({each.process for each in readings})]
    print(f"\n{made} tasks. A process began at: {', '.join(map(str, starts))}.")
    return made >= fewest and all(b <= NOISE * a for a, b in zip(first, last, strict=True))


if __name__ == "__main__":
    sys.exit(not main())
