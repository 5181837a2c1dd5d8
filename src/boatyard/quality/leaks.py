"""Looks for a task's answer in its instruction, and inside its running sandbox."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harbor.environments.base import BaseEnvironment
from unidiff.patch import PatchSet

from boatyard.task.errors import SandboxError

_SCRIPT = (Path(__file__).parent / "look_around.sh").read_text()
_MIN_TELLING_LINE = 20
_MAX_SUSPECTS = 200


@dataclass(frozen=True)
class Hunk:
    """A place that the solution changes: its lines once mended, and the new ones among them."""

    path: str
    mended: tuple[str, ...]
    added: tuple[str, ...]


def solution_hunks(task: Path) -> list[Hunk]:
    return [
        Hunk(
            path=_unquoted(file.target_file).removeprefix("b/"),
            mended=_stripped([line.value for line in hunk.target_lines()]),
            added=_stripped([line.value for line in hunk if line.is_added]),
        )
        for patch in sorted((task / "solution").glob("*.patch"))
        for file in PatchSet(patch.read_bytes().decode(errors="replace"))
        for hunk in file
    ]


def in_instruction(task: Path) -> list[str]:
    instruction = (task / "instruction.md").read_text(encoding="utf-8")
    found = []
    for hunk in solution_hunks(task):
        if hunk.path in instruction:
            found.append(f"the instruction names {hunk.path}")
        if any(len(line) >= _MIN_TELLING_LINE and line in instruction for line in hunk.added):
            found.append("the instruction holds a line of the solution")
    return found


async def in_sandbox(task: Path, sandbox: BaseEnvironment) -> list[str]:
    hunks = solution_hunks(task)
    variables = {
        "EDITED": "\n".join(dict.fromkeys(hunk.path for hunk in hunks)),
        "NEEDLES": "\n".join(max(hunk.added or hunk.mended, key=len) for hunk in hunks),
    }
    output = (await sandbox.exec(_SCRIPT, env=variables, timeout_sec=300)).stdout or ""
    said: dict[str, list[str]] = {"leak": [], "suspect": [], "root": []}
    for line in output.splitlines():
        kind, _, text = line.partition(": ")
        said.get(kind, []).append(text)
    if not said["root"]:
        raise SandboxError(f"The search for leaks did not finish: {output[-300:]}")

    edited = {str(PurePosixPath(said["root"][0], hunk.path)) for hunk in hunks}
    found = said["leak"]
    for suspect in [file for file in said["suspect"] if file not in edited][:_MAX_SUSPECTS]:
        if suspect.endswith(".pyc"):
            # Another package may have a module of the same name; its source is judged instead.
            if suspect.startswith(f"{said['root'][0]}/"):
                found.append(f"{suspect} is bytecode of an edited file")
            continue
        text = (await sandbox.exec(f"head -c 4000000 {shlex.quote(suspect)}")).stdout or ""
        if any(_holds(text, hunk, suspect) for hunk in hunks):
            found.append(f"{suspect} holds the correct code")
    return found


def _holds(text: str, hunk: Hunk, name: str) -> bool:
    lines = text.splitlines()
    if name.endswith((".patch", ".diff", ".rej")):
        return {line[1:].strip() for line in lines}.issuperset(hunk.mended)
    # An older copy of the file may have the correct lines among others that have changed.
    namesake = name.endswith("/" + re.sub(r".*/(?!__init__)", "", hunk.path))
    telling = namesake and len("".join(hunk.added)) >= _MIN_TELLING_LINE
    return "\n".join(hunk.added if telling else hunk.mended) in "\n".join(_stripped(lines))


def _stripped(lines: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, lines)))


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
