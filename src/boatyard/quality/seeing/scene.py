"""A step as it stands in its sandbox: the project, and what the solution changes in it."""

import functools
import posixpath
import re
from dataclasses import dataclass, field
from typing import override

from harbor.environments.base import BaseEnvironment

from boatyard.quality.seeing.brief import Brief
from boatyard.quality.seeing.changes import Change, Entry
from boatyard.quality.seeing.code import is_test, language_of
from boatyard.quality.seeing.looking import MAX_FILES, look, read_files
from boatyard.quality.trial import Watcher
from boatyard.sandbox.environment import written_to

_CACHES = re.compile(
    r"/(\.cache|\.npm|\.\w+_cache|[^/]*\.egg-info)/|^/var/(log|cache|lib/(apt|dpkg))/"
)
_INSTALLED = re.compile(
    r"^/(usr|var|etc|lib\w*|s?bin)/|/(node_modules|\w+-packages|\.?venv|target)/"
)
_SYSTEM = re.compile(r"/(usr(/\w+){0,2}|var|etc|s?bin|tmp|tests|logs(/.*)?)?")
_NAMED_FILE = re.compile(r"(?<![\w/:.])(?:/?[\w.-]+/)*[\w-]+\.[a-z]{1,5}\b(?![(/])")
_PRUNED = re.compile(r"(?<![\w/])/(?:run|usr/share)/[\w./-]*\w")
_MAX_GUESSES = 5
_MAX_VISIBLE = 40


@dataclass(frozen=True)
class Scene:
    """`roots` are the folders that the work is done in, and `project` the files in them."""

    brief: Brief
    workdir: str
    roots: tuple[str, ...]
    project: tuple[str, ...]
    repository: str
    changes: tuple[Change, ...]
    is_running: bool
    """The solution leaves a process behind."""
    is_committed: bool
    """The solution moves a git branch or tag."""
    guesses: tuple[Change, ...] = ()
    """With no solution: the files that the instruction seems to ask for."""

    @functools.cached_property
    def targets(self) -> tuple[Change, ...]:
        """The files whose content is the work."""
        written = [
            change
            for change in self.changes
            if change.after and not change.after.is_link and change.new != change.old
            if self.brief.names(change.path) or not is_test(self.relative(change.path))
        ]
        return tuple(written or self.guesses)

    @functools.cached_property
    def sources(self) -> tuple[Change, ...]:
        """The targets that are code, without any that the solution wrote for its own use."""
        code = [target for target in self.targets if target.language]
        asked = [target for target in code if target.before or self.brief.names(target.path)]
        used = [t for t in code if t.name.partition(".")[0] in self.brief.tests_text]
        return tuple(asked or used)

    def relative(self, path: str) -> str:
        root = min(
            (root for root in self.roots if path.startswith(f"{root}/")), key=len, default=""
        )
        return path[len(root) + 1 :]


@dataclass
class Aftermath:
    """What the solution left: the files it touched, and all that is in the folders it touched."""

    files: dict[str, Entry] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    children: set[str] = field(default_factory=set)
    is_running: bool = False
    is_committed: bool = False


class SolutionWatcher(Watcher):
    """A solution may be a patch, a script or a build, so its effect is observed, not read."""

    def __init__(self, briefs: list[Brief]) -> None:
        self._briefs = briefs
        self.aftermaths = [Aftermath() for _ in briefs]

    @override
    async def before(self, step: int, sandbox: BaseEnvironment) -> None:
        if step < len(self._briefs):
            await look(sandbox, "mark")

    @override
    async def after(self, step: int, sandbox: BaseEnvironment) -> None:
        if step >= len(self._briefs):
            return
        named, written = _PRUNED.findall(self._briefs[step].instruction), written_to(sandbox)
        said = await look(
            sandbox, "changed", named, WRITTEN=f"/{'/'.join(written)}/" if written else ""
        )
        files, folders = (_telling(said[kind], self._briefs[step]) for kind in ("file", "folder"))
        children = (await look(sandbox, "children", folders))["file"] if folders else []
        self.aftermaths[step] = Aftermath(
            await read_files(sandbox, files),
            folders,
            set(children),
            bool(said["running"]),
            bool(said["committed"]),
        )


def _telling(paths: list[str], brief: Brief) -> list[str]:
    """A solution that installs packages changes thousands of files that are not its work."""
    paths = sorted({p for p in paths if p in brief.instruction or not _CACHES.search(f"{p}/")})
    if len(paths) > MAX_FILES // 4:
        paths = [path for path in paths if path in brief.instruction or not _INSTALLED.search(path)]
    return sorted(paths, key=lambda path: not brief.names(path))[:MAX_FILES]


async def observe(sandbox: BaseEnvironment, brief: Brief, solved: Aftermath) -> Scene:
    """Call this in a sandbox where the step is still to be done."""
    said = await look(sandbox, "whereabouts; children", solved.folders)
    workdir, deleted = said["workdir"][0], sorted(set(said["file"]) - solved.children)
    before = await read_files(sandbox, [*solved.files, *deleted])
    changes = [
        Change(path, before.get(path), solved.files.get(path))
        for path in sorted({*solved.files, *before})
        if before.get(path) != solved.files.get(path)
    ]
    entered = re.findall(r"\bcd +[\"']?(/[\w./-]+)", brief.tests.get("test.sh", ""))
    named = [path for path in _NAMED_FILE.findall(brief.instruction) if path.startswith("/")]
    folders = [workdir, *entered, *map(posixpath.dirname, [*named, *(c.path for c in changes)])]
    roots = _outermost([f for f in map(posixpath.normpath, folders) if not _SYSTEM.fullmatch(f)])
    said = await look(sandbox, "project", roots)
    project = sorted(set(said["file"]))
    guesses = [] if brief.has_solution else await _guess(sandbox, brief, workdir, project)
    repository = "".join(said["repository"])
    return Scene(
        brief,
        workdir,
        roots,
        tuple(project),
        repository,
        tuple(changes),
        solved.is_running,
        solved.is_committed,
        tuple(guesses),
    )


async def read_visible(sandbox: BaseEnvironment, scene: Scene) -> dict[str, Entry]:
    """The files to change, those that the instruction names, and the rest of a small project."""
    paths = [change.path for change in scene.changes if change.before]
    paths += filter(scene.brief.names, scene.project)
    paths += scene.project if len(scene.project) <= _MAX_VISIBLE else ()
    paths = list(dict.fromkeys(paths))[:_MAX_VISIBLE]
    found = await read_files(sandbox, paths, scene.brief.user)
    return {path: found[path] for path in paths if path in found}


def _outermost(folders: list[str]) -> tuple[str, ...]:
    unique = dict.fromkeys(folders)
    return tuple(f for f in unique if not any(f.startswith(f"{other}/") for other in unique))


async def _guess(
    sandbox: BaseEnvironment, brief: Brief, workdir: str, project: list[str]
) -> list[Change]:
    """Code that the instruction names, and named files that are not there yet."""
    paths = [
        next((path for path in project if path.endswith(f"/{name}")), posixpath.join(workdir, name))
        for name in _NAMED_FILE.findall(brief.instruction)
    ]
    paths = [path for path in paths if language_of(path) or path not in project]
    if not any(map(language_of, paths)):
        used = set(re.findall(r"[\w-]+", brief.tests_text))
        code = (path for path in project if language_of(path) and not is_test(path))
        paths += [p for p in code if posixpath.splitext(posixpath.basename(p))[0] in used]
    paths = list(dict.fromkeys(map(posixpath.normpath, paths)))[:_MAX_GUESSES]
    before = await read_files(sandbox, paths)
    return [Change(path, before.get(path), None) for path in paths]
