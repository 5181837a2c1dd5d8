"""The files that Harbor needs, and an instruction that it can give to an agent."""

import difflib
import posixpath
from collections.abc import Iterator

from harbor.models.task.task import strip_canary

from boatyard.quality.static.files import TaskFiles
from boatyard.quality.static.layout import Layout
from boatyard.quality.static.text import SAVE_AS_UTF8, as_harbor_reads, not_utf8
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

MAX_INSTRUCTION_BYTES = 1 << 20
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def check_required(task: Layout) -> Iterator[Finding]:
    files = task.files
    yield from _require(files, "task.toml", "Add one, as `harbor task init` writes it.")
    # Without a task.toml to go by, the task may have steps, or name its images.
    certain = task.configuration.model is not None
    for step in task.steps:
        if certain or "steps" not in files.folders:
            yield from _require(files, step.instruction, "Write the agent's instruction there.")
        yield from _instruction(files, step.instruction)
        if certain and not step.verifier_build and not step.prebuilt_verifier:
            yield from _require(
                files, step.test, "Add a script that writes /logs/verifier/reward.txt."
            )
        if step.solve not in files and (
            files.is_ignored(step.solve) or _misnamed(files, step.solve)
        ):
            for finding in _require(files, step.solve, ""):
                yield finding.model_copy(update={"severity": "warning"})
    defined = task.config.environment.docker_image or "environment/docker-compose.yaml" in files
    if certain and not defined:
        fix = "Add a Dockerfile, or set `docker_image` under [environment]."
        yield from _require(files, "environment/Dockerfile", fix)


def _require(files: TaskFiles, name: str, fix: str) -> Iterator[Finding]:
    explained = any(f"{name}/".startswith(f"{refused}/") for refused in files.refused)
    if name in files or explained or "." in files.refused or files.overflowed:
        return
    message = f"There is no {name}."
    if name in files.folders:
        message = "It is a folder, where Harbor needs a file."
    elif (files.root / name).is_file() and files.is_ignored(name):
        message, fix = "A .harborignore leaves it out.", "Take it out of the .harborignore."
    elif other := _misnamed(files, name):
        message = f"There is no {name}, and Harbor does not read {other} in its place."
        fix = f"Rename {other} to {name}."
        if {posixpath.splitext(each)[1] for each in (name, other)} == {".sh", ".bat"}:
            fix = "Set `os` under [environment]: Linux runs .sh scripts, and Windows .bat."
        elif other.endswith((".py", ".yaml", ".yml", ".json", ".docx", ".rtf", ".ps1")):
            fix = f"Write {name} in its place, in the format that the name calls for."
    yield Finding(code=Reason.MISSING_FILE, place=name, message=message, fix=fix)


def _misnamed(files: TaskFiles, name: str) -> str | None:
    """The file that was probably meant to be `name`."""
    stem = posixpath.splitext(name.lower())[0]
    near = {other.lower(): other for other in files.sizes if other.count("/") == name.count("/")}
    same_stem = (other for other in near if other.strip().partition(".")[0] == stem)
    close = difflib.get_close_matches(name.lower(), near, n=1, cutoff=0.85)
    found = next(iter([*close, *same_stem]), None)
    # Another step's file is not a misspelling of this one's.
    if found and name.startswith("steps/") and found.split("/")[:2] != stem.split("/")[:2]:
        return None
    return near[found] if found else None


def _instruction(files: TaskFiles, name: str) -> Iterator[Finding]:
    if name not in files:
        return
    data = files.read(name)
    if files.sizes[name] > MAX_INSTRUCTION_BYTES:
        message, fix = "It is over the limit of 1 MiB.", "Move its data into the environment."
        yield Finding(code=Reason.TOO_LARGE, place=name, message=message, fix=fix)
    elif finding := not_utf8(name, data, Reason.UNREADABLE_FILE):
        yield finding
    elif data.startswith(_LFS_POINTER):
        message = "It is a Git LFS pointer, not the instruction."
        yield Finding(
            code=Reason.EMPTY_INSTRUCTION, place=name, message=message, fix="Run `git lfs pull`."
        )
    else:
        yield from _instruction_text(name, as_harbor_reads(data))


def _instruction_text(name: str, text: str) -> Iterator[Finding]:
    plain = text.removeprefix("\ufeff")
    if not strip_canary(plain).strip():
        message = "It holds nothing but a canary comment." if plain.strip() else "It is empty."
        fix = "Say what the agent is to do."
        yield Finding(code=Reason.EMPTY_INSTRUCTION, place=name, message=message, fix=fix)
    elif plain != text:
        canary = strip_canary(plain).strip() != plain.strip()
        effect = "keeps Harbor from removing the canary line" if canary else "reaches the agent"
        yield Finding(
            code=Reason.BYTE_ORDER_MARK,
            place=f"{name}:1",
            message=f"It starts with a byte-order mark (BOM), which {effect}.",
            fix=SAVE_AS_UTF8,
            severity="error" if canary else "warning",
        )
