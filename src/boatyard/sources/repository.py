"""Turns what a user types as SOURCE into a private snapshot of a repository."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from boatyard.sources import folder, git, pypi
from boatyard.sources.archive import write_archive
from boatyard.sources.licence import find_licence
from boatyard.sources.secrets import scrub_folder
from boatyard.task.errors import SourceError
from boatyard.task.shared_files import file_digest

FORGE_NAME = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+")
GIT_URL = re.compile(r"(?:https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")
_FORMS = "SOURCE is a folder, a git URL, owner/name or pypi:NAME[==VERSION]."


@dataclass(frozen=True)
class Repository:
    """A snapshot. `root` holds exactly `files`, and `archive` is the same in one file.

    `source` holds no credentials and no local path, as tasks record it. `pin` fetches the
    same revision again, when passed back to `fetch_repository`. `notes` say which secrets were
    taken out of it.
    """

    name: str
    source: str
    revision: str
    pin: str | None
    version: str | None
    licence: str
    root: Path
    files: tuple[str, ...]
    archive: Path
    digest: str
    notes: tuple[str, ...] = ()


def fetch_repository(
    source: str,
    into: Path,
    *,
    ref: str | None = None,
    pin: str | None = None,
    subdir: str | None = None,
) -> Repository:
    """Fetches `source` below the empty folder `into`. None of its code is run.

    With `subdir`, the project is that folder of it.
    """
    root, subdir = into / "project", clean_subdir(subdir)
    version: str | None
    if source.startswith("pypi:"):
        if ref:
            raise SourceError("--ref applies only to git.", "Write pypi:NAME==VERSION instead.")
        name, version, unpacked = pypi.download(source.removeprefix("pypi:"), pin, into)
        origin, revision, pin = f"pypi:{name}", version, version
        unpacked = _within(unpacked, subdir, source)
        files = folder.copy_files(unpacked, folder.release_files(unpacked), root)
    elif (path := Path(source).expanduser()).is_dir() and source and not ref:
        path = _within(path, subdir, source)
        name, pin = path.resolve().name, None
        origin, revision, version = f"folder:{name}", git.revision(path), git.version(path)
        files = folder.copy_files(path, folder.working_files(path), root)
        if revision and not git.is_committed(path, frozenset(files)):
            revision += "+changes"
    else:
        url, inner = git.locate(path) if source and path.is_dir() else (git_url(source), "")
        name, origin = names_of(url, inner + subdir)
        clone = git.clone(url, pin or ref, into / "clone") / inner
        if not clone.is_dir():
            raise SourceError(f"{ref} has no folder {inner}.", "Name another commit with --ref.")
        clone = _within(clone, subdir, source)
        revision = pin = git.revision(clone)
        version = git.version(clone)
        files = folder.copy_files(clone, folder.working_files(clone), root)
    notes: tuple[str, ...] = ()
    if not source.startswith("pypi:"):  # A release is public already.
        files, notes = scrub_folder(root, files)
    if not files:
        raise SourceError(f"{git.without_credentials(source)} holds no files.", _FORMS)

    archive = into / "project.tar.gz"
    write_archive(root, files, archive)
    digest = file_digest(archive)
    return Repository(
        name=slug(name),
        source=origin,
        revision=revision or f"sha256:{digest}",
        pin=pin,
        version=version,
        licence=find_licence(root),
        root=root,
        files=files,
        archive=archive,
        digest=digest,
        notes=notes,
    )


def names_of(url: str, inner: str) -> tuple[str, str]:
    """What to call the project in folder `inner` of a repository, and its `Repository.source`."""
    address = f"{url}/{inner}".rstrip("/").removesuffix("/.git")
    name = re.split(r"[/:]", git.without_credentials(address))[-1].removesuffix(".git")
    return name, f"git:{name}" if url.startswith(("/", "file:")) else git.without_credentials(url)


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "project"


def clean_subdir(subdir: str | None) -> str:
    """`a/b` for `./a//b/`, and nothing for the root."""
    path = PurePosixPath(subdir or "")
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or not str(path).isprintable():
        raise SourceError(
            f"--subdir {subdir!r} is not a folder of the project.",
            "Give a path from the repository's root, such as packages/api.",
        )
    return "/".join(path.parts)


def _within(root: Path, subdir: str, source: str) -> Path:
    path = root / subdir
    if not path.is_dir() or not path.resolve().is_relative_to(root.resolve()):
        raise SourceError(
            f"{git.without_credentials(source)} has no folder {subdir}.", "Check --subdir."
        )
    return path


def git_url(source: str) -> str:
    if GIT_URL.fullmatch(url := source.removeprefix("git+")):
        return url
    path = Path(source).expanduser()
    if path.is_file():
        raise SourceError(f"{source} is a file, not a repository.", _FORMS)
    # `src/tpyo` is a mistyped folder if `src` exists, and should not go out to a forge.
    if FORGE_NAME.fullmatch(source) and not path.parent.exists():
        return f"https://github.com/{source.removesuffix('.git')}.git"
    raise SourceError(f"There is no folder {source!r}.", _FORMS)
