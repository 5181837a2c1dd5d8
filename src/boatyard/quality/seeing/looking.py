"""Reads a running sandbox, with programs that any image has, and changes nothing in it."""

import base64
import io
import shlex
import tarfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harbor.environments.base import BaseEnvironment

from boatyard.quality.seeing.changes import Entry
from boatyard.task.errors import SandboxError

MAX_FILES = 200
_SCRIPT = Path(__file__).with_name("look.sh").read_text()
# One argument of a Linux command, here the whole script, holds 128 KB.
_MAX_ARGUMENT_BYTES = 100_000


async def look(
    sandbox: BaseEnvironment,
    what: str,
    arguments: Iterable[str] = (),
    *,
    user: str | int | None = "root",
    **variables: str,
) -> defaultdict[str, list[str]]:
    """Calls a function of look.sh, and returns its `KIND: TEXT` lines by kind."""
    command = f"{_SCRIPT}\n{what}"
    for argument in arguments:
        if len(command) + len(argument) < _MAX_ARGUMENT_BYTES:
            command += f" {shlex.quote(argument)}"
    done = await sandbox.exec(
        f"{command}; echo finished: yes", env=variables, timeout_sec=300, user=user
    )
    said = defaultdict(list)
    for line in (done.stdout or "").split("\n"):
        kind, _, text = line.partition(": ")
        said[kind].append(text)
    if not said["finished"]:
        problem = f"{done.stdout or ''}{done.stderr or ''}"[-200:]
        raise SandboxError(f"The sandbox could not be searched: {problem}")
    return said


async def read_files(
    sandbox: BaseEnvironment, paths: Iterable[str], user: str | int | None = "root"
) -> dict[str, Entry]:
    """Leaves out what is missing, and stops at 8 MB in all. A file of over 1 MB is not whole."""
    wanted = list(paths)[:MAX_FILES]
    if not wanted:
        return {}
    said = await look(sandbox, "pack", wanted, user=user)
    packed, found = base64.b64decode("".join(said["tar"])), {}
    for mode, version, path in (line.split(" ", 2) for line in said["large"]):
        found[path] = Entry(b"\0" + version.encode(), int(mode, 8), is_whole=False)
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
            for member in archive:
                if member.issym():
                    target = member.linkname.encode(errors="surrogateescape")
                    found[f"/{member.name}"] = Entry(target, 0o777, is_link=True)
                elif not member.issparse() and (file := archive.extractfile(member)):
                    found[f"/{member.name}"] = Entry(
                        file.read(), member.mode, mtime=int(member.mtime)
                    )
    except (tarfile.TarError, KeyError):
        pass  # The archive was cut at its limit, or is empty.
    return found
