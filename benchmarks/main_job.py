"""Times `boatyard generate` against the usual way, on the same candidates and tasks.

    python benchmarks/main_job.py pypi:sqlparse pypi:boltons ...

The usual way is one fresh container that runs the whole suite for each candidate, then oracle and
nop in Harbor's stock Docker environment. It is timed on a sample. The floor is each task's
graded tests, run once in a fresh process. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from main_job_baseline import Baseline

from boatyard import Runtime, Settings
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.built_project import open_project
from boatyard.recipes.swe_smith import ordering
from boatyard.task.patch import FileChange, make_patch
from boatyard.toolchains.image.context import write_context
from boatyard.toolchains.python import screening
from boatyard.toolchains.python.mutations import Mutation, apply
from boatyard.toolchains.python.project import Project
from boatyard.toolchains.python.survey import members

BOATYARD = Path(sys.executable).with_name("boatyard")


@dataclass(frozen=True)
class Figures:
    speed_up: float
    over_floor: float
    screening: float
    megabytes: float


def generate(source: str, out: Path, limit: int, workers: int) -> tuple[dict, float, float]:
    """Returns the summary, the seconds from start to exit, and the process's peak megabytes."""
    command = [BOATYARD, "generate", source, "--out", out, f"--limit={limit}", "--json"]
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        [*command, f"--workers={workers}"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            status = Path(f"/proc/{run.pid}/status").read_text().partition("VmHWM:")[2]
            peak = max(peak, int(status.split()[0]) / 1024 if status else 0)
            time.sleep(0.1)
        summary = json.load(run.stdout)
    if summary.get("retained_tasks") != limit:
        sys.exit(f"{source} did not give {limit} tasks: {summary}")
    return summary, time.perf_counter() - began, peak


def spread(out: Path) -> tuple[int, int]:
    """How many kinds of edit the tasks have, and in how many functions."""
    configs = (tomllib.loads(path.read_text()) for path in out.glob("*/task.toml"))
    edits = [edit for c in configs for edit in c["metadata"]["boatyard"]["details"]["edits"]]
    return len({e["kind"] for e in edits}), len({(e["file"], e["function"]) for e in edits})


async def catch(project: Project, mutation: Mutation) -> tuple[bool, float, bool]:
    """Whether any test catches it, how long that took to find, and whether it took a fork."""
    began, caught = time.perf_counter(), False
    if tests := project.survey.reaching(mutation.place.path, [mutation.line]):
        async with project.probe() as probe:
            result = await screening.screen(probe, [mutation], tests, 1)
        caught = bool(result.failures) or result.ending != "done"
    return caught, time.perf_counter() - began, bool(tests)


async def time_suite(runtime: Runtime, context: Path) -> float:
    """pytest alone, in a sandbox that is already running."""
    times = []
    async with runtime.open(context) as sandbox:
        for _ in range(3):
            began = time.perf_counter()
            await sandbox.exec("python3 -m pytest -q")
            times.append(time.perf_counter() - began)
    return statistics.median(times)


async def time_floor(runtime: Runtime, context: Path, tasks: list[Path]) -> float:
    """The mean for one task, in a sandbox that is already running."""
    times = []
    async with runtime.open(context) as sandbox:
        await sandbox.upload_file(Path(__file__).with_name("main_job_floor.py"), "/tmp/floor.py")
        for task in tasks:
            for name in ("suite.json", "spec.json"):
                await sandbox.upload_file(task / "tests" / name, f"/tmp/{name}")
            began = time.perf_counter()
            done = await sandbox.exec("python3 /tmp/floor.py")
            times.append(time.perf_counter() - began)
            if done.return_code:
                sys.exit(f"The graded tests of {task.name} failed: {done.stdout}")
    return statistics.mean(times)


def patch_for(project: Project, mutation: Mutation) -> bytes:
    data = project.read(mutation.place.path)
    return make_patch([FileChange(mutation.place.path, data, apply(data, [mutation]))])


async def measure(source: str, scratch: Path, options: argparse.Namespace) -> Figures:
    generate(source, scratch / "warm-up", 1, options.workers)
    summary, seconds, megabytes = generate(source, scratch / "out", options.limit, options.workers)

    runtime, rng = await Runtime("sandbox").resolve(), random.Random(0)
    context = Context(source, 0, Settings(), runtime, scratch, {}, lambda _: None)
    async with open_project(context) as project:
        tried = ordering.plan(project, 0)[: summary["candidates"]]
        singles = (plan.mutations[0] for plan in tried if not plan.combination)
        # Boatyard gives no answer for these, so neither side is charged for them.
        at_import = project.survey.at_import
        mutations = [m for m in singles if m.line not in at_import.get(m.place.path, ())]
        screened = {mutation: await catch(project, mutation) for mutation in mutations}
    image = write_context(scratch / "untouched", project.image.files(project.pins))
    suite = await time_suite(runtime, image)

    sound = {project.survey.tests[index].id for index in members(project.survey.sound)}
    baseline = Baseline(image, scratch, options.workers, suite, sound)
    sample = rng.sample(mutations, min(options.candidates, len(mutations)))
    per_candidate, caught = await baseline.screen([patch_for(project, m) for m in sample])
    tasks = [scratch / "out" / name for name in rng.sample(summary["tasks"], options.tasks)]
    per_task = await baseline.check(tasks)

    every = [scratch / "out" / name for name in summary["tasks"]]
    floor = await time_floor(runtime, image, every[::5]) * options.limit / options.workers

    charged = len(mutations) - summary["dropped"].get("function_full", 0)
    usual = charged * per_candidate + options.limit * per_task
    mean = statistics.mean(took for _, took, _ in screened.values())
    forks = [took for _, took, forked in screened.values() if forked]
    agreed = sum(screened[m][0] == theirs for m, theirs in zip(sample, caught, strict=True))
    kinds, functions = spread(scratch / "out")
    print(
        f"{source} {project.repository.revision}: {len(tried)} candidates; "
        f"{options.limit} tasks of {kinds} kinds in {functions} functions\n"
        f"  tasks a minute: {60 * options.limit / seconds:.1f} against "
        f"{60 * options.limit / usual:.2f}: {usual / seconds:.1f}x "
        f"(baseline: {charged} x {per_candidate:.2f} s + {options.limit} x {per_task:.1f} s)\n"
        f"  floor: {60 * options.limit / floor:.0f} a minute; ours take {seconds / floor:.1f}x\n"
        f"  catching: {mean * 1000:.0f} ms a candidate against {suite:.2f} s: {suite / mean:.1f}x "
        f"(forks alone: mean {statistics.mean(forks) * 1000:.0f} ms, "
        f"median {statistics.median(forks) * 1000:.0f} ms); "
        f"{agreed} of {len(sample)} answers agree with the baseline's\n"
        f"  stock Docker: {len(tasks)} tasks score 1 and 0; peak memory {megabytes:.0f} MB",
        flush=True,
    )
    return Figures(usual / seconds, seconds / floor, suite / mean, megabytes)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--limit", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--candidates", type=int, default=12, help="in the baseline's sample")
    parser.add_argument("--tasks", type=int, default=5, help="in the baseline's sample")
    options = parser.parse_args()
    rows = []
    for source in options.sources:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(asyncio.run(measure(source, Path(scratch), options)))
    speed_up = statistics.median(row.speed_up for row in rows)
    catching = statistics.median(row.screening for row in rows)
    megabytes = max(row.megabytes for row in rows)
    print(
        f"Medians: tasks {speed_up:.1f}x (target 15), catching {catching:.1f}x (target 25), "
        f"{statistics.median(row.over_floor for row in rows):.1f}x the floor. "
        f"Peak memory {megabytes:.0f} MB (limit 500)."
    )
    return speed_up >= 15 and catching >= 25 and megabytes < 500


if __name__ == "__main__":
    sys.exit(not main())
