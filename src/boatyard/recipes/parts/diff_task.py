"""Assembles a task whose work is a patch that is compared with a reference."""

import hashlib
import tempfile
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from boatyard.graders.diff.code import read_code
from boatyard.graders.diff.grade import SECONDS
from boatyard.graders.diff.languages import language_of
from boatyard.recipes.contract import Context
from boatyard.sources.history import History, Tree
from boatyard.task.draft import Draft, Provenance
from boatyard.task.patch import FileChange
from boatyard.toolchains.grader import GRADERS
from boatyard.toolchains.image.base import from_dockerfile, from_image
from boatyard.toolchains.image.context import SCRIPTS, dockerfile_template

_HERE = Path(__file__).parent
_BASE = "debian:bookworm-slim"
_JUDGE_SECONDS = 360.0


class DiffTasks:
    def __init__(self, history: History, context: Context) -> None:
        self._history, self._scratch, settings = history, context.scratch, context.settings
        base = from_image(settings.base_image or _BASE)
        base = from_dockerfile(settings.dockerfile) if settings.dockerfile else base
        self.workspace = base.workspace
        template = dockerfile_template(_HERE / "diff_task.Dockerfile.j2")
        dockerfile = template.render(base=base.text, workspace=base.workspace)
        scripts = ("system.sh", "unpack.sh", "begin.sh")
        grader = (path for path in (GRADERS / "diff").iterdir() if path.suffix in (".py", ".md"))
        self._shared: dict[str, bytes | Path] = {
            "environment/Dockerfile": dockerfile.encode(),
            **{f"environment/{name}": SCRIPTS / name for name in scripts},
            **{f"tests/grader/diff/{path.name}": path for path in sorted(grader)},
            "tests/grader/__init__.py": GRADERS / "__init__.py",
            "tests/test.sh": GRADERS / "diff/test.sh",
            "solution/solve.sh": _HERE / "solve.sh",
        }

    def draft(
        self, commit: str, start: Tree, solved: Tree, instruction: str, provenance: Provenance
    ) -> Draft:
        """`start` is the commit's tree. The licence that it states goes into the provenance."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            repository = self._history.snapshot(commit, Path(folder), start)
            archive = repository.archive.read_bytes()
        fix = self._history.patch(start, solved)
        identity = f"{provenance.recipe} {provenance.revision} ".encode() + fix
        known = {"licence": repository.licence, "tags": (*provenance.tags, "no_tests_ran")}
        draft = Draft(
            name=f"{repository.name}-{hashlib.sha256(identity).hexdigest()[:10]}",
            description=f"Make a change to {repository.name}, graded by likeness and by no test.",
            instruction="",
            files={
                **self._shared,
                "environment/project.tar.gz": archive,
                "tests/reference.patch": fix,
                "solution/fix.patch": fix,
            },
            provenance=provenance.model_copy(update=known),
            collect=(GRADERS / "patch/collect.sh").read_text(),
            verifier_seconds=SECONDS + _JUDGE_SECONDS,
        )
        return with_instruction(draft, instruction)


def with_instruction(draft: Draft, text: str) -> Draft:
    """The solver is also told how the work is graded. A judge gets the request alone."""
    whole = f"{text.rstrip()}\n\n{(_HERE / 'diff_task.md').read_text()}"
    return replace(draft, instruction=whole, files={**draft.files, "tests/task.md": text.encode()})


def code_alone(file: FileChange) -> FileChange:
    """Without its edits to tests that live in the source, which a solution does not need."""
    language = language_of(file.path, file.after)
    if language.name != "rust" or not file.before:
        return file
    old, new = file.before.splitlines(keepends=True), file.after.splitlines(keepends=True)
    wanted = read_code(language, file.after)
    for kind, a, b, c, d in reversed(SequenceMatcher(None, old, new).get_opcodes()):
        undone = [*new[:c], *old[a:b], *new[d:]]
        if kind != "equal" and read_code(language, b"".join(undone)) == wanted:
            new = undone
    return FileChange(file.path, file.before, b"".join(new))
