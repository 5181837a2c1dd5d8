"""Small tasks of each kind that curation tells apart."""

import hashlib
import json
import random

from boatyard.dataset import pass_rates
from boatyard.task.config import task_digest
from boatyard.task.patch import FileChange, make_patch
from dataset.labelled import write_task

CODE = "".join(
    f"def {name}(items, limit):\n    total = start_of_{name}()\n    for item in items:\n"
    f"        if item < limit:\n            total += item\n    return total\n\n\n"
    for name in ("first", "second", "third")
)
REPORT = (
    "I think I have found a bug in shop.\n\nRun this:\n\n```python\n{}\n```\n\nThe code is in "
    "`/workspace`. Fix the underlying fault, not only the case above, and keep all else working.\n"
)


def metadata(source="pypi:shop", details=None, **facts) -> str:
    facts = {"recipe": "swe_smith", "source": source, "revision": "1.0", **facts}
    tables = {"metadata.boatyard": facts, "metadata.boatyard.details": details or {}}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def fix(wrong="item <= limit", nth=0, right="item < limit", path="shop/sums.py", top="") -> str:
    parts = CODE.split(right)
    bad = right.join(parts[: nth + 1]) + wrong + right.join(parts[nth + 1 :])
    return make_patch([FileChange(path, (top + bad).encode(), (top + CODE).encode())]).decode()


def bug(folder, patch=None, report="print(first([1], 1))", config=None, **files):
    own = {"instruction.md": REPORT.format(report), "solution/fix.patch": patch or fix()}
    return write_task(folder, metadata() if config is None else config, {**own, **files})


def prose(seed, words=90) -> str:
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeioustrnl", k=5)) for _ in range(words)) + "\n"


def reworded(text, share=0.1, seed=0) -> str:
    rng = random.Random(seed)
    return " ".join("other" if rng.random() < share else word for word in text.split(" "))


def job(folder, instruction=None, answer=None, config="", files=None):
    """Its solution is a script. By default all that it says follows from its name."""
    answer = answer or folder.name
    own = {
        "instruction.md": instruction or prose(folder.name),
        "environment/Dockerfile": "FROM debian\n",
        "solution/fix.patch": None,
        "solution/solve.sh": f"echo {answer} >/app/answer\n",
        "tests/test.sh": f"grep -x {answer} /app/answer\n",
    }
    return write_task(folder, config, {**own, **(files or {})})


def rate(task, *rewards, run="run", model="small"):
    facts = {"task": task.name, "digest": task_digest(task), "run": run, "model": model}
    tally = pass_rates.Tally(agent="bash", passes=rewards.count(1), rewards=rewards, **facts)
    assert pass_rates.record({task: tally}) == []
    return task


def reasons(result) -> dict:
    return {each.path.name: str(each.reason_code) for each in result.dropped}


def snapshot(folder) -> dict:
    """All that a command could change."""

    def state(path):
        status = path.lstat()
        content = hashlib.sha1(path.read_bytes()).hexdigest() if path.is_file() else ""
        return status.st_mode, status.st_nlink, status.st_mtime_ns, status.st_ctime_ns, content

    return {path: state(path) for path in (folder, *folder.rglob("*"))}
