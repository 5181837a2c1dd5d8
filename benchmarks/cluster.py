"""Runs the main job on a Ray cluster of a head and two nodes, against the same job run locally.

    sudo python benchmarks/cluster.py pypi:boltons,300 pypi:toolz,100 pypi:pydash,100

Each node has one CPU and a cache of its own, and cannot see the driver's files. The first cluster
run begins with empty caches: a node is killed halfway, and the driver at three quarters. Then both
ways are timed with warm images. Exits 1 if any tasks differ, or Ray costs 15% more.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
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
    parser.add_argument("sources", nargs="+", metavar="SOURCE,LIMIT")
    parser.add_argument("--harmed", type=int, default=20, help="tasks a source, in the first run")
    options = parser.parse_args()
    pairs = (each.rpartition(",") for each in options.sources)
    config = {"sources": [{"source": source, "limit": limit} for source, _, limit in pairs]}
    with tempfile.TemporaryDirectory() as folder, open_rig(Path(folder)) as rig:
        (rig.hidden / "all.json").write_text(json.dumps(config))

        def start(out, *flags, **variables):
            job = ("generate", "--config", "all.json", "--out", out, "--json")
            return rig.driver(*job, *flags, **variables)

        def listed(out, most=None):
            """Each source's first tasks, in order."""
            runs = defaultdict(list)
            for task in read_manifest(rig.hidden / out).tasks:
                runs[task.source].append((task.name, task.digest))
            return [task for source in sorted(runs) for task in runs[source][:most]]

        def timed(out, *flags, **variables):
            began, driver, own = time.monotonic(), start(out, *flags, **variables), 0
            while driver.poll() is None:
                own = cpu_seconds(driver.pid)
                time.sleep(0.2)
            seconds, count = time.monotonic() - began, len(digests(rig.hidden / out))
            assert json.loads(finished(driver).stdout)["retained_tasks"] == count
            print(f"{out}: {count} tasks in {seconds:.0f} s; its own CPU {own:.0f} s", flush=True)
            return seconds

        own_cache = {"BOATYARD_CACHE": rig.env["BOATYARD_CACHE"]}
        finished(start("warm-up", "--limit", 1, **own_cache))
        local = timed("local", "--workers", 2, **own_cache)

        rig.start_head()
        caches = [rig.folder / "one", rig.folder / "two"]
        nodes = [rig.add_node(cache) for cache in caches]
        flags, total = (
            ("--limit", options.harmed, "--ray", ADDRESS),
            options.harmed * len(config["sources"]),
        )
        driver = start("harmed", *flags)
        until(lambda: len(listed("harmed")) >= total / 2, driver)
        nodes[0].kill()
        rig.add_node(caches[0])
        until(lambda: len(listed("harmed")) >= 3 * total / 4, driver)
        driver.kill()
        assert "A worker was lost" in finished(driver).stderr
        finished(start("harmed", *flags, "--resume"))
        is_whole = listed("harmed") == listed("local", options.harmed)
        is_whole &= dict(listed("harmed")) == digests(rig.hidden / "harmed")
        print(f"A node, then the driver killed: the same {total} tasks? {is_whole}", flush=True)

        cost = timed("cluster", "--ray", ADDRESS) / local - 1
        here, there = set(listed("local")), set(listed("cluster"))
        print(f"{len(here & there)} tasks are the same. Ray costs {cost:.1%} (limit 15%).")
        for where, tasks in (("local", here - there), ("cluster", there - here)):
            print(*(f"Only in {where}: {name}\n" for name, _ in sorted(tasks)), sep="", end="")
    return is_whole and here == there and cost < 0.15


if __name__ == "__main__":
    sys.exit(not main())
