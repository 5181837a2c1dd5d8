"""A task as plain files in a folder, which is all that the Hub's commits can hold."""

import bisect
from collections import Counter
from pathlib import Path

from boatyard.hub import limits
from boatyard.hub.index import Record
from boatyard.hub.outgoing.local import Outgoing
from boatyard.hub.trees import FOLDER, PLAIN, Entry, Tree, is_pointer, parents_of
from boatyard.task.links import destination

# The Hub's client refuses both.
_REFUSED = {".git", ".cache"}


class UnfitError(Exception):
    """Its text says why only an archive can hold the task."""


def folder_files(tree: Tree) -> dict[str, Entry]:
    """Each path, with the file to put there.

    A link becomes a copy of what it leads to, so the task still runs for Harbor and Repo2RLEnv.
    """
    files = {entry.path: entry for entry in tree.files}
    if links := tree.links:
        files |= _through_links(files, links)
    for path, entry in files.items():
        if not path.isprintable() or "\\" in path or _REFUSED.intersection(path.split("/")):
            raise UnfitError(f"the Hub does not take the name {path!r}")
        if path.endswith(".gitattributes") or _is_pointer(tree.root, entry):
            raise UnfitError(f"git would act on {path!r}")
    if not all(text.isprintable() for e in tree.entries if not e.is_file for text in e[:3:2]):
        raise UnfitError("a link or a folder has an unprintable name")
    if len(files) > limits.ENTRIES_A_FOLDER:
        crowds = Counter(path.rpartition("/")[0] for path in (*files, *parents_of(files)))
        if max(crowds.values()) > limits.ENTRIES_A_FOLDER:
            raise UnfitError(f"a folder has over {limits.ENTRIES_A_FOLDER:,} entries")
    return files


def folder_record(task: Outgoing) -> Record:
    tree = task.tree
    rest = {
        "modes": {entry.path: entry.mode for entry in tree.files if entry.mode != PLAIN},
        "links": tree.links,
        "empty_folders": tuple(entry.path for entry in tree.entries if entry.mode == FOLDER),
    }
    return task.record.model_copy(update=rest)


def _through_links(files: dict[str, Entry], links: dict[str, str]) -> dict[str, Entry]:
    copies, ahead, left = {}, list(links), limits.FILES_A_REPO
    names = sorted((*files, *links))
    while ahead:
        path = ahead.pop()
        target = destination(path, links)
        if (left := left - 1) < 0 or target is None:
            raise UnfitError("its links lead to folders that hold them, or to too many files")
        if target in files:
            copies[path] = files[target]
        else:
            prefix = f"{target}/" if target else ""
            # "0" follows the slash, so this is the range of the names that start with it.
            end = bisect.bisect_left(names, f"{target}0") if target else len(names)
            inside = names[bisect.bisect_left(names, prefix) : end]
            ahead += (f"{path}/{name.removeprefix(prefix)}" for name in inside)
    return copies


def _is_pointer(root: Path, entry: Entry) -> bool:
    return 120 <= entry.size <= 160 and is_pointer(root / entry.path)
