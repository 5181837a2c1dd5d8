"""Copies between the host and a sandbox. Each side reads and writes only its own files.

A copy travels in an anonymous file: for each entry a line of JSON, then a file's bytes.
"""

import contextlib
import errno
import json
import os
import stat
from collections.abc import Iterator
from typing import IO, NamedTuple

_LINE_BYTES = 64 * 1024


class Entry(NamedTuple):
    name: str
    mode: int
    modified_ns: int
    size: int = 0
    link: str = ""


def walk(folder: str) -> Iterator[tuple[str, str]]:
    """Each path below a folder with its relative name, parents first. No link is followed."""
    pending = [(folder, "")]
    while pending:
        path, prefix = pending.pop()
        with os.scandir(path) as listing:
            children = sorted(listing, key=lambda child: child.name)
        for child in children:
            yield child.path, prefix + child.name
            if child.is_dir(follow_symlinks=False):
                pending.append((child.path, f"{prefix}{child.name}/"))


def pack(source: str, out: IO[bytes], *, folder: bool, limit: int | None = None) -> None:
    """Writes a folder's content, or one file. Devices, pipes and sockets are left out."""
    if folder:
        for path, name in walk(source):
            with contextlib.suppress(FileNotFoundError):
                _pack_one(path, name, out, limit)
    elif stat.S_ISREG(os.stat(source).st_mode):
        _pack_one(os.path.realpath(source), os.path.basename(source), out, limit)
    else:
        raise OSError(errno.EINVAL, "Not a regular file", source)
    out.flush()


def _pack_one(path: str, name: str, out: IO[bytes], limit: int | None) -> None:
    status = os.lstat(path)
    entry = Entry(name, status.st_mode, status.st_mtime_ns)
    if stat.S_ISDIR(entry.mode):
        _write(entry, out)
    elif stat.S_ISLNK(entry.mode):
        _write(entry._replace(link=os.readlink(path)), out)
    elif stat.S_ISREG(entry.mode):
        if limit is not None and out.tell() + status.st_size > limit:
            raise OSError(errno.EFBIG, f"The copy is larger than {limit >> 20} MB", path)
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            _write(entry._replace(size=status.st_size), out)
            # A log may shrink while it is read; the size already written must stay true.
            out.seek(copy(file, out, status.st_size), os.SEEK_CUR)
            out.truncate()


def _write(entry: Entry, out: IO[bytes]) -> None:
    out.write(json.dumps(entry).encode() + b"\n")


def copy(source: IO[bytes], target: IO[bytes], size: int) -> int:
    """Returns how many bytes were missing."""
    while size > 0 and (chunk := source.read(min(size, 1 << 18))):
        target.write(chunk)
        size -= len(chunk)
    return size


def unpack(packed: IO[bytes], target: str, *, folder: bool, trusted: bool) -> None:
    """Writes into the folder `target`, or else one file to `target`.

    What is not `trusted` loses its setuid bits and the links that could lead out of `target`,
    and is never written through a link.
    """
    packed.seek(0)
    if not folder and (target.endswith("/") or os.path.isdir(target)):
        folder = True
    os.makedirs(target if folder else os.path.dirname(target) or ".", exist_ok=True)
    made: dict[str, Entry | None] = {"": None}
    while line := packed.readline(_LINE_BYTES):
        entry = Entry(*json.loads(line))
        parent, _, name = entry.name.rpartition("/")
        if (
            parent not in made
            or entry.name in made
            or name in ("", ".", "..")
            or entry.name[0] == "/"
        ):
            raise OSError(errno.EINVAL, "A copy holds an unsafe name", entry.name)
        path = os.path.join(target, entry.name) if folder else target
        if not trusted:
            own = 0o700 if stat.S_ISDIR(entry.mode) else 0o600
            entry = entry._replace(mode=entry.mode & ~0o7022 | own)
        if stat.S_ISDIR(entry.mode):
            if not (os.path.isdir(path) and (trusted or not os.path.islink(path))):
                _unlink(path)
                os.mkdir(path)
                made[entry.name] = entry
            made.setdefault(entry.name, None)
        elif not stat.S_ISLNK(entry.mode):
            _unlink(path)
            with open(path, "xb") as file:
                copy(packed, file, entry.size)
            _stamp(path, entry)
        elif trusted or _stays_inside(entry):
            _unlink(path)
            os.symlink(entry.link, path)
    for created in filter(None, reversed(made.values())):
        _stamp(os.path.join(target, created.name), created)


def _stays_inside(entry: Entry) -> bool:
    """`..` may only lead the way: after another link it could climb from anywhere."""
    parts = [part for part in entry.link.split("/") if part not in ("", ".")]
    climbs = parts.count("..")
    relative = not entry.link.startswith("/")
    return relative and ".." not in parts[climbs:] and climbs <= entry.name.count("/")


def _unlink(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _stamp(path: str, entry: Entry) -> None:
    os.chmod(path, stat.S_IMODE(entry.mode))
    os.utime(path, ns=(entry.modified_ns, entry.modified_ns))
