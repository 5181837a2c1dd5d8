"""What a Go project's own files say that it needs."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from boatyard.graders.go import paths as kinds
from boatyard.sources.repository import Repository
from boatyard.toolchains.compiled.compilers import Version, version_of
from boatyard.toolchains.contract import read_file

_NAMES = ("go.mod", "go.sum", "go.work", "go.work.sum")
_DIRECTIVE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*(?:\(([^)]*)\)|(.*))")
_IMPORTS = re.compile(r'(?m)^import\s*(\([^)]*\)|[\w.]*\s*"[^"]*")')
_IMPORT_COMMENT = re.compile(r'(?m)^package \w+ +(?://|/\*) import "([^"]+)"')
_IMPORT_PATH = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)


@dataclass(frozen=True)
class Needs:
    """`modules` are folders. `install` is all that decides which dependencies are downloaded."""

    go: Version
    modules: tuple[str, ...]
    install: tuple[str, ...]


def is_dependency_file(path: str) -> bool:
    if path == "vendor/modules.txt":
        return True
    return posixpath.basename(path) in _NAMES and not kinds.is_passed_over(path)


def find_needs(files: Mapping[str, bytes]) -> Needs:
    used = (posixpath.normpath(use.strip('"`')) for use in _entries(files.get("go.work"), "use"))
    modules = sorted(set(used)) or ["."] * ("go.mod" in files)
    versions, install = [(0, 0)], [files.get("vendor/modules.txt", b"").decode(errors="replace")]
    for name in ("go.work", *(posixpath.normpath(f"{folder}/go.mod") for folder in modules)):
        versions += map(version_of, _entries(files.get(name), "go"))
        for directive in ("require", "replace", "exclude"):
            install += (f"{directive} {entry}" for entry in _entries(files.get(name), directive))
        sums = files.get(name.removesuffix(".mod") + ".sum", b"")
        install += sums.decode(errors="replace").splitlines()
    return Needs(max(versions), tuple(modules), tuple(sorted(set(filter(None, install)))))


def _entries(data: bytes | None, directive: str) -> list[str]:
    text = re.sub(r"//.*", "", (data or b"").decode(errors="replace"))
    blocks = (block or line for name, block, line in _DIRECTIVE.findall(text) if name == directive)
    return [" ".join(line.split()) for text in blocks for line in text.split("\n") if line.strip()]


def import_path(repository: Repository) -> str:
    """Where a project with no go.mod belongs in GOPATH, going by how it imports itself."""
    folders = {posixpath.dirname(file) for file in repository.files if file.endswith(".go")}
    votes: Counter[str] = Counter()
    for file in repository.files:
        if not file.endswith(".go") or kinds.is_passed_over(file):
            continue
        text = read_file(repository, file).decode(errors="replace")
        folder = posixpath.dirname(file)
        for path in _IMPORT_COMMENT.findall(text):
            votes[path.removesuffix(f"/{folder}")] += 100
        tested = re.search(r"(?m)^package (\w+)_test\b", text)
        for path in re.findall(r'"([^"]+)"', "".join(_IMPORTS.findall(text))):
            if "." not in path.partition("/")[0]:
                continue
            name = posixpath.basename(path)
            if tested and not folder and tested[1] in re.split(r"[.-]", name):
                votes[path] += 10
            votes[path] += "" in folders and repository.name in (name.lower(), name.split(".")[0])
            inner = [known for known in folders if known and path.endswith(f"/{known}")]
            if inner:
                root = path.removesuffix(f"/{max(inner, key=len)}")
                # An owner's address is no project, as github.com/pkg of github.com/pkg/errors.
                votes[root] += not re.fullmatch(r"(github|gitlab)\.com/[^/]+|golang\.org/x", root)
    ranked = sorted((-count, path) for path, count in votes.items() if count)
    return next((path for _, path in ranked if _IMPORT_PATH.fullmatch(path)), repository.name)
