"""Times `boatyard dataset` stats, filter, split and dedupe on folders of growing size.

    python benchmarks/dataset_scale.py [--sizes 5000,50000] [--work DIR] [--only stats,dedupe]

One real swe_smith task is generated from tests/sample. Every other has its files and label, with
an archive for each project of 100 tasks, and a report, patches and tests of its own, cut from
Python's standard library. One task in 20 repeats another. With --work the folders are kept, and
used again; 50,000 tasks take 4 GB, and each command's output as much until it is deleted.
Exits 1 if a result is wrong, or over LIMITS. Each command finds the files in the page cache.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import boatyard
from boatyard.dataset.manifest import EMPTY, MANIFEST, RunEntry, TaskEntry
from boatyard.dataset.pass_rates import Tally, write_tallies
from boatyard.dataset.walk import find_tasks
from boatyard.sources.archive import write_archive
from boatyard.task.patch import FileChange, make_patch

LIMITS = {"CPU growth over the growth in tasks": 1.3, "MB": 2000}
COMMANDS = {
    "stats": ["stats"],
    "stats --quick": ["stats", "--quick"],
    "filter": ["filter", "--status", "verified", "--licence", "MIT", "--max-pass-rate", "0.9"],
    "split": ["split", "--by", "repository"],
    "dedupe": ["dedupe"],
}
IN_A_PROJECT, A_COPY_EVERY = 100, 20
LICENCES = ("MIT", "MIT", "Apache-2.0", "MIT OR Apache-2.0", "GPL-3.0")
OPENINGS = ("I think I have found a bug in {}.", "Something in {} does not behave as it should.")
BUGS = ((" == ", " != "), (" is None", " is not None"), (" + ", " - "), (" and ", " or "))
BUGS += (("True", "False"), (" < ", " <= "), ("if not ", "if "), ("return ", "return not "))
MODULES = [
    (path.name, path.read_text(errors="replace").splitlines(keepends=True))
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    if 20_000 < path.stat().st_size < 60_000
]


class Builder:
    def __init__(self, model: Path, folder: Path) -> None:
        self.folder, self.pool = folder, folder / ".boatyard/shared"
        self.label, self.config = boatyard.read_label(model), (model / "task.toml").read_text()
        shutil.copytree(model, self.pool)
        paths = sorted(self.pool.rglob("*"))
        self.folders = [path.relative_to(self.pool) for path in paths if path.is_dir()]
        self.files = [str(path.relative_to(self.pool)) for path in paths if path.is_file()]
        self.listed: list[TaskEntry] = []

    def project(self, number: int, count: int) -> None:
        rng, name = random.Random(number), f"project{number}"
        modules = dict(rng.sample(MODULES, 6))
        shared = self._shared(name, modules)
        sites = {
            # A module may repeat a passage, in which the same bug would make the same task.
            "".join(lines[at - 3 : at + 4]) + right: (file, at, right, wrong)
            for file, lines in modules.items()
            for at in range(20, len(lines) - 20)
            for right, wrong in BUGS
            if right in lines[at]
        }
        for place, (file, at, right, wrong) in enumerate(rng.sample([*sites.values()], count)):
            if place % A_COPY_EVERY < A_COPY_EVERY - 1:
                own = bug(rng, name, file, modules[file], at, right, wrong)
            elif rng.random() < 0.7:  # Else the task before is repeated as it is.
                own = {**own, "instruction.md": reworded(rng, own["instruction.md"])}
                if rng.random() < 0.5:
                    own["tests/hidden.patch"] += b"\n"
            self._task(f"{name}-{rng.randbytes(5).hex()}", number, own, shared)

    def _shared(self, name: str, modules: dict[str, list[str]]) -> dict[str, Path]:
        root = self.pool / name
        root.mkdir()
        about = {"PKG-INFO": [f"Name: {name}\nHome-page: https://github.com/o/{name}\n"]}
        for file, lines in {**about, **modules}.items():
            (root / file).write_text("".join(lines))
        write_archive(root, [*about, *modules], root / "project.tar.gz")
        (root / "suite.json").write_text(json.dumps([f"{name}::test_{n:024}" for n in range(330)]))
        shared = {"environment/project.tar.gz": "project.tar.gz", "tests/suite.json": "suite.json"}
        for file in shared.values():
            (root / file).chmod(0o444)
        return {place: root / file for place, file in shared.items()}

    def _task(
        self, name: str, project: int, own: dict[str, bytes], shared: dict[str, Path]
    ) -> None:
        task, licence = self.folder / name, LICENCES[project % len(LICENCES)]
        for folder in (".", *self.folders):
            (task / folder).mkdir()
        for file in self.files:
            if file in own or file in ("task.toml", "environment/Dockerfile"):
                (task / file).write_bytes(own.get(file) or (self.pool / file).read_bytes())
            else:
                link_or_copy(shared.get(file) or self.pool / file, task / file)
        origin = {"source": f"pypi:project{project}", "revision": "1.0", "licence": licence}
        text = with_values(self.config, name=f"boatyard/{name}", **origin)
        (task / "task.toml").write_text(text)
        label = self.label.model_copy(update={"digest": boatyard.task_digest(task)})
        sealed = with_values(text, digest=label.digest, seal=label.as_table()["seal"])
        (task / "task.toml").write_text(sealed)
        facts = {"status": label.status, "digest": label.digest, "tags": (), **origin}
        self.listed.append(TaskEntry(name=name, run=origin["source"], **facts))

    def finish(self) -> None:
        rng, made = random.Random(0), {"recipe": "swe_smith", "seed": 0, "complete": True}
        rewards = [tuple(float(rng.random() < 0.4) for _ in range(4)) for _ in self.listed]
        who = {"run": "run", "agent": "agent", "model": "model"}
        write_tallies(
            self.folder,
            (
                Tally(task=task.name, digest=task.digest, passes=int(sum(got)), rewards=got, **who)
                for task, got in zip(self.listed, rewards, strict=True)
            ),
        )
        ids = dict.fromkeys(task.run for task in self.listed)
        runs = tuple(RunEntry(id=run, source=run, dropped={}, **made) for run in ids)
        manifest = EMPTY.model_copy(update={"runs": runs, "tasks": tuple(self.listed)})
        (self.folder / MANIFEST).write_text(manifest.model_dump_json(indent=1))


def bug(rng, project, file, lines, at, right, wrong) -> dict[str, bytes]:
    def passage(count: int) -> str:
        start = rng.randrange(len(lines) - count)
        return "".join(lines[start : start + count])

    path, good = f"{project}/{file}", "".join(lines[at - 3 : at + 4])
    bad = "".join(
        [*lines[at - 3 : at], lines[at].replace(right, wrong, 1), *lines[at + 1 : at + 4]]
    )
    fix = make_patch([FileChange(path, bad.encode(), good.encode())])
    fix = fix.replace(b"@@ -1,7 +1,7 @@", b"@@ -%d,7 +%d,7 @@" % (at - 2, at - 2))
    tests = passage(rng.randrange(10, 160)).encode()
    report = (
        f"{rng.choice(OPENINGS).format(project)}\n\nRun this:\n\n```python\n{passage(6)}```\n\n"
        f"It prints:\n\n```\n{rng.randrange(99)}\n```\n\nIt should print:\n\n```\n"
        f"{rng.randrange(99)}\n```\n\nThe code is in `/workspace`. Fix the underlying fault, not "
        "only the case above, and keep everything else working.\n"
    )
    spec = {"seconds": 62, "pass_to_pass": rng.sample(range(330), 110)}
    return {
        "instruction.md": report.encode(),
        "solution/fix.patch": fix,
        "environment/task.patch": fix + tests,
        "tests/hidden.patch": tests,
        "tests/spec.json": json.dumps(spec).encode(),
    }


def reworded(rng: random.Random, report: bytes) -> bytes:
    return report.replace(b"Run this", rng.choice((b"Try this", b"To see it, run"))) + b"Thanks!\n"


def with_values(config: str, **values: str) -> str:
    for key, value in values.items():
        config = re.sub(rf"(?m)^{key} = .*$", f'{key} = "{value}"', config, count=1)
    return config


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy(source, target)


def build(work: Path, size: int) -> Path:
    folder, model = work / f"tasks-{size}", work / "model"
    if not (folder / MANIFEST).exists():
        if not (model / MANIFEST).exists():
            boatyard.generate(Path(__file__).parents[1] / "tests/sample", model, limit=1)
        shutil.rmtree(folder, ignore_errors=True)
        builder = Builder(find_tasks(model)[0], folder)
        for number, start in enumerate(range(0, size, IN_A_PROJECT)):
            builder.project(number, min(IN_A_PROJECT, size - start))
        builder.finish()
    return folder


def megabytes(pid: int) -> float:
    """Of a process and its children now. Pages that forks share are counted once.

    `ru_maxrss` will not do: it starts at this script's own size, and misses the workers' sum.
    """
    try:
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return (int(own[1]) / 1000 if own else 0) + sum(megabytes(int(each)) for each in children)


def measure(name: str, folder: Path, out: Path) -> tuple[dict[str, float], dict]:
    verb, *options = COMMANDS[name]
    command = [Path(sys.executable).with_name("boatyard"), "dataset", verb, folder, *options]
    command += ["--json"] if verb == "stats" else ["--json", "--out", out]
    subprocess.run(["rm", "-rf", out], check=True)
    with tempfile.TemporaryFile() as answer:
        started, peak = time.monotonic(), 0.0
        process = subprocess.Popen(command, stdout=answer, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.2)
        seconds, usage = time.monotonic() - started, ended[2]
        answer.seek(0)
        printed = json.load(answer)
    assert ended[1] == 0, printed
    subprocess.run(["rm", "-rf", out], check=True)
    return {"s": seconds, "CPU s": usage.ru_utime + usage.ru_stime, "MB": peak}, printed


def is_right(name: str, size: int, printed: dict) -> bool:
    if name.startswith("stats"):
        return printed["statuses"] == {"verified": size}
    if name == "dedupe":
        return printed["retained_tasks"] == size - size // A_COPY_EVERY
    if name == "split":
        sides = {tuple(re.split("[/-]", task["name"])[:2]) for task in printed["tasks"]}
        return printed["retained_tasks"] == size and len(sides) == -(-size // IN_A_PROJECT)
    return 0 < printed["retained_tasks"] < size


def main(sizes: list[int], names: list[str], work: Path) -> bool:
    folders, passed = {size: build(work, size) for size in sizes}, True
    for folder in folders.values():
        first = measure("stats", folder, work / "out")[0]
        print(f"first reading of {folder.name}, to fill the cache: {first['s']:.1f} s")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    for name in names:
        rows = []
        for size, folder in folders.items():
            figures, printed = measure(name, folder, work / "out")
            right = is_right(name, size, printed)
            shown = ", ".join(f"{value:.1f} {unit}" for unit, value in figures.items())
            kept = f", {printed['retained_tasks']:,} kept" if "retained_tasks" in printed else ""
            print(f"{name}, {size:,} tasks: {shown}{kept}{'' if right else ': WRONG'}", flush=True)
            passed &= right and figures["MB"] < LIMITS["MB"]
            rows.append(figures)
        growth = {unit: rows[-1][unit] / rows[0][unit] for unit in rows[0]}
        shown = ", ".join(f"{value:.1f} times the {unit}" for unit, value in growth.items())
        print(f"{name}, {sizes[-1] / sizes[0]:g} times the tasks: {shown}")
        allowed = LIMITS["CPU growth over the growth in tasks"] * sizes[-1] / sizes[0]
        passed &= growth["CPU s"] <= allowed
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="5000,50000")
    parser.add_argument("--only", default=",".join(COMMANDS))
    parser.add_argument("--work", type=Path)
    given = parser.parse_args()
    counts = sorted(map(int, given.sizes.split(",")))
    with tempfile.TemporaryDirectory() as scratch:
        place = (given.work or Path(scratch)).absolute()
        sys.exit(not main(counts, given.only.split(","), place))
