"""Starts a test run in a new, confined interpreter, and takes back its report."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from . import confine

_MAX_OUTPUT = 200_000
_MAX_REPORT = 256 << 20


@dataclass(frozen=True)
class Run:
    report: bytes
    output: bytes
    timed_out: bool


def environment(home: str, variables: Mapping[str, str]) -> dict[str, str]:
    """What every test run sees, so that screening and grading agree."""
    return {
        **os.environ,
        "HOME": home,
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        **variables,
    }


def run(
    module: str,
    request: object,
    *,
    variables: Mapping[str, str],
    seconds: float,
    package: Path = Path(__file__).parent,
) -> Run:
    """Runs `module` from a copy of `package`, with the request on its standard input.

    Its one argument is a descriptor to write the report to. Nothing that it starts outlives it.
    """
    confine.adopt_orphans()
    folder = Path(tempfile.mkdtemp())
    name = f"_{os.urandom(6).hex()}"
    shutil.copytree(package, folder / name)
    (folder / "home").mkdir()
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o777 if path.name == "home" else 0o755)

    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as report,
    ):
        stdin.write(json.dumps(request).encode())
        stdin.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-m", f"{name}.{module}", str(report.fileno())],
            cwd=folder,
            env=environment(str(folder / "home"), variables),
            stdin=stdin,
            stdout=output,
            stderr=output,
            pass_fds=[report.fileno()],
            preexec_fn=confine.confine,
        )
        timed_out = _wait(process, seconds)
        confine.kill_descendants()
        return Run(_tail(report, _MAX_REPORT), _tail(output, _MAX_OUTPUT), timed_out)


def _wait(process: subprocess.Popen[bytes], seconds: float) -> bool:
    """Popen's own time-out polls, and so adds up to 50 ms to every run."""
    expired = []

    def expire(*_: object) -> None:
        expired.append(True)
        process.kill()

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    process.wait()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return bool(expired)


def _tail(file: IO[bytes], size: int) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read()
