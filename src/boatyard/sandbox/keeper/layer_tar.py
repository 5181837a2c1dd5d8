"""Applies one layer of an OCI image from inside a container, where no name can lead outside."""

import contextlib
import os
import tarfile
from typing import IO

from . import archive, trees

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_MOUNTED = ("/dev/", "/proc/", "/sys/")
_CAPABILITY = "security.capability"


def apply(packed: IO[bytes]) -> None:
    try:
        with tarfile.open(fileobj=packed, mode="r:") as tar:
            members = [(_path(member.name), member) for member in tar]
            members = [pair for pair in members if not f"{pair[0]}/".startswith(_MOUNTED)]
            # A whiteout hides only what lies below this layer, wherever it comes in the archive.
            members = [(path, member) for path, member in members if not _white_out(path)]
            for path, member in members:
                _create(tar, path, member)
    except tarfile.TarError as error:
        raise ValueError(f"a layer is not a tar archive: {error}") from error
    for path, member in reversed(members):
        if member.isdir():
            os.utime(path, (member.mtime, member.mtime))


def _path(name: str) -> str:
    return os.path.normpath(f"/{name.lstrip('/')}")


def _white_out(path: str) -> bool:
    folder, name = os.path.split(path)
    if name == _OPAQUE:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for child in os.listdir(folder):
                _delete(os.path.join(folder, child))
    elif name.startswith(_WHITEOUT):
        _delete(os.path.join(folder, name.removeprefix(_WHITEOUT)))
    return name.startswith(_WHITEOUT)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _delete(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        (trees.remove if _is_folder(path) else os.unlink)(path)


def _create(tar: tarfile.TarFile, path: str, member: tarfile.TarInfo) -> None:
    if not (member.isdir() and _is_folder(path)):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _delete(path)
    if member.isdir():
        os.makedirs(path, exist_ok=True)
    elif member.issym():
        os.symlink(member.linkname, path)
    elif member.islnk():
        os.link(_path(member.linkname), path, follow_symlinks=False)
        return
    elif member.isfifo():
        os.mkfifo(path)
    elif content := tar.extractfile(member):
        with open(path, "xb") as file:
            archive.copy(content, file, member.size)
    else:
        return  # A device, which no sandbox could open.
    with contextlib.suppress(OSError):  # An owner beyond the ids that we have stays root.
        os.lchown(path, member.uid, member.gid)
    if not member.issym():
        os.chmod(path, member.mode)
    if granted := member.pax_headers.get(f"SCHILY.xattr.{_CAPABILITY}"):
        with contextlib.suppress(OSError):
            os.setxattr(path, _CAPABILITY, os.fsencode(granted), follow_symlinks=False)
    os.utime(path, (member.mtime, member.mtime), follow_symlinks=False)
