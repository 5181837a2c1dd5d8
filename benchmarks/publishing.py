"""Times `boatyard push` and `pull` against the tests' loopback Hub, and counts their requests.

    python benchmarks/publishing.py [--sizes 2000,5000,50000] [--work DIR]

The tasks are those of dataset_scale.py. The Hub refuses what is past the real one's limits.
Exits 1 if a pulled task differs from its original.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dataset_scale import build, megabytes

from boatyard.dataset.walk import find_tasks
from boatyard.hub.trees import TreeReader
from hugging_face import Hub, hugging_face

NAME = "bench/tasks"


def measure(hub: Hub, title: str, *arguments: str | Path) -> None:
    command = [Path(sys.executable).with_name("boatyard"), *arguments, "--json"]
    hub.calls.clear()
    with tempfile.TemporaryFile() as answer:
        started, peak, env = time.monotonic(), 0.0, os.environ | hub.variables
        process = subprocess.Popen(command, stdout=answer, stderr=subprocess.DEVNULL, env=env)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.2)
        answer.seek(0)
        assert ended[1] == 0, json.load(answer)
    usage, calls = ended[2], Counter(hub.calls)
    cpu = usage.ru_utime + usage.ru_stime
    api = calls.total() - calls["resolve"] - calls["object"]
    print(
        f"  {title}: {time.monotonic() - started:.0f} s, {cpu:.0f} CPU s,"
        f" {max(peak, usage.ru_maxrss / 1000):.0f} MB, {calls['commit']} commits,"
        f" {api:,} API calls, {calls['resolve']:,} downloads",
        flush=True,
    )


def main(size: int, work: Path) -> bool:
    folder = build(work, size)
    print(f"{size:,} tasks, load {os.getloadavg()[0]:.1f}", flush=True)
    with tempfile.TemporaryDirectory(dir=work) as own, hugging_face(Path(own)) as hub:
        hub.most_operations, hub.page, out = 1000, 1000, Path(own) / "out"
        measure(hub, "push", "push", folder, NAME)
        measure(hub, "pull", "pull", NAME, out)
        dataset = hub.datasets[NAME]
        sent = sum(map(len, dataset.large.values())) + sum(
            len(o[1]) for o in dataset.objects.values() if o[0] == "blob"
        )
        print(f"  {len(dataset.paths):,} files, {sent / 1e6:.0f} MB stored")
        read = TreeReader().read
        pairs = zip(find_tasks(folder), find_tasks(out), strict=True)
        return all(read(ours).checksum == read(pulled).checksum for ours, pulled in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="2000,5000,50000")
    parser.add_argument("--work", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        results = [main(int(n), given.work or Path(temporary)) for n in given.sizes.split(",")]
    sys.exit(not all(results))
