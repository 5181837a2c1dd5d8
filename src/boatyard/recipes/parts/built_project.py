"""From SOURCE to a project that is built, surveyed and warm."""

import contextlib
import re
from collections.abc import AsyncIterator, Iterable, Iterator

from pydantic import JsonValue

from boatyard.recipes.contract import Candidate, Context, Work
from boatyard.sources.repository import Repository, fetch_repository
from boatyard.task.draft import Provenance
from boatyard.task.errors import SourceError
from boatyard.toolchains.python.project import Project

PROJECT_FLAGS = (
    "--ref",
    "--subdir",
    "--base-image",
    "--install-command",
    "--test-command",
    "--dockerfile",
    "--service",
)
NOT_PRODUCT = re.compile(r"^(docs?|examples?|benchmarks?)/|^setup\.py$|(^|/)_?vendor(ed)?/")


def fetch_source(context: Context) -> Repository:
    settings, memory = context.settings, context.memory
    context.stage("Fetching the source")
    into = context.scratch / "source"
    into.mkdir()
    # Nothing else is running yet, and a fetch on another thread could not be interrupted.
    repository = fetch_repository(
        context.source, into, ref=settings.ref, pin=memory.get("pin"), subdir=settings.subdir
    )
    if memory.setdefault("digest", repository.digest) != repository.digest:
        raise SourceError(
            f"{repository.source} has changed since this run began.",
            "Undo the change to resume, or start a new run in another folder.",
        )
    if repository.pin:
        memory["pin"] = repository.pin
    return repository


@contextlib.asynccontextmanager
async def open_project(
    context: Context, repository: Repository | None = None
) -> AsyncIterator[Project]:
    repository = repository or fetch_source(context)
    project = Project(repository, context.settings.overrides, context.runtime, context.scratch)
    try:
        await project.prepare(context.memory, context.stage)
        yield project
    finally:
        await project.close()


def editable_files(project: Project) -> Iterator[str]:
    """The project's own source files that a sound test reaches."""
    own, survey = frozenset(project.repository.files), project.survey
    for path in sorted(survey.reached):
        editable = path in own and not (project.repository.root / path).is_symlink()
        if editable and not NOT_PRODUCT.search(path) and survey.reaching(path):
            yield path


def provenance(project: Project, recipe: str, seed: int, **details: JsonValue) -> Provenance:
    """For a task on this project whose instruction says where the work is."""
    repository = project.repository
    return Provenance(
        recipe=recipe,
        source=repository.source,
        revision=repository.revision,
        licence=repository.licence,
        seed=seed,
        language="python",
        transfer="patch",
        details=details,
    )


def project_work(project: Project, candidates: Iterable[Candidate], total: int) -> Work:
    """With what the survey and the install found, for the closing summary."""
    survey = project.survey
    notes = [f"{line} could not be installed" for line in project.pins.left_out]
    if survey.load_error:
        notes.append(f"Some tests would not load, such as {survey.load_error}")
    if project.pins.wheel:
        notes.append("The project would not build, so its built files come from its own wheel")
    return Work(
        source=project.repository.source,
        candidates=candidates,
        total=total,
        counts={"sound": survey.sound.bit_count(), **survey.left_out},
        notes=(*notes, *project.repository.notes),
    )
