"""Shows that `validate` takes time in proportion to the number of tasks.

    python benchmarks/validate_scale.py [--sizes 1000 3000 10000] [--workers N]

Every task has scripts of its own, so that no cache helps, and one in ten is flawed.
"""

import argparse
import resource
import tempfile
from pathlib import Path

from boatyard.quality.static.validation import validate

FILES = {
    "task.toml": '[task]\nname = "bench/task-@"\n\n[verifier]\ntimeout_sec = 60.0\n',
    "instruction.md": "Make `add` in /app/sums.py right for @.\n",
    "environment/Dockerfile": "FROM python:3.12-slim\nRUN pip install pytest==8.4.1\nCOPY . /app\n",
    "environment/sums.py": "def add(a, b):\n    return a - b + @\n" * 200,
    "solution/solve.sh": "#!/bin/bash\nsed -i 's/- b + @/+ b/' /app/sums.py\n",
    "tests/test_outputs.py": "from sums import add\n\ndef test_add():\n    assert add(@, 0) == @\n",
    "tests/test.sh": """#!/bin/bash
set -o pipefail
cd /app
pytest /tests/test_outputs.py | tee /logs/verifier/@.log
if [ $? -eq 0 ]; then reward=1; else reward=0; fi
echo $reward >/logs/verifier/reward.txt
""",
}


def write_task(folder: Path, number: int) -> None:
    for name, content in FILES.items():
        path = folder / f"task-{number}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        flawed = content.replace("set -o pipefail\n", "")
        path.write_text((content if number % 10 else flawed).replace("@", str(number)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 3000, 10_000])
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("  tasks  flagged  seconds  ms a task  against the first  peak MB")
    with tempfile.TemporaryDirectory() as folder:
        written, first = 0, None
        for size in sorted(options.sizes):
            for number in range(written, size):
                write_task(Path(folder), number)
            written = size
            result = validate(folder, workers=options.workers)
            flagged = sum(bool(task.reason_codes) for task in result.tasks)
            each = result.seconds / size
            first = first or each
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{size:7}{flagged:9}{result.seconds:9.1f}"
                f"{each * 1000:11.2f}{each / first:19.2f}{peak:9.0f}"
            )


if __name__ == "__main__":
    main()
