"""How often each agent and model has solved a task. It is kept beside the task, by its digest."""

import fcntl
import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from boatyard.task.atomic import replace_text
from boatyard.task.config import task_digest
from boatyard.task.errors import BoatyardError

FILE = "_pass_rates.json"
FORMAT_VERSION = 1


class Tally(BaseModel):
    """One run's scored attempts at one task."""

    model_config = ConfigDict(frozen=True)

    task: str
    digest: str
    run: str
    agent: str
    model: str
    passes: int
    rewards: tuple[float, ...]


class _File(BaseModel):
    format_version: int = FORMAT_VERSION
    tallies: list[Tally] = []


@dataclass(frozen=True)
class PassRate:
    """`is_settled` says that there were several attempts, and that all scored alike."""

    agent: str
    model: str
    attempts: int
    passes: int
    pass_rate: float
    mean_reward: float
    is_settled: bool


def read_pass_rates(task: str | os.PathLike[str]) -> list[PassRate]:
    """One for each agent and model, over all runs on the task as it is now."""
    folder = Path(task).expanduser().resolve()
    if not (known := tallies_in(folder.parent)):
        return []
    groups: dict[tuple[str, str], list[Tally]] = defaultdict(list)
    for tally in known.get(task_digest(folder), []):
        groups[tally.agent, tally.model].append(tally)
    return [_summed(*key, tallies) for key, tallies in sorted(groups.items())]


def tallies_in(folder: Path) -> Mapping[str, Sequence[Tally]]:
    """Those of the tasks directly in a folder, by digest."""
    if not (path := folder / FILE).is_file():
        return {}
    status = path.stat()
    return _index(path, status.st_ino, status.st_mtime_ns, status.st_size)


def write_tallies(folder: Path, tallies: Iterable[Tally]) -> None:
    replace_text(folder / FILE, _File(tallies=list(tallies)).model_dump_json() + "\n")


def unsettled(tasks: Iterable[Path], agent: str, model: str) -> list[Path]:
    """Those on which this agent and model have not always scored the same."""

    def is_settled(task: Path) -> bool:
        rates = read_pass_rates(task) if (task / "task.toml").is_file() else []
        return any(r.is_settled and (r.agent, r.model) == (agent, model) for r in rates)

    return [task for task in tasks if not is_settled(task)]


def record(tallies: Mapping[Path, Tally]) -> list[str]:
    """Each replaces what its run recorded before. Returns why any could not be written."""
    folders: dict[Path, list[Tally]] = defaultdict(list)
    for task, tally in tallies.items():
        folders[task.resolve().parent].append(tally)
    problems = []
    for folder, added in folders.items():
        try:
            add_tallies(folder, added)
        except (OSError, BoatyardError) as error:
            problems.append(f"Pass rates were not recorded in {folder}: {error}")
    return problems


def add_tallies(folder: Path, added: Collection[Tally]) -> None:
    path = folder / FILE
    # `generate` locks the folder for as long as it runs, so the lock is a file of its own.
    with path.with_name(f".{path.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # In a flattened or merged folder, two tasks of one run may once have had the same name.
        replaced = {(t.run, t.task, t.digest) for t in added}
        kept = [t for t in _read(path).tallies if (t.run, t.task, t.digest) not in replaced]
        write_tallies(folder, [*kept, *added])


def _summed(agent: str, model: str, tallies: Sequence[Tally]) -> PassRate:
    rewards = [reward for tally in tallies for reward in tally.rewards]
    count, passes = len(rewards), sum(tally.passes for tally in tallies)
    is_settled = count > 1 and len(set(rewards)) == 1
    return PassRate(agent, model, count, passes, passes / count, sum(rewards) / count, is_settled)


@functools.lru_cache(maxsize=4)
def _index(path: Path, *_: int) -> Mapping[str, Sequence[Tally]]:
    index = defaultdict(list)
    for tally in _read(path).tallies:
        if tally.rewards:
            index[tally.digest].append(tally)
    return dict(index)


def _read(path: Path) -> _File:
    try:
        kept = _File.model_validate_json(path.read_text("utf-8-sig")) if path.exists() else _File()
    except (ValidationError, UnicodeError):
        raise BoatyardError(f"{path} is damaged.", "Restore it, or delete it.") from None
    except OSError as error:
        raise BoatyardError(f"{path}: {error.strerror}.", "Check its permissions.") from None
    if kept.format_version > FORMAT_VERSION:
        raise BoatyardError(f"{path} has the format {kept.format_version}.", "Upgrade Boatyard.")
    return kept
