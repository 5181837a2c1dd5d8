"""Stops tasks that hold a secret from being published."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, NamedTuple

from boatyard.author.secrets import Secrets
from boatyard.hub.trees import Tree
from boatyard.hub.unpacking import TooMuchError, plain_files
from boatyard.sources.secrets import Secret, find_secrets
from boatyard.sources.secrets.files import is_fixture
from boatyard.sources.secrets.tokens import PRIVATE_KEY, find_tokens, is_binary
from boatyard.task.errors import BoatyardError
from boatyard.task.text import printable

_CHUNK, _OVERLAP = 8 << 20, 16 << 10
_SHOWN = 10
_DIFF = re.compile(rb"^(?=diff --git a/)", re.MULTILINE)
_DIFF_PATH = re.compile(rb"diff --git a/.*? b/(.*)")


class _Leak(NamedTuple):
    """`members` leads from a task's file into its archives. `what` never has the secret."""

    members: tuple[str, ...]
    line: int
    what: str


def refuse_secrets(trees: Iterable[Tree], allowed: Sequence[str]) -> None:
    """Raises a BoatyardError that says where, if any of these tasks holds a key or a password.

    `allowed` has patterns for the files to pass over, by their path in a task. A file in an
    archive is named as in `environment/project.tar.gz/certs/key.pem`. Each distinct file is
    scanned once.
    """
    scanner, seen, found = _Scanner(), set(), []
    for tree in trees:
        for entry in tree.files:
            if (key := (entry.path, entry.content)) in seen or _matches(entry.path, allowed):
                continue
            seen.add(key)
            for leak in scanner.leaks(entry.path, tree.root / entry.path):
                place = "/".join((entry.path, *leak.members))
                if not _matches(place, allowed):
                    found.append(f"{tree.root}/{place}:{leak.line} {leak.what}")
    if found:
        more = [f"and {len(found) - _SHOWN:,} more"] if len(found) > _SHOWN else []
        lines = map(printable, found[:_SHOWN])
        raise BoatyardError(
            "\n  ".join(["Nothing was published, as there may be secrets:", *lines, *more]),
            "Take each out, and revoke it. If a file's are not real, pass its path in the task, "
            "or a pattern, with --allow-secret.",
        )


def _matches(place: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(place, pattern) for pattern in patterns)


class _Scanner:
    def __init__(self) -> None:
        self._own = Secrets()
        # A project's archives from many commits hold mostly the same files.
        self._clean: set[bytes] = set()

    def leaks(self, name: str, path: Path) -> Iterator[_Leak]:
        """The first in each file."""
        try:
            for members, file in plain_files(path):
                if secret := self._first((name, *members)[-1], file):
                    yield _Leak(members, secret.line, f"holds {secret.kind}")
        except TooMuchError as error:
            yield _Leak((), 1, f"cannot be checked, as {error}")

    def _first(self, name: str, file: IO[bytes]) -> Secret | None:
        lines, before = 0, b""
        while chunk := file.read(_CHUNK):
            data = before + chunk
            key = hashlib.sha256(name.encode(errors="replace") + b"\0" + data).digest()
            if key not in self._clean and (secret := next(self._find(name, data), None)):
                return Secret(secret.kind, lines + secret.line)
            self._clean.add(key)
            lines, before = lines + data.count(b"\n", 0, -_OVERLAP), data[-_OVERLAP:]
        return None

    def _find(self, name: str, data: bytes) -> Iterator[Secret]:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16", errors="replace").encode()
        data = data.removeprefix(codecs.BOM_UTF8)
        if is_binary(data):
            kinds = (found.kind for found in find_tokens(data))
            yield from (Secret(k, 1) for k in kinds if k != PRIVATE_KEY or not is_fixture(name))
        lines = 0
        # Whether a key is only a test's depends on the file that a patch puts it in.
        for part in _DIFF.split(data) if name.endswith((".patch", ".diff")) else [data]:
            named = _DIFF_PATH.match(part)
            path = named[1].decode(errors="replace").strip() if named else name
            yield from (Secret(s.kind, lines + s.line) for s in find_secrets(path, part))
            lines += part.count(b"\n")
        if self._own.are_in(data):
            line = next((n for n, x in enumerate(data.split(b"\n"), 1) if self._own.are_in(x)), 1)
            yield Secret("a key from your environment", line)
