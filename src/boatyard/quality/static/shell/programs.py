"""What kind of program a command line starts."""

import functools
import posixpath
import re
from collections.abc import Sequence
from enum import Enum, auto


class Role(Enum):
    SURE = auto()
    """Does not fail."""
    CHORE = auto()
    """Fails only by mishap."""
    TOOL = auto()
    """May fail, and does only what its arguments say."""
    BUILD = auto()
    TESTS = auto()
    OTHER = auto()


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


SHELL = _names(r"(ba|da)?sh")
PYTHON = _names(r"python[\d.]*")
INTERPRETER = _names(r"(ba|da)?sh | python[\d.]* | node | ruby | perl | php | Rscript")
_WRAPPER = _names(
    r"(timeout|env|sudo|time|nice|nohup|stdbuf|xvfb-run|uvx|npx|bunx"
    r"|(uv|poetry|pipenv|pdm|conda|coverage)\ run | (bundle|pnpm|npm)\ exec)\ "
)
_TAKES_VALUE = {"--with", "-w", "--from", "--python", "-p", "--with-requirements", "--project"}
_TAKES_VALUE |= {"--index", "--extra", "--group", "--directory", "--signal", "-s", "-u", "-n"}
_ROLES = {
    Role.SURE: _names(r"echo|printf|true|:|tee|sleep|date|pwd|sync|umask|ulimit"),
    Role.CHORE: _names(
        r"""cp|mv|rm|mkdir|rmdir|ln|touch|chmod|chown|cat|ls|head|tail|install|rsync|tar|unzip|patch
        |apt|apt-get|apk|yum|dnf|kill|pkill|deactivate|dirname|basename|mktemp|nvm
        |(pip3?|npm|pnpm|yarn|conda|gem|bundle)\ (install|ci|add|activate)
        |uv\ (pip|venv|sync|init|add) | git\ (config|checkout|apply|reset|clean|stash|restore)"""
    ),
    Role.TOOL: _names(
        r"""[ef]?grep|diff|cmp|jq|awk|sed|wc|sort|uniq|cut|tr|bc|expr|seq|stat|comm|which|type
        |command|curl|wget|git|wait|(md5|sha1|sha256)sum|readlink|realpath|base64"""
    ),
    Role.TESTS: _names(
        r"""pytest|py\.test|unittest|nose2|nosetests|tox|jest|mocha|vitest|ava|tap|jasmine|karma
        |bats|rspec|phpunit|ctest|prove|node\ --test|playwright\ test|cargo\ nextest|make\ check
        |(npm|pnpm|yarn|bun)\ (run\ )?(test[\w:-]*|jest|mocha|vitest|ava)
        |(go|cargo|deno|dotnet|mix|swift|make|rake|mvnw?|gradlew?|sbt)\ test"""
    ),
    Role.BUILD: _names(
        r"""make|cmake|ninja|tsc|gcc|g\+\+|cc|clang|javac|rustc
        |(npm|pnpm|yarn|bun)\ (run\ )?(build[\w:-]*|compile|tsc) | (go|cargo|dotnet)\ build"""
    ),
}


def unwrapped(argv: Sequence[str]) -> list[str]:
    """Without `timeout 60`, `uv run` or `python -m` in front."""
    words = list(argv)
    while words:
        name = words[0].rpartition("/")[2]
        if PYTHON.fullmatch(name) and "-m" in words[1:-1]:
            at = words.index("-m")
            if all(word.startswith("-") for word in words[1:at]):
                words = words[at + 1 :]
                continue
        if not _WRAPPER.match(f"{name} {' '.join(words[1:2])} "):
            break
        rest = words[2:] if words[1:2] in (["run"], ["exec"]) else words[1:]
        while rest and (rest[0].startswith("-") or re.match(r"\d|\w+=", rest[0])):
            rest = rest[2:] if rest[0] in _TAKES_VALUE else rest[1:]
        if not rest:
            break
        words = rest
    return words


def role_of(argv: Sequence[str]) -> Role:
    if {"--version", "--help", "--collect-only"}.intersection(argv[1:]):
        return Role.TOOL
    return _role(argv[0]) or _role(*argv[:2]) or _role(*argv[:3]) or Role.OTHER


def script_of(argv: Sequence[str]) -> str | None:
    """The file that the command runs, itself or through an interpreter."""
    if not INTERPRETER.fullmatch(posixpath.basename(argv[0])) and argv[0] not in ("source", "."):
        return argv[0] if "/" in argv[0] else None
    for word in argv[1:]:
        if not word.startswith("-"):
            return word
        if not re.fullmatch(r"-[BEISsuxe]+", word):
            break
    return None


@functools.lru_cache(maxsize=1024)
def _role(program: str, *words: str) -> Role | None:
    start = " ".join([program.rpartition("/")[2], *words])
    return next((role for role, names in _ROLES.items() if names.fullmatch(start)), None)
