"""Times `quality show` and `report` on a large folder, and the report in Chromium.

    python benchmarks/report_scale.py TASKS [--tasks 10000] [--work DIR]

The folder is made of hard-linked copies of the tasks in TASKS, whose labels therefore hold.
With --work it is kept, and used again. Exits 1 if the page is slower than LIMITS.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from boatyard.dataset.walk import find_tasks

LIMITS = {"first rows": 2000, "a key in the search": 100, "a scroll": 50, "opening a task": 200}
PROBES = Path(__file__).with_suffix(".js").read_text()


def multiply(source: Path, folder: Path, count: int) -> None:
    for number, task in zip(range(count), itertools.cycle(find_tasks(source))):
        # The number comes first: copies side by side would compress better than real tasks do.
        if not (copy := folder / f"{number:05}-{task.name}").exists():
            shutil.copytree(task, copy, symlinks=True, copy_function=link_or_copy)


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def time_command(name: str, *arguments: str | Path) -> None:
    started = time.monotonic()
    command = [Path(sys.executable).with_name("boatyard"), *name.split(), *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    seconds = time.monotonic() - started
    print(f"{name}: {seconds:.1f} s, {usage.ru_maxrss / 1000:.0f} MB in the largest process")


def time_page(page: Page, report: Path) -> dict[str, list[float]]:
    page.add_init_script(PROBES)
    page.goto(report.as_uri())
    return page.evaluate("measure()")


def main(source: Path, count: int, work: Path) -> bool:
    folder, report = work / "tasks", work / "report.html"
    multiply(source, folder, count)
    time_command("quality show", folder)
    time_command("report", folder, "--out", report)
    print(f"page: {report.stat().st_size / 1e6:.1f} MB for {count:,} tasks")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1440, "height": 900})
        times = time_page(page, report)
    for name, each in times.items():
        spread = f" (median of {len(each)}; slowest {max(each):.0f})" if each[1:] else ""
        print(f"{name}: {statistics.median(each):.0f} ms{spread}")
    return all(statistics.median(times[name]) <= limit for name, limit in LIMITS.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="TASKS")
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--work", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(given.source, given.tasks, (given.work or Path(scratch)).absolute()))
