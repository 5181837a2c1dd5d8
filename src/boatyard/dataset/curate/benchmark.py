"""What a dataset must stay clear of: a benchmark's tasks or rows, and lists of repositories."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from boatyard.dataset.curate.aliases import aliases_of
from boatyard.dataset.curate.entries import read_entries
from boatyard.dataset.curate.origin import Origin, pull_key
from boatyard.dataset.curate.repositories import Repo, parse_instance, parse_repo
from boatyard.dataset.curate.result import OnProgress
from boatyard.dataset.curate.sketch import MAX_TEXT, Sketch, sketch_task, sketch_text
from boatyard.dataset.walk import root_of
from boatyard.sources.git import without_credentials
from boatyard.sources.seeds.formats import READERS, TEXTS, Broken, Shape, field_name
from boatyard.task.errors import BoatyardError

MAX_MIB = 512
_SHAPE: Shape = {
    "problem_statement": ("instruction", "prompt", "problem", "question", "body"),
    "patch": ("fix_patch", "gold_patch"),
    "instance_id": ("task_id", "id"),
    "repo": ("repo_name", "repository"),
}
# A row needs no one field, so any of them marks a header or a row.
_ANY_FIELD: Shape = {"repo": tuple(name for main in _SHAPE for name in (main, *_SHAPE[main]))}
_SPELLINGS = "Write owner/name, a git URL, pypi:NAME, or a bare name."
_FORMS = "Name a folder of Harbor tasks, a .jsonl file of rows, or a .txt list of repositories."


@dataclass(frozen=True, slots=True)
class Item:
    """One task of a benchmark's. `repos` are all the names of its repository."""

    name: str
    sketch: Sketch
    origin: Origin
    repos: tuple[Repo, ...]


@dataclass
class Benchmark:
    """A part that cannot be read is an error: passing over it would let its tasks through."""

    items: list[Item] = field(default_factory=list)
    repos: list[Repo] = field(default_factory=list)

    def add_repo(self, spelling: str, place: str = "--repo") -> None:
        if not (repo := parse_repo(spelling)):
            shown = without_credentials(spelling)[:100]
            raise BoatyardError(f"{place}: {shown!r} is not a repository.", _SPELLINGS)
        self.repos.append(repo)

    def add(self, given: str | os.PathLike[str], progress: OnProgress) -> None:
        path, before = root_of(given), len(self.items) + len(self.repos)
        if path.is_dir():
            self._add_tasks(path, progress)
        elif (suffix := path.suffix.lower()) in READERS and suffix not in TEXTS:
            for line, row in READERS[suffix](_read(path), _ANY_FIELD):
                self._add_row(f"{path}:{line}", row)
        else:
            for number, spelling in _listed(_read(path)):
                self.add_repo(spelling, f"{path}:{number}")
        if len(self.items) + len(self.repos) == before:
            raise BoatyardError(f"{path} lists no task and no repository.", _FORMS)

    def _add_tasks(self, path: Path, progress: OnProgress) -> None:
        reading = read_entries(path, sketch_task, progress)
        for broken in reading.unreadable:
            raise BoatyardError(
                f"The benchmark's task {broken.path} cannot be read. {broken.note}",
                "Mend it, or move it out of the benchmark.",
            )
        each = zip(reading.entries, reading.looks, aliases_of(reading.entries), strict=True)
        self.items += [Item(str(e.path), sketch, e.origin, repos) for e, sketch, repos in each]

    def _add_row(self, place: str, row: object) -> None:
        if isinstance(row, Broken):
            raise BoatyardError(f"{place}: {row}", "Mend the row, or delete it.")
        if isinstance(row, str):
            return self.add_repo(row, place)
        cells = row.items() if isinstance(row, dict) else ()
        given = {field_name(key): cell.strip() for key, cell in cells if isinstance(cell, str)}

        def text(main: str) -> str:
            return next(filter(None, map(given.get, (main, *_SHAPE[main]))), "")[:MAX_TEXT]

        name, statement, patch = text("instance_id"), text("problem_statement"), text("patch")
        spelling = "/".join(filter(None, (given.get("org"), text("repo"))))
        instance = parse_instance(name)
        if not (statement or patch or instance):
            if not spelling:
                raise BoatyardError(
                    f"{place}: The row has no problem_statement, patch, instance_id or repo.",
                    "Give its fields the names that SWE-bench does.",
                )
            return self.add_repo(spelling, place)
        repos = tuple({*filter(None, (parse_repo(spelling), instance and instance[0]))})
        pulls = tuple(pull_key(repo, instance[1]) for repo in repos if instance and instance[1])
        base = given.get("base_commit")
        tree = f"{min(repos).name}@{base}" if repos and base else ""
        origin = Origin(repos=repos, tree=tree, changes=pulls, names=(name,) * bool(instance))
        sketch = sketch_text(statement, [patch])
        return self.items.append(Item(name or place, sketch, origin, tuple(sorted(repos))))


def _read(path: Path) -> str:
    if path.suffix.lower() in (".parquet", ".arrow", ".gz", ".zip"):
        raise BoatyardError(f"{path} is not text.", "Save its rows as .jsonl, and name that.")
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_MIB << 20
            data = b"" if too_large else file.read((MAX_MIB << 20) + 1)
        if too_large or len(data) > MAX_MIB << 20:
            raise BoatyardError(f"{path} is over {MAX_MIB} MiB.", "Split it, and name each part.")
        # Windows PowerShell's `>` writes UTF-16.
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise BoatyardError(f"{path}: {error.strerror}.", _FORMS) from None
    except UnicodeError:
        raise BoatyardError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    return text.replace("\r\n", "\n")


def _listed(text: str) -> Iterator[tuple[int, str]]:
    """One or more to a line, with any comments, bullets and quotes."""
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"^\s*[-*]\s", "", re.split(r"(?:^|\s)#", line)[0])
        for cell in line.split(","):
            if spelling := cell.strip().strip("\"'`"):
                yield number, spelling
