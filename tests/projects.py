"""Projects to test on, and tasks made from them."""

import asyncio
import contextlib
import fcntl
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harbor.models.trial.config import AgentConfig

from boatyard import Runtime, Settings, task_digest
from boatyard.quality.trial import run_trial
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.built_project import open_project
from boatyard.recipes.parts.patch_task import PatchTasks
from boatyard.task.draft import Provenance
from boatyard.task.patch import FileChange
from boatyard.task.shared_files import SharedFiles

SAMPLE = Path(__file__).parent / "sample"
BOATYARD = str(Path(sys.executable).with_name("boatyard"))
MONEY = "src/tally/money.py"
BROKEN_BY_DISCOUNT = ("discount", "small_discount", "odd_ids", "noise", "subtests")
PROVENANCE = Provenance(
    recipe="test",
    source="s",
    revision="r",
    licence="MIT",
    seed=0,
    language="",
    transfer="patch",
    secret_place=True,
)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.decode()


def commit(folder, files):
    git(write(folder, files), "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD").strip()


def boatyard(*arguments, **options):
    command = [BOATYARD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def once(path, make):
    """Makes `path`, unless another process has."""
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.with_suffix(".made").exists():
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            path.with_suffix(".made").touch()
    return path


def digests(folder):
    return {path.parent.name: task_digest(path.parent) for path in folder.glob("*/task.toml")}


@contextlib.asynccontextmanager
async def opened(source=SAMPLE, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        runtime = await Runtime().resolve()
        context = Context(str(source), 0, Settings(**settings), runtime, Path(scratch), {}, print)
        async with open_project(context) as project:
            yield project, context


def tests_named(survey, *names):
    """As a set of tests."""
    functions = (test.id.partition("[")[0].rpartition("::test_")[2] for test in survey.tests)
    return sum(1 << index for index, name in enumerate(functions) if name in names)


tests_named.__test__ = False


def discount_draft(project, context):
    correct = project.read(MONEY)
    return PatchTasks(project, context).draft(
        bug=[FileChange(MONEY, correct, correct.replace(b"price - saving", b"price + saving"))],
        broken=tests_named(project.survey, *BROKEN_BY_DISCOUNT),
        nearby=0,
        instruction="`discounted(1000, 25)` gives 1250, and should give 750.\n",
        provenance=PROVENANCE,
        rng=random.Random(0),
    )


async def discount_task(folder):
    async with opened() as (project, context):
        discount_draft(project, context).write(folder, SharedFiles(context.scratch / "shared"))


def trial(task, agent="oracle"):
    config = AgentConfig(name=agent)
    return asyncio.run(run_trial(task, config, Runtime("sandbox"), task.parent))[0]


def submit(task, script):
    """Plays this script as the agent. `fix` in it applies the real solution."""
    start = "#!/bin/bash\nset -eu\nfix() { git apply /solution/fix.patch; }\n"
    (task / "solution/solve.sh").unlink()
    write(task, {"solution/solve.sh": f"{start}{script}\n"})
    return trial(task)
