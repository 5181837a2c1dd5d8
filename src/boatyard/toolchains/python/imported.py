"""Libraries that a project's tests use, and that its lists of test requirements leave out.

An import's name is never taken for a package's on trust: a stranger may own that name on the index.
"""

import ast
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from boatyard.toolchains.python import layout
from boatyard.toolchains.python.needs import Needs, declared_requirements

_MAX_BYTES = 2 << 20
_IMPORT = re.compile(r"^(?:import|from) (\w+)", re.MULTILINE | re.ASCII)
_WELL_KNOWN = frozenset(
    "aiohttp anyio brotli certifi chardet click cloudpickle cryptography dirty-equals "  # noqa: SIM905
    "faker flaky flask freezegun httpx hypothesis inline-snapshot jinja2 jsonschema lxml mock "
    "numpy parameterized pexpect pretend psutil pydantic pyfakefs pytest-asyncio pytest-mock pytz "
    "requests requests-mock responses respx rich setuptools six syrupy testfixtures testtools "
    "time-machine tornado trio trustme typing-extensions uvicorn zstandard".split()
)
_KNOWN_AS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "jwt": "pyjwt",
    "openssl": "pyopenssl",
    "pil": "pillow",
    "yaml": "pyyaml",
}
_PLUGINS = {
    re.compile(r"pytest\.mark\.asyncio\b"): "pytest-asyncio",
    re.compile(r"pytest\.mark\.anyio\b"): "anyio",
    re.compile(r"\bmocker\.(patch|spy|Mock|MagicMock)\b"): "pytest-mock",
}
# The first are gigabytes for what is seldom more than one file. A plug-in changes every test.
_UNSAFE = re.compile(r"(torch|tensorflow|jax|cupy).*|keras|pyspark|ray|transformers|vllm|pytest-.*")


def with_imported(needs: Needs, root: Path, paths: Sequence[str]) -> Needs:
    """Adds each that is well known, or that the project lists for some other purpose."""
    declared: dict[str, str] = {}
    for line in declared_requirements(root, paths):
        if not _UNSAFE.fullmatch(name := _name(line)):
            # Another list's exact pin may well clash with the tests' own.
            declared.setdefault(name, re.sub(r"^([^;=]*)==[\w.]+(?![\w.*])", r"\1", line))
    modules = (path.removesuffix(".py").removesuffix("/__init__") for path in paths)
    own = {canonicalize_name(module.rpartition("/")[2]) for module in modules}
    have = {needs.name, *map(_name, (*needs.required, *needs.wanted))}
    have.update(_KNOWN_AS.get(name, name) for name in (*own, *sys.stdlib_module_names))
    lacking = _WELL_KNOWN.union(_KNOWN_AS.values(), declared) - have
    used: set[str] = set()
    for path in paths:
        if path.endswith(".py") and layout.role(path) == "test" and not (root / path).is_symlink():
            used |= _used(root / path, lacking - used)
    return replace(needs, wanted=(*needs.wanted, *(declared.get(n, n) for n in sorted(used))))


def _used(file: Path, lacking: frozenset[str]) -> set[str]:
    if file.stat().st_size > _MAX_BYTES:
        return set()
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    used = {plugin for use, plugin in _PLUGINS.items() if use.search(text)}
    # Few files get as far as the parser, which tells an import from a line of a string.
    if not lacking.isdisjoint(map(_package, _IMPORT.findall(text))):
        used.update(map(_package, _imports(text)))
    return used & lacking


def _imports(text: str) -> Iterator[str]:
    """Only those at the margin: an indented import is one that the file can do without."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module


def _package(module: str) -> str:
    name = canonicalize_name(module.partition(".")[0])
    return _KNOWN_AS.get(name, name)


def _name(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement)[0])
