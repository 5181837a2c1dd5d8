"""Copies a task as the hub will give it back, so that its label can be made to fit that."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from harbor.models.task.file_filter import TaskFileFilter
from harbor.models.task.task import Task
from harbor.publisher.packager import Packager

from boatyard.hub.copies import carry_label, copy_task, link_or_copy
from boatyard.hub.trees import FOLDER, LINK, Tree
from boatyard.task.atomic import replace_text
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Label, read_label

_RULES = ".gitignore"
_RUN = ("environment", "tests", "solution", "steps")


@dataclass(frozen=True)
class Packed:
    """`dropped` are files that no trial sees. `altered` may matter to one."""

    folder: Path
    label: Label
    is_changed: bool
    dropped: tuple[str, ...]
    altered: tuple[str, ...]

    def seal(self, *, was_run_again: bool) -> str:
        """Writes the label, and returns Harbor's hash of the content."""
        notes = []
        if self.is_changed:
            notes.append(f"the label was carried from {self.label.digest} to its package")
        if was_run_again:
            notes.append("oracle and nop were run again on the package, which lacks some files")
        if notes:
            carry_label(self.label, self.folder, notes)
        (self.folder / _RULES).touch()  # All that is here is to go, and this itself never does.
        return f"sha256:{Packager.compute_content_hash(self.folder)[0]}"


def pack(tree: Tree, name: str, scratch: Path) -> Packed:
    label, whole, folder = read_label(tree.root), scratch / ".whole", scratch / name.split("/")[1]
    copy_task(tree.root, whole)
    if label.digest and not (whole / _RULES).exists():
        # With no such file Harbor leaves out *.pyc and the like, with which the task was checked.
        (whole / _RULES).unlink(missing_ok=True)
        (whole / _RULES).touch()
    kept = {path.relative_to(whole.resolve()).as_posix() for path in Packager.collect_files(whole)}
    for path in kept:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy((whole / path).resolve(), folder / path)
    shutil.rmtree(whole)
    _rename(folder, name)
    Task(folder)  # Raises what Harbor would on upload, so that a dry run tells too.
    lost = [entry for entry in tree.entries if entry.path not in kept or entry.mode == LINK]
    altered = [entry.path for entry in lost if _is_seen(tree.root, entry.path, entry.mode)]
    dropped = [e.path for e in lost if e.is_file and e.path not in altered and e.path != _RULES]
    is_changed = task_digest(folder) != (label.digest or task_digest(tree.root))
    return Packed(folder, label, is_changed, tuple(dropped), tuple(altered))


def _rename(folder: Path, name: str) -> None:
    """Harbor cannot read a byte-order mark, so that goes too."""
    path = folder / "task.toml"
    if not path.is_file():
        raise BoatyardError("Its .gitignore leaves out task.toml.", "Mend that file.")
    text = path.read_bytes().decode("utf-8-sig")
    document = tomlkit.parse(text)
    table = document.setdefault("task", tomlkit.table())
    if table.get("name") != name:
        table["name"] = name
        text = tomlkit.dumps(document)
    replace_text(path, text)


def _is_seen(task: Path, path: str, mode: int) -> bool:
    """Harbor gives a trial nothing else, and heeds .harborignore everywhere but in a build."""
    top, *below = path.split("/")
    if top not in _RUN or (mode == FOLDER and not below):
        return False
    is_built = any((task / each / "Dockerfile").exists() for each in Path(path).parents[:-1])
    return is_built or not TaskFileFilter(task).is_excluded(task.resolve() / path)
