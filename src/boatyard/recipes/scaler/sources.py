"""Where families come from: ours, a user's files, or reasoning-gym."""

import asyncio
import contextlib
import functools
import json
import os
import sys
from importlib import metadata
from pathlib import Path

from boatyard.recipes.contract import Context
from boatyard.recipes.parts.one_file import ask_sandbox
from boatyard.recipes.scaler.batch import DRAW_SECONDS, Batch, Family
from boatyard.task.errors import SourceError
from boatyard.task.shared_files import file_digest

BUILT_IN = "built-in"
GYM = "reasoning-gym"
_HERE = Path(__file__).parent
_LIMITED = f"ulimit -t {DRAW_SECONDS}; exec env PYTHONHASHSEED=0"
_WAIT = 10 * DRAW_SECONDS
_ENDED = "it ran out of time or memory."
_SOURCES = f"Name a family's .py file, a folder of them, or `{GYM}`; or leave SOURCE out."


async def find_families(context: Context, wanted: tuple[str, ...]) -> list[Family]:
    found = await _of_gym() if context.source == GYM else _of_files(context)
    names = [family.name for family in found]
    if unknown := [name for name in wanted if name not in names]:
        cause = f"There is no family named {unknown[0]!r} in {context.source}."
        raise SourceError(cause, f"Use any of: {', '.join(names)}.")
    return [family for family in found if family.name in (wanted or names)]


def _of_files(context: Context) -> list[Family]:
    """A family is code, so it runs only in a sandbox."""
    root = _HERE / "families" if context.source == BUILT_IN else Path(context.source).expanduser()
    paths = sorted(root.glob("[!_.]*.py")) if os.path.isdir(root) else [root]  # noqa: PTH112
    paths = [path for path in paths if path.suffix == ".py" and os.path.isfile(path)]  # noqa: PTH113
    if not paths:
        raise SourceError(f"{context.source} holds no family.", _SOURCES)

    async def draw(path: Path, seed: str, level: int, count: int) -> bytes:
        files = {"draw.py": _HERE / "draw_family.py", "family.py": path}
        command = f"({_LIMITED} timeout -s KILL {_WAIT} python3 -B draw.py) || true"
        request = {"seed": seed, "level": level, "count": count}
        return await ask_sandbox(context, command, files, request, 2 * _WAIT)

    try:
        return [Family(p.stem, file_digest(p), functools.partial(draw, p)) for p in paths]
    except OSError as error:
        raise SourceError(f"{error.filename} cannot be read: {error.strerror}.") from None


async def _of_gym() -> list[Family]:
    """It is a library that the user has installed, so it runs on this machine."""
    try:
        version = metadata.version(GYM)
    except metadata.PackageNotFoundError:
        step = f"Install the extra boatyard[{GYM}]; see docs/install.md."
        raise SourceError(f"{GYM} is not installed.", step) from None

    async def draw(name: str, seed: str, level: int, count: int) -> bytes:
        request = {"name": name, "seed": seed, "level": level, "count": count}
        try:
            return await _ask_gym(json.dumps(request))
        except SourceError as error:
            return Batch(problem=error.cause).model_dump_json().encode()

    names = json.loads(await _ask_gym())
    return [Family(name, version, functools.partial(draw, name)) for name in names]


async def _ask_gym(*arguments: str) -> bytes:
    process = await asyncio.create_subprocess_exec(
        *("sh", "-c", f'{_LIMITED} "$@"', "sh"),
        *(sys.executable, "-P", str(_HERE / "draw_gym.py"), *arguments),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        reply, said = await asyncio.wait_for(process.communicate(), _WAIT)
    except TimeoutError:
        raise SourceError(f"{GYM} took over {_WAIT} seconds.") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        last = said.decode(errors="replace").strip().rpartition("\n")[2]
        raise SourceError(f"{GYM} failed: {last[:300] if process.returncode > 0 else _ENDED}")
    return reply
