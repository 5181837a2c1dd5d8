"""Scripts that their interpreter cannot read: syntax, line ends and byte-order marks."""

import codecs
import functools
import re
import shutil
import subprocess
import threading
import warnings
from collections.abc import Iterable, Iterator

from boatyard.quality.static.layout import Layout
from boatyard.quality.static.notes import Trait
from boatyard.quality.static.scripts import Script, cleaned, scripts_run
from boatyard.quality.static.shell.parse import MAX_SCRIPT_BYTES, syntax_tree
from boatyard.quality.static.text import SAVE_AS_UTF8, WIDE_MARKS, line_at
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

type Problem = tuple[int, str]

_DATA = {"heredoc_body", "heredoc_content", "string", "string_content", "raw_string", "comment"}
_NEWER_PYTHON = re.compile(
    r"""(?x)(?<![\w"'])(?i:t|rt|tr)["']         # Template strings
    | ^\s*except\*?\s[^:(]*,                    # Several exceptions without brackets
    | ^\s*(async\ +)?(def|class|type)\ +\w+\[.*=  # Defaults of type parameters
    | ^\s*lazy\ +(import|from)\b
    | [\[{(]\s*\*.*\bfor\b                      # Unpacking in comprehensions"""
)
_COMPILING = threading.Lock()


def check_scripts(task: Layout) -> Iterator[Finding | Trait]:
    images = task.files.text("environment/Dockerfile") + (
        task.config.environment.docker_image or ""
    )
    python_2 = re.search(r"python:?2", images)
    yield from check_syntax(
        s for s in scripts_run(task) if not (python_2 and s.language == "python")
    )


def check_syntax(scripts: Iterable[Script]) -> Iterator[Finding | Trait]:
    for script in scripts:
        yield from _saved_wrongly(script)
        if script.data.startswith(WIDE_MARKS) or len(script.data) > MAX_SCRIPT_BYTES:
            continue
        problem = None
        if script.language == "python":
            problem = _python_problem(script.data)
        elif script.language == "shell" and _bash():
            problem = _shell_problem(cleaned(script.data))
        elif script.language == "shell":
            yield Trait.SHELL_UNCHECKED
        if problem:
            reader = "Python" if script.language == "python" else "Bash"
            yield Finding(
                code=Reason.SCRIPT_SYNTAX,
                place=f"{script.name}:{problem[0] + script.offset}",
                message=f"{reader} cannot read it: {problem[1].rstrip('.')}.",
                fix="Correct the syntax at this line, or of what was opened before it.",
            )


def _saved_wrongly(script: Script) -> Iterator[Finding]:
    name, data = script.name, script.data
    by_first_line = script.direct and cleaned(data[:5]).startswith(b"#!")
    strict = by_first_line or script.language in ("shell", "batch")
    wide = data.startswith(WIDE_MARKS)
    if wide or (strict and data.startswith(codecs.BOM_UTF8)):
        effect = "is saved as UTF-16 or UTF-32" if wide else "its first line is misread"
        message = f"It starts with a byte-order mark (BOM), and {effect}."
        yield Finding(
            code=Reason.BYTE_ORDER_MARK, place=f"{name}:1", message=message, fix=SAVE_AS_UTF8
        )
    if strict and not wide and script.language != "batch" and (line := _carriage_return(script)):
        yield Finding(
            code=Reason.CRLF_SCRIPT,
            place=f"{name}:{line}",
            message="The line ends in a carriage return (CRLF), which joins its last word.",
            fix="Save it with LF line ends, and add `*.sh text eol=lf` to .gitattributes.",
        )


def _carriage_return(script: Script) -> int | None:
    data = script.data
    if b"\r" not in data:
        return None
    if b"\n" not in data or data.partition(b"\n")[0].endswith(b"\r"):
        return 1
    if script.language != "shell" or len(data) > MAX_SCRIPT_BYTES:
        return None
    # A patch in a here-document may rightly hold some.
    root = syntax_tree(data.replace(b"\r\n", b" \n"))
    for found in () if root.has_error else re.finditer(rb"\r\n", data):
        node = root.descendant_for_byte_range(found.start(), found.start() + 1)
        if node and node.type not in _DATA and node.type != "heredoc_redirect":
            return line_at(data, found.start())
    return None


@functools.cache
def _bash() -> str | None:
    """macOS has version 3, which would refuse scripts that a task's image runs well."""
    path = shutil.which("bash")
    recent = path and not subprocess.run([path, "-c", "((BASH_VERSINFO >= 4))"], env={}).returncode
    return path if recent else None


@functools.lru_cache(maxsize=256)
def _shell_problem(source: bytes) -> Problem | None:
    """Bash is the judge, as tree-sitter's grammar errs both ways. `-n` runs nothing."""
    command = [_bash() or "bash", "--norc", "-O", "extglob", "-n"]
    try:
        done = subprocess.run(command, input=source, env={}, capture_output=True, timeout=20)
    except subprocess.TimeoutExpired:
        return None
    said = done.stderr.decode(errors="replace")
    if unended := re.search(r"here-document at line (\d+) .*wanted `(.*)'", said):
        # Without its end, one that closes the script still works.
        rest = source.split(b"\n", int(unended[1]))[-1]
        if re.search(rb"(?m)^[ \t]*%b[ \t]*\n\s*\S" % re.escape(unended[2].encode()), rest):
            problem = f"the here-document never ends, as `{unended[2]}` is not alone on its line"
            return int(unended[1]), problem
    found = re.search(r"line (\d+): (?!warning)(.*)", said)
    if not found or done.returncode < 0 or re.search(rb"(?m)^\s*alias ", source):
        return None
    # Bash never reads what follows the script's last command, such as a payload.
    leaves = re.search(rb"(?m)^(exit\b|exec +[\w/\"$]{2})[^\n|&]*\n", source)
    if leaves and leaves.end() < len(source) and not _shell_problem(source[: leaves.end()]):
        return None
    return min(int(found[1]), line_at(source, len(source.rstrip()))), found[2]


@functools.lru_cache(maxsize=256)
def _python_problem(source: bytes) -> Problem | None:
    try:
        with _COMPILING:
            warnings.filterwarnings("ignore", module="<task>")
            compile(source, "<task>", "exec", dont_inherit=True)
    except SyntaxError as error:
        lines = source.decode(errors="replace").split("\n")[max((error.lineno or 1) - 1, 0) :]
        if not _NEWER_PYTHON.search(lines[0] if lines else "") and "too many" not in error.msg:
            return error.lineno or 1, error.msg
    except (ValueError, RecursionError, MemoryError):
        pass
    return None
