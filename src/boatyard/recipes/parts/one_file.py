"""Tasks whose work is one file, which the `answer` or `score` grader takes to a fresh verifier."""

import json
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from boatyard.graders.one_file.grading import FORMAT_VERSION
from boatyard.recipes.contract import Context
from boatyard.recipes.parts.terminal.bases import SYSTEM_SCRIPT, dockerfile
from boatyard.task.errors import SandboxError
from boatyard.toolchains.grader import GRADERS

type Grader = Literal["answer", "score"]

_SHARED = ("one_file/grading.py", "patch/results.py")
_BORROWED = {"answer": (), "score": ("patch/confine.py", "patch/process.py")}


def grader_files(grader: Grader) -> dict[str, Path]:
    """By their places below `tests/`."""
    paths = [*(GRADERS / grader).glob("*.py")]
    paths += (GRADERS / name for name in (*_SHARED, *_BORROWED[grader]))
    return {f"grader/{path.relative_to(GRADERS)}": path for path in sorted(paths)}


def task_files(
    grader: Grader, spec: Mapping[str, object], work: str, solved: str, base: str, steps: str = ""
) -> dict[str, bytes | Path]:
    """The solution writes `solved` to the path `work`. `steps` end the Dockerfile."""
    name = Path(work).name
    copy = f'#!/bin/bash\ncp "$(dirname "$0")"/{shlex.quote(name)} {shlex.quote(work)}\n'
    versioned = json.dumps({"format_version": FORMAT_VERSION, **spec}, indent=1)
    return {
        "environment/Dockerfile": dockerfile(base, steps),
        "environment/system.sh": SYSTEM_SCRIPT,
        "solution/solve.sh": copy.encode(),
        f"solution/{name}": solved.encode(),
        "tests/test.sh": GRADERS / grader / "test.sh",
        "tests/spec.json": f"{versioned}\n".encode(),
        **{f"tests/{n}": p for n, p in grader_files(grader).items() if p.name != "observe.py"},
    }


def collect(work: str) -> str:
    return f"set -- {shlex.quote(work)}\n{(GRADERS / 'one_file/collect.sh').read_text()}"


async def ask_sandbox(
    context: Context, command: str, files: Mapping[str, Path], request: object, seconds: int
) -> bytes:
    """Runs `command` in /tests, beside `files` and request.json, and returns its reply.json.

    The sandbox is a fresh one, offline, of the image that `Bases.prepare` has built.
    """
    with tempfile.TemporaryDirectory(dir=context.scratch) as scratch:
        folder = Path(scratch)
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        (folder / "request.json").write_text(json.dumps(request))
        async with context.runtime.open(context.scratch / "base", memory_mb=4096) as sandbox:
            await sandbox.upload_dir(folder, "/tests")
            done = await sandbox.exec(command, cwd="/tests", timeout_sec=seconds)
            if done.return_code:
                said = f"{done.stdout or ''}{done.stderr or ''}".strip()[-300:]
                raise SandboxError(f"`{command}` broke down: {said}", "Run `boatyard doctor`.")
            await sandbox.download_file("/tests/reply.json", folder / "reply.json")
        return (folder / "reply.json").read_bytes()
