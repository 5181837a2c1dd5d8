"""Runs the main job on a Ray cluster of a head and two nodes, against the same job run locally.

    sudo python benchmarks/cluster.py pypi:boltons --limit 500

Each node has one CPU and a cache of its own, and cannot see the driver's files. The first cluster
run begins with empty caches: a node is killed a third of the way, and the driver at two thirds.
Then both ways are timed with warm images. Exits 1 if any tasks differ, or Ray costs 15% more.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from boatyard import read_manifest
from projects import digests
from ray_rig import ADDRESS, finished, open_rig, until


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--limit", type=int, default=500)
    parser.add_argument("--killed", type=int, default=60, help="tasks in the run that is harmed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_rig(Path(folder)) as rig:

        def start(out, limit, *flags, **variables):
            job = ("generate", options.source, "--out", out, "--limit", limit, "--json")
            return rig.driver(*job, *flags, **variables)

        def listed(out):
            return [(task.name, task.digest) for task in read_manifest(rig.hidden / out).tasks]

        def timed(out, *flags, **variables):
            began, driver, own = time.monotonic(), start(out, options.limit, *flags, **variables), 0
            while driver.poll() is None:
                own = cpu_seconds(driver.pid)
                time.sleep(0.2)
            seconds, summary = time.monotonic() - began, json.loads(finished(driver).stdout)
            assert summary["retained_tasks"] == len(digests(rig.hidden / out)) == options.limit
            print(f"{out}: {seconds:.0f} s; the driver used {own:.0f} s of CPU", flush=True)
            return seconds

        own_cache = {"BOATYARD_CACHE": rig.env["BOATYARD_CACHE"]}
        finished(start("warm-up", 1, **own_cache))
        local = timed("local", "--workers", 2, **own_cache)

        rig.start_head()
        caches = [rig.folder / "one", rig.folder / "two"]
        nodes = [rig.add_node(cache) for cache in caches]
        driver = start("harmed", options.killed, "--ray", ADDRESS)
        until(lambda: len(listed("harmed")) >= options.killed / 3, driver)
        nodes[0].kill()
        rig.add_node(caches[0])
        until(lambda: len(listed("harmed")) >= 2 * options.killed / 3, driver)
        driver.kill()
        assert "A worker was lost" in finished(driver).stderr
        finished(start("harmed", options.killed, "--ray", ADDRESS, "--resume"))
        is_whole = listed("harmed") == listed("local")[: options.killed]
        is_whole &= dict(listed("harmed")) == digests(rig.hidden / "harmed")
        print(f"With a node and then the driver killed, the same tasks once each: {is_whole}")

        cost = timed("cluster", "--ray", ADDRESS) / local - 1
        same = len(set(listed("cluster")) & set(listed("local")))
        print(f"{same} of {options.limit} tasks are the same. Ray costs {cost:.1%} (limit 15%).")
    return is_whole and same == options.limit and cost < 0.15


if __name__ == "__main__":
    sys.exit(not main())
