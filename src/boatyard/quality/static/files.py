"""One bounded walk over a task, which gives the files that are safe to read."""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from harbor.models.task.file_filter import TaskFileFilter

from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

MAX_FILE_BYTES = 100 << 20
MAX_TASK_BYTES = 1 << 30
MAX_ENTRIES = 50_000
MAX_DEPTH = 64
MAX_READ_BYTES = 8 << 20
_SHRINK = (
    "Fetch or generate large data while the image is built, or pack loose files in an archive."
)


class TaskFiles:
    """Names are relative to the task, with `/`. Links that stay inside it are followed.

    `whole` is false if something was left out, which `findings` then explains.
    """

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.sizes: dict[str, int] = {}
        self.folders: set[str] = set()
        self.refused: set[str] = set()
        self.findings: list[Finding] = []
        self.overflowed = False
        self._filter: TaskFileFilter | None = None
        self._entries = 0
        self._walk(str(self.root), "", (str(self.root),))
        if (total := sum(self.sizes.values())) > MAX_TASK_BYTES and not self.findings:
            message = f"The task holds {total >> 20:,} MiB; the limit is {MAX_TASK_BYTES >> 20:,}."
            self._report(Reason.TOO_LARGE, ".", message, _SHRINK)

    def __contains__(self, name: object) -> bool:
        return name in self.sizes

    @property
    def whole(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)

    def read(self, name: str) -> bytes:
        """Empty for a file that is missing, or too large to be a script or a setting."""
        if not 0 < self.sizes.get(name, 0) <= MAX_READ_BYTES:
            return b""
        with open(f"{self.root}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def text(self, name: str) -> str:
        return self.read(name).decode("utf-8-sig", errors="replace")

    def below(self, *folders: str) -> Iterator[str]:
        prefixes = tuple(f"{folder}/" if folder else "" for folder in folders)
        return (name for name in self.sizes if name.startswith(prefixes))

    def is_ignored(self, name: str) -> bool:
        """Whether a .harborignore keeps it from being uploaded."""
        try:
            return self._filter is not None and self._filter.is_excluded(self.root / name)
        except (OSError, ValueError, RuntimeError):
            return False  # Harbor's lint reports the rules that it cannot read.

    def _walk(self, folder: str, prefix: str, ancestors: tuple[str, ...]) -> None:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self._unreadable(prefix.rstrip("/") or ".", f"It cannot be listed: {error.strerror}.")
            return
        if any(entry.name == TaskFileFilter.IGNORE_FILENAME for entry in entries):
            self._filter = self._filter or TaskFileFilter(self.root)
        for entry in entries:
            name = prefix + entry.name
            self._entries += 1
            if self.overflowed:
                return
            if self._entries > MAX_ENTRIES or len(ancestors) > MAX_DEPTH:
                self.overflowed = True
                message = f"The task has over {MAX_ENTRIES:,} files and folders."
                if self._entries <= MAX_ENTRIES:
                    message = f"Its folders are nested over {MAX_DEPTH} deep."
                self._report(Reason.TOO_LARGE, name.partition("/")[0], message, _SHRINK)
            elif entry.name != ".git" and not self._is_left_out(name):
                self._visit(entry, name, ancestors)

    def _is_left_out(self, name: str) -> bool:
        builds = name.endswith(("/Dockerfile", "/docker-compose.yaml", "/.harborignore"))
        return not builds and self.is_ignored(name)

    def _visit(self, entry: os.DirEntry[str], name: str, ancestors: tuple[str, ...]) -> None:
        path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
        if entry.is_symlink() and not Path(path).is_relative_to(self.root):
            message = f"It links to {Path(entry.path).readlink()}, outside the task."
            self._report(Reason.LINK_ESCAPES, name, message, "Replace the link with a copy.")
            return
        try:
            status = entry.stat()
        except OSError as error:
            causes = {errno.ENOENT: "It links to nothing.", errno.ELOOP: "Its links form a loop."}
            # A project may hold a link to what its build will make.
            advice = error.errno == errno.ENOENT and name.startswith("environment/")
            self._unreadable(name, causes.get(error.errno or 0, f"{error.strerror}."), advice)
            return
        if stat.S_ISDIR(status.st_mode) and path in ancestors:
            self._unreadable(name, "It links to a folder that holds it, which makes a loop.")
        elif stat.S_ISDIR(status.st_mode):
            self.folders.add(name)
            self._walk(path, f"{name}/", (*ancestors, path))
        elif not stat.S_ISREG(status.st_mode):
            self._unreadable(name, "It is a pipe, socket or device, not a file.")
        elif not os.access(path, os.R_OK):
            self._unreadable(name, "Its permissions do not let it be read.")
        else:
            self.sizes[name] = status.st_size
            if status.st_size > MAX_FILE_BYTES:
                size = f"{status.st_size / 2**20:,.1f} MiB"
                message = f"It holds {size}; the limit for a file is {MAX_FILE_BYTES >> 20}."
                self._report(Reason.TOO_LARGE, name, message, _SHRINK)

    def _unreadable(self, name: str, message: str, advice: bool = False) -> None:
        fix = "Remove it, or put a plain file or folder that can be read in its place."
        self._report(Reason.UNREADABLE_FILE, name, message, fix, advice)

    def _report(
        self, code: Reason, name: str, message: str, fix: str, advice: bool = False
    ) -> None:
        self.refused.add(name)
        self.findings.append(
            Finding(
                code=code,
                place=name,
                message=message,
                fix=fix,
                severity="warning" if advice else "error",
            )
        )
