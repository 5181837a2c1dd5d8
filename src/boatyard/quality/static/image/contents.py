"""Which of a task's files end up in an image, and where."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from boatyard.quality.static.files import TaskFiles
from boatyard.quality.static.image.archives import TARS
from boatyard.quality.static.image.dockerfile import Instruction, Stage, settings, stage_named
from boatyard.quality.static.image.patterns import Ignored, clean, matcher
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_REMOVES_UNNAMED = re.compile(r"-delete|git clean|(-exec|xargs) +rm|os\.remove|\.unlink\(|rmtree")
_MAY_REMOVE = re.compile(rf"\b(rm|unlink|shred|tar|unzip)\b|{_REMOVES_UNNAMED.pattern}")


@dataclass(frozen=True)
class Copy:
    """A file in an image: the task's file `source`, or else the here-document `text`.

    If it is `unpacked`, `path` is the folder that its members went to, and each of those is
    `packed`. `later` are the commands that the build ran afterwards, which may have removed it.
    """

    place: str
    path: str
    source: str = ""
    text: str = ""
    unpacked: bool = False
    packed: bool = False
    later: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Image:
    copies: tuple[Copy, ...] = ()
    folder: str = "/"
    variables: tuple[tuple[str, str], ...] = ()


class Contents:
    """`images` has the copies in each stage. `missing` are the sources that a build would lack."""

    def __init__(
        self, files: TaskFiles, dockerfile: str, context: str, stages: Sequence[Stage]
    ) -> None:
        self._files, self._dockerfile, self._stages = files, dockerfile, stages
        self._prefix = f"{context}/" if context else ""
        own = f"{dockerfile}.dockerignore"
        self._ignored = Ignored(
            files.text(own if own in files else f"{self._prefix}.dockerignore").splitlines()
        )
        inside = ((name.removeprefix(self._prefix), name) for name in files.below(context))
        self._context = {
            path: Copy("", path, name) for path, name in inside if path not in self._ignored
        }
        self._built: list[_Image] = []
        self.missing: list[Finding] = []
        for stage in stages:
            self._built.append(self._build(stage))
        self.images = [image.copies for image in self._built]

    def _build(self, stage: Stage) -> _Image:
        start = _Image() if stage.parent is None else self._built[stage.parent]
        copies, folder = list(start.copies), start.folder
        variables = {**stage.arguments, **dict(start.variables)}
        for step in stage.instructions:
            place = f"{self._dockerfile}:{step.line}"
            if step.name in ("ARG", "ENV"):
                variables |= settings(step, variables)
            elif step.name == "WORKDIR":
                folder = posixpath.join(folder, " ".join(step.words(variables)))
            elif step.name in ("COPY", "ADD"):
                new = list(self._copy(step, place, folder, variables))
                replaced = {copy.path for copy in new}
                copies = [c for c in copies if c.unpacked or c.path not in replaced] + new
            elif step.name == "RUN":
                copies = self._run(step, place, folder, copies)
        return _Image(tuple(copies), folder, tuple(variables.items()))

    def _run(self, step: Instruction, place: str, folder: str, copies: list[Copy]) -> list[Copy]:
        texts = [body for _, body in step.documents]
        if target := re.search(r"""(?:>|\btee)\s*["']?([\w./-]+)""", step.text):
            path = posixpath.normpath(posixpath.join(folder, target[1]))
            copies, texts = copies + [Copy(place, path, text=text) for text in texts], []
        # The scripts that it runs may clear up too.
        named = set(re.findall(r"[\w.-]+\.(?:sh|py)\b", step.text))
        for copy in copies if named else ():
            if posixpath.basename(copy.source) in named:
                texts.append(self._files.text(copy.source))
        command = "\n".join([step.text, *texts])
        if not _MAY_REMOVE.search(command):
            return copies
        return [replace(copy, later=(*copy.later, command)) for copy in copies]

    def _copy(
        self, step: Instruction, place: str, folder: str, variables: Mapping[str, str]
    ) -> Iterator[Copy]:
        *sources, target = step.words(variables) or [""]
        into = target.endswith(("/", "/.")) or target == "." or len(sources) > 1
        target = "/" + clean(posixpath.join(folder, target))
        for name, body in step.documents:
            yield Copy(place, posixpath.join(target, name) if into else target, text=body)
        available = self._context
        if "from" in step.flags:
            index = stage_named(self._stages[: len(self._built)], step.flags["from"])
            copies = () if index is None else self._built[index].copies
            available = {clean(copy.path): copy for copy in copies}
        for source in sources:
            if source.startswith(("<<", "git@")) or "://" in source or UNKNOWN in source:
                continue
            pattern, found = matcher(source, deep="parents" in step.flags), False
            for path, copy in available.items():
                if not (match := pattern.match(path)):
                    continue
                found, rest = True, path[match.end() :].lstrip("/")
                unpacks = step.name == "ADD" and not rest and path.endswith(TARS)
                if "parents" in step.flags:
                    rest = path
                elif not rest and into and not unpacks and not copy.unpacked:
                    rest = posixpath.basename(path)
                # Several exclusions may be given, and only the last is kept: trust none of it.
                if "exclude" not in step.flags:
                    path = posixpath.join(target, rest) if rest else target
                    yield replace(copy, place=place, path=path, unpacked=unpacks or copy.unpacked)
            if not found and "from" not in step.flags:
                self._note_missing(source, place)

    def _note_missing(self, source: str, place: str) -> None:
        name = self._prefix + clean(source)
        explained = any(f"{name}/".startswith(f"{each}/") for each in self._files.refused)
        if re.search(r"[*?\[]|(^|/)\.git(/|$)", source) or explained or self._files.overflowed:
            return
        context = self._prefix or "the task"
        if not (self._files.root / name).exists():
            message = f"It copies {source}, which is not in {context}, so the build fails."
            fix = f"Put it there, or correct the path. A build sees nothing outside {context}."
        elif clean(source) in self._ignored and name in self._files:
            message = f"It copies {source}, which .dockerignore leaves out, so the build fails."
            fix = "Take it out of .dockerignore, or do not copy it."
        else:
            return
        self.missing.append(
            Finding(code=Reason.MISSING_FILE, place=place, message=message, fix=fix)
        )


def may_be_removed(copy: Copy) -> bool:
    """Whether a later command seems to delete the file, from whichever folder it runs in."""
    # A target with no final slash may still have been a folder.
    path = clean(copy.path if copy.packed else f"{copy.path}/{posixpath.basename(copy.source)}")
    for command in copy.later:
        if _REMOVES_UNNAMED.search(command):
            return True
        operands = " ".join(re.findall(r"\b(?:rm|unlink|shred)\s+([^;&|\n]*)", command))
        if any(_names(word, path) for word in re.sub("[\"']", "", operands).split()):
            return True
    return False


def _names(word: str, path: str) -> bool:
    if "$" in word or "{" in word:
        return True
    if not word.startswith("/"):
        word = f"**/{word}"
    elif UNKNOWN in path:
        word = f"**/{posixpath.basename(word.rstrip('/*'))}"
    return bool(matcher(word).match(path))
