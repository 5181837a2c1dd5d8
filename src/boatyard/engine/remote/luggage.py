"""The local files and settings that an order leans on, which a worker needs its own copy of."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from boatyard.cluster.shelf import entries_of
from boatyard.dataset import pass_rates
from boatyard.dataset.walk import find_tasks, root_of
from boatyard.engine.order import Order
from boatyard.sources import folder, git
from boatyard.sources.forges import access as forge_access
from boatyard.sources.licence import licence_files
from boatyard.sources.skills.tree import is_foreign, is_key_file
from boatyard.task.errors import SourceError

MAX_FILES, MAX_BYTES = 2_000_000, 16 << 30
_WAY_OUT = "Name a git URL, which each node fetches for itself, or a smaller folder."
_NOT_HISTORY = ("hooks", "lfs", "logs", "worktrees")

type _Files = Iterator[tuple[Path, Path]]
"""Where each belongs, and where it is."""


def luggage_of(order: Order) -> dict[str, Path]:
    """By absolute path, less its first slash: a folder's name and surroundings can matter."""
    files = dict(_of_source(order))
    for path in filter(None, map(_local, _others(order))):
        files |= _plainly(path)
    size = sum(path.lstat().st_size for path in files.values())
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise SourceError(
            f"{order.request.source} has {len(files):,} files and {size >> 20:,} MB to send to "
            f"each node; the limits are {MAX_FILES:,} files and {MAX_BYTES >> 30} GB.",
            _WAY_OUT,
        )
    return {os.fspath(place.relative_to("/")): path for place, path in sorted(files.items())}


def variables_of(order: Order) -> dict[str, str]:
    """Without these a worker would read git alone, or ask a public server about a private project.

    A token and its host go together, so one that is empty here is emptied there.
    """
    if "--forge" not in getattr(order.request.recipe, "flags", ()):
        return {}
    groups = (forge_access.VARIABLES, ("OSV_API_URL",))
    given = (group for group in groups if any(map(os.environ.get, group)))
    return {name: os.environ.get(name, "") for group in given for name in group}


def places_of(order: Order) -> dict[str, str]:
    """The name in the luggage of each local path, as it was typed."""
    typed = (order.request.source, *_others(order))
    return {text: os.fspath(path.relative_to("/")) for text in typed if (path := _local(text))}


def moved(order: Order, places: dict[str, str], root: Path) -> Order:
    """The order, with its paths leading into the luggage as unpacked in `root`."""

    def there(text: str) -> str:
        return os.fspath(root / places[text]) if text in places else text

    request, authoring = order.request, order.authoring
    dockerfile = request.settings.dockerfile
    settings = replace(
        request.settings,
        dockerfile=dockerfile and Path(there(os.fspath(dockerfile))),
        advisories=tuple(map(there, request.settings.advisories)),
    )
    if authoring and authoring.generator_image:
        authoring = replace(authoring, generator_image=there(authoring.generator_image))
    request = replace(request, source=there(request.source), settings=settings)
    return replace(order, request=request, authoring=authoring)


def as_typed(text: str, places: dict[str, str], root: Path) -> str:
    """A worker's message, with the user's paths in place of those that `moved` gave."""
    typed = {os.fspath(root / place): given for given, place in places.items()}
    paths = "|".join(map(re.escape, sorted([*typed, os.fspath(root)], key=len, reverse=True)))
    return re.sub(rf"(?:{paths})(?!\.?[\w-])", lambda found: typed.get(found[0], ""), text)


def _others(order: Order) -> list[str]:
    settings = order.request.settings
    image = order.authoring and order.authoring.generator_image
    return [os.fspath(each) for each in (settings.dockerfile, *settings.advisories, image) if each]


def _local(text: str) -> Path | None:
    path = Path(text).expanduser()
    return path.resolve() if text and os.path.exists(path) else None  # noqa: PTH110


def _of_source(order: Order) -> _Files:
    request = order.request
    if request.is_built_in or not (path := _local(request.source)):
        return
    yield path, path
    if request.recipe.source == "repository":
        yield from _of_repository(path) if path.is_dir() else ()
    elif request.recipe.source == "task folder":
        yield from _of_tasks(root_of(path))
    elif request.recipe.source == "skill":
        yield from _plainly(top := path if path.is_dir() else path.parent)
        yield from _licences_above(top)
    else:
        yield from _plainly(path)


def _of_repository(path: Path) -> _Files:
    """What git ignores stays here, as it would stay out of a task."""
    names = [name for name in folder.working_files(path) if os.path.lexists(path / name)]
    yield from ((path / name, path / name) for name in names)
    asked = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-prefix")
    if (found := git.run(path, "rev-parse", *asked)).returncode:
        return
    own, common, prefix = found.stdout.split("\n")[:3]
    if Path(common, "objects/info/alternates").exists():
        raise SourceError(f"{path} borrows its history from another clone.", _WAY_OUT)
    is_bare = path.is_relative_to(common)
    target = Path(common) if is_bare else (path / ("../" * prefix.count("/"))).resolve() / ".git"
    for name, file in entries_of(Path(common)):
        if name.partition("/")[0] not in _NOT_HISTORY:
            yield target / name, file
    # A linked work tree has its own of these.
    yield from ((target / f.name, f) for f in (Path(own, "HEAD"), Path(own, "index")) if f.exists())
    folders = {parent for name in names for parent in (path / name).parents}
    around = (each / ".gitignore" for each in path.parents if each.is_relative_to(target.parent))
    inner = (each / ".git" for each in folders if each.is_relative_to(path) and each != path)
    for file in (*around, *inner):
        yield from _plainly(file) if file.exists() else ()


def _of_tasks(root: Path) -> _Files:
    for task in find_tasks(root):
        yield from ((task / name, file) for name, file in entries_of(task.resolve()))
        if (rates := task.resolve().parent / pass_rates.FILE).is_file():
            yield task.parent / rates.name, rates


def _plainly(path: Path) -> _Files:
    yield path, path
    for parent, folders, files in path.walk():
        folders[:] = [name for name in folders if not is_foreign(parent / name)]
        names = (*folders, *(name for name in files if not is_key_file(name)))
        yield from ((parent / name, parent / name) for name in names)


def _licences_above(path: Path) -> _Files:
    """A skill may be under the licence at the top of its repository, which `.git` marks."""
    if top := next((up for up in (path, *path.parents) if (up / ".git").exists()), None):
        yield top / ".git", top / ".git"
        for up in (up for up in path.parents if up.is_relative_to(top)):
            yield from ((file, file) for file in licence_files(up))
