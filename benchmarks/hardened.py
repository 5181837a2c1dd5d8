"""Runs the `hardened` profile on generated tasks, and measures what each costs.

    python benchmarks/hardened.py TASKS

The cost is the whole machine's busy time, so run it on an idle one. It writes no label. Exits 1 if
a task is not verified, or if the mean cost is 30 seconds or more.
"""

import sys
from collections import Counter
from pathlib import Path

import boatyard
from boatyard.dataset.walk import find_tasks


def busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / 100


def main(path: str) -> bool:
    tasks, cost = [], 0.0
    for folder in sorted({task.parent for task in find_tasks(path)}):
        began = busy_seconds()
        found = boatyard.check_quality(folder, force=True, label=False).tasks
        spent = busy_seconds() - began
        print(f"{folder.name}: {len(found)} tasks, {spent / len(found):.1f} s each", flush=True)
        for task in found:
            for finding in task.findings:
                print(f"  {task.path.name}: {finding.code}: {finding.message}", flush=True)
        tasks, cost = [*tasks, *found], cost + spent
    checks = [check for task in tasks for check in task.evidence.checks]
    named = Counter((c.kind, "" if c.kind == "ablation" else c.name, c.result) for c in checks)
    for (kind, name, result), count in sorted(named.items()):
        print(f"{count:>6}  {kind:<9}{name:<22}{result}")
    verified = sum(task.status == "verified" for task in tasks)
    print(f"{verified} of {len(tasks)} verified, at {cost / len(tasks):.1f} s of one core each")
    return verified == len(tasks) and cost / len(tasks) < 30


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]))
