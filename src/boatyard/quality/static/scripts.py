"""The scripts that a trial really runs. Any other may be a fixture that is meant to be broken."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from boatyard.quality.static.files import TaskFiles
from boatyard.quality.static.layout import Layout
from boatyard.quality.static.shell.nodes import UNKNOWN, Command, commands, outline
from boatyard.quality.static.shell.parse import parse
from boatyard.quality.static.shell.programs import PYTHON, SHELL, script_of, unwrapped

type Language = Literal["shell", "python", "batch", "other"]

_FIXTURE = re.compile(
    r"(?i)fixture|broken|invalid|malformed|\bbad|syntax_?err|(^|/)(data|samples?|cases)/"
)
_IMPORT = re.compile(r"(?m)^(?:from|import) +(\w+)")


@dataclass(frozen=True)
class Script:
    """It is `direct` if the kernel starts it by its first line. `offset` is the number of lines
    before it, for a here-document."""

    name: str
    data: bytes
    language: Language
    direct: bool = False
    offset: int = 0


def cleaned(data: bytes) -> bytes:
    """As it would be once saved properly, so that one fault does not show as several."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    return data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")


def started(name: str, data: bytes) -> Script:
    """A file that is run as a program. The shell itself runs one that names no interpreter."""
    first = cleaned(data[:200]).partition(b"\n")[0]
    language: Language = "other"
    if name.endswith(".bat"):
        language = "batch"
    elif not first.startswith(b"#!"):
        language = "shell" if name.endswith(".sh") else "other"
    elif re.search(rb"[/ ](ba|da)?sh\b", first):
        language = "shell"
    elif b"python3" in first:
        language = "python"
    return Script(name, data, language, direct=True)


def scripts_run(task: Layout) -> Iterator[Script]:
    for step in task.steps:
        if not step.prebuilt_verifier:
            yield from reached(task.files, step.test, "/tests", step.test_folders)
        yield from reached(task.files, step.solve, "/solution", [posixpath.dirname(step.solve)])
        if step.setup and step.setup in task.files:
            yield Script(step.setup, task.files.read(step.setup), "shell")


def reached(files: TaskFiles, entry: str, mount: str, folders: Sequence[str]) -> list[Script]:
    """`entry` and what it runs in turn, from `folders`, which the sandbox has at `mount`."""
    if entry not in files:
        return []
    mounted = {
        name.removeprefix(f"{folder}/"): name
        for folder in reversed(folders)
        for name in files.below(folder)
    }
    scripts, seen = [started(entry, files.read(entry))], {(entry, 0)}
    for script in scripts:
        for other in _run_by(script, files, mount, mounted):
            if (other.name, other.offset) not in seen:
                seen.add((other.name, other.offset))
                scripts.append(other)
    return scripts


def _run_by(
    script: Script, files: TaskFiles, mount: str, mounted: dict[str, str]
) -> Iterator[Script]:
    if script.language == "python" and not script.offset:
        for module in _IMPORT.findall(script.data.decode(errors="replace")):
            name = f"{posixpath.dirname(script.name)}/{module}.py"
            if name in files and not _FIXTURE.search(module):
                yield Script(name, files.read(name), "python")
    parsed = (
        parse(script.name, cleaned(script.data), numbered=True)
        if script.language == "shell"
        else None
    )
    here = False
    for command in commands(parsed.body if parsed else None):
        argv = [outline(word) for word in command.words]
        argv = argv[1:] if argv[:1] == ["exec"] else argv
        if not argv or argv[0] in ("cp", "mkdir", "echo", "["):
            continue
        if argv[0] == "cd":
            here = argv[-1].rstrip("/") == mount or b'cd "$(dirname' in script.data
        argv = unwrapped(argv)
        yield from _here_document(script, command, argv)
        for path, language in _operands(argv, mount, mounted):
            inside = re.sub(rf"^({mount}|{UNKNOWN})/", "", path)
            name = mounted.get(posixpath.normpath(inside), "")
            if name and (here or inside != path) and not _FIXTURE.search(inside):
                data = files.read(name)
                yield Script(name, data, language) if language else started(name, data)


def _operands(
    argv: list[str], mount: str, mounted: dict[str, str]
) -> Iterator[tuple[str, Language | None]]:
    program = posixpath.basename(argv[0])
    if program == "pytest" and not any(
        word.startswith(("--ignore", "--deselect")) for word in argv
    ):
        paths = [word.partition("::")[0] for word in argv[1:]]
        if any(path.rstrip("/") == mount for path in paths):
            paths += [f"{mount}/{name}" for name in mounted if re.fullmatch(r"test_\w+\.py", name)]
        for path in paths:
            if path.endswith(".py"):
                yield path, "python"
                yield posixpath.join(posixpath.dirname(path), "conftest.py"), "python"
    elif operand := script_of(argv):
        if operand == argv[0]:
            yield operand, None
        elif SHELL.fullmatch(program) or program in ("source", "."):
            yield operand, "shell"
        elif _is_python_3(program):
            yield operand, "python"


def _here_document(script: Script, command: Command, argv: list[str]) -> Iterator[Script]:
    reads_program = _is_python_3(posixpath.basename(argv[0])) and argv[1:2] in ([], ["-"])
    if reads_program and command.stdin_line and UNKNOWN not in (text := outline(command.stdin)):
        yield Script(script.name, text.encode(), "python", offset=command.stdin_line - 1)


def _is_python_3(program: str) -> bool:
    return bool(PYTHON.fullmatch(program)) and not program.startswith("python2")
