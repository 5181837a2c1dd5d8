"""A program that writes one layer of the store as the tar archive of an image.

It runs with the keeper's ids, as only they can read every file and see its true owner. The same
layer always gives the same bytes. Usage: pack.py REQUEST.json
"""

import contextlib
import hashlib
import io
import json
import os
import re
import stat
import sys
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

_CAPABILITY = "security.capability"
_SOURCES, _LISTS = "etc/apt/sources.list", "var/lib/apt/lists/"
# Libraries and their docs name such addresses as localhost:3128 and the well-known mirrors.
_MAY_MENTION = re.compile(
    r"^usr/(share|lib|bin|include)/|/METADATA$|/pkg/mod/|/registry/src/"
    r"|\.(pyc?|pyi|[cm]?[jt]s|map|go|rs|rb|md|rst|html)$"
)


class _Searched:
    """A file that notes which of the sought texts pass as it is read."""

    def __init__(self, file: IO[bytes], sought: list[bytes]) -> None:
        self._file, self._sought, self._before = file, sought, b""
        self._overlap = max(map(len, sought), default=1)
        self.found: set[bytes] = set()

    def read(self, size: int = -1, /) -> bytes:
        data = self._file.read(size)
        text = self._before + data
        self.found.update(each for each in self._sought if each in text)
        self._before = text[-self._overlap :]
        return data


class _Packer:
    def __init__(self, tar: tarfile.TarFile, request: Mapping[str, Any]) -> None:
        self._tar, self._mirrors = tar, dict[str, str](request["mirrors"])
        self._secrets = [os.fsencode(text) for text in request["secrets"]]
        self._addresses = [os.fsencode(text) for text in request["addresses"]]
        self._linked: dict[int, str] = {}
        self.found: dict[str, str] = {}

    def add(self, path: Path, name: str) -> None:
        status, member = path.lstat(), tarfile.TarInfo(self._renamed(name))
        if path.name.startswith(".wh."):
            raise SystemExit(f"No image can hold /{name}: such a name marks a deleted file.")
        if stat.S_ISCHR(status.st_mode) and not status.st_rdev:  # An overlay's deleted file.
            folder, slash, last = member.name.rpartition("/")
            self._tar.addfile(tarfile.TarInfo(f"{folder}{slash}.wh.{last}"))
            return
        member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
        member.uid, member.gid = status.st_uid, status.st_gid
        if stat.S_ISREG(status.st_mode):
            self._add_file(path, member, status)
        elif stat.S_ISDIR(status.st_mode):
            member.type = tarfile.DIRTYPE
            self._tar.addfile(member)
            if _attribute(path, "user.overlay.opaque") == b"y":
                self._tar.addfile(tarfile.TarInfo(f"{name}/.wh..wh..opq"))
        elif stat.S_ISLNK(status.st_mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)  # noqa: PTH115
            self._tar.addfile(member)
        elif stat.S_ISFIFO(status.st_mode):
            member.type = tarfile.FIFOTYPE
            self._tar.addfile(member)

    def _add_file(self, path: Path, member: tarfile.TarInfo, status: os.stat_result) -> None:
        if status.st_nlink > 1:
            member.linkname = self._linked.get(status.st_ino, "")
            self._linked.setdefault(status.st_ino, member.name)
        if member.linkname:
            member.type = tarfile.LNKTYPE
            self._tar.addfile(member)
            return
        if granted := _attribute(path, _CAPABILITY):
            member.pax_headers = {f"SCHILY.xattr.{_CAPABILITY}": os.fsdecode(granted)}
        sought = self._secrets + ([] if _MAY_MENTION.search(member.name) else self._addresses)
        with path.open("rb") as file:
            content: IO[bytes] = file
            member.size = status.st_size
            if member.name == _SOURCES and self._mirrors:
                words: list[str] = re.split(r"(\s+)", os.fsdecode(file.read()))
                data = os.fsencode("".join(self._mirrors.get(word, word) for word in words))
                content, member.size = io.BytesIO(data), len(data)
            self._tar.addfile(member, searched := _Searched(content, sought))
        for text in searched.found:
            self.found.setdefault(os.fsdecode(text), f"/{member.name}")

    def _renamed(self, name: str) -> str:
        """apt names a package list after the address that it came from."""
        if name.startswith(_LISTS):
            for mirror, public in self._mirrors.items():
                name = name.replace(_list_prefix(mirror), _list_prefix(public), 1)
        return name


def _list_prefix(address: str) -> str:
    bare = address.partition("://")[2].rstrip("/")
    quoted = re.sub(r"[~_=!@#$^&*]", lambda match: f"%{ord(match[0]):02x}", bare)
    return f"{_LISTS}{quoted.replace('/', '_')}_dists_"


def _attribute(path: Path, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return os.getxattr(path, name, follow_symlinks=False)
    return b""


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    pending = [(root, "")]
    while pending:
        path, name = pending.pop()
        if name:
            yield path, name
        if not name or stat.S_ISDIR(path.lstat().st_mode):
            children = sorted(os.listdir(path), reverse=True)  # noqa: PTH208
            pending += [(path / child, f"{name}/{child}".lstrip("/")) for child in children]


def main(request_file: Path) -> None:
    """Replaces the request with the archive's digest, and where each sought text first is."""
    request = json.loads(request_file.read_text())
    archive = Path(request["archive"])
    with archive.open("wb") as file, tarfile.TarFile(None, "w", file, copybufsize=1 << 20) as tar:
        packer = _Packer(tar, request)
        for path, name in _walk(Path(request["root"])):
            packer.add(path, name)
    with archive.open("rb") as written:
        digest = hashlib.file_digest(written, "sha256").hexdigest()
    request_file.write_text(json.dumps({"digest": digest, "found": packer.found}))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except OSError as error:
        raise SystemExit(str(error)) from None
