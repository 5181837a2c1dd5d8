"""What `--image-registry` costs for one project: the image once, then each task.

    python benchmarks/prebuilt.py TASKS REGISTRY [COUNT]

TASKS are one project's, and are linked into COUNT folders. REGISTRY must lack their image.
"""

import resource
import sys
import time
from pathlib import Path

from boatyard.dataset.walk import find_tasks
from boatyard.hub.copies import copy_task
from boatyard.hub.images import prebuilt
from boatyard.sandbox.scratch import scratch_folder


def main(folder: str, registry: str, count: str = "5000") -> None:
    originals = find_tasks(folder)
    with scratch_folder() as scratch:
        tasks = [scratch / "tasks" / str(number) for number in range(int(count))]
        for number, task in enumerate(tasks):
            copy_task(originals[number % len(originals)], task)
        for title, some in (("The image, with one task", tasks[:1]), ("All tasks", tasks)):
            began, used = time.perf_counter(), time.process_time()
            result = prebuilt(some, registry, Path(scratch))
            assert len(result.images) == 1 and not result.failures, result.notes
            wall, own = time.perf_counter() - began, time.process_time() - used
            print(f"{title}: {wall:.1f} s, with {own:.1f} s of this process's CPU")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
