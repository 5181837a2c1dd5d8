"""A merged pull request in any language, graded by how like it the work is. No test is run."""

import asyncio
import contextlib
import functools
import hashlib
import random
from collections import Counter
from collections.abc import AsyncIterator, Sequence

from boatyard.author import Tab
from boatyard.graders.diff import paths
from boatyard.graders.diff.edits import Edit, is_text, read_edits
from boatyard.graders.diff.languages import language_of
from boatyard.recipes.contract import Context, Proposal, Quota
from boatyard.recipes.history import instruction
from boatyard.recipes.history.recipe import (
    CHOOSING_FLAGS,
    Attempt,
    HistoryRecipe,
    Lead,
    Result,
    leads_of,
)
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.selection import is_documentation
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.diff_task import DiffTasks, code_alone, with_instruction
from boatyard.sources.history import Change, Tree
from boatyard.sources.history.trees import LINK
from boatyard.task.draft import Draft
from boatyard.task.patch import FileChange
from boatyard.task.reasons import Reason


class PrDiff(HistoryRecipe):
    """Merged pull requests in any language, graded by how like the real diff the work is."""

    name = "pr_diff"
    flags = (*CHOOSING_FLAGS, "--ref", "--subdir", "--base-image", "--dockerfile")
    max_files = 5
    max_lines = 300

    def leads(self, repo: Repo) -> list[Lead]:
        return leads_of(repo.pulls())

    def sources(self, repo: Repo, change: Change) -> list[str]:
        return [path for path in change.paths if paths.is_graded(path)]

    def objection(self, repo: Repo, change: Change) -> Reason | None:
        return None if any(map(paths.is_source, change.paths)) else Reason.NO_SOURCE_CHANGE

    @contextlib.asynccontextmanager
    async def working(
        self, repo: Repo, context: Context, changes: Sequence[Change]
    ) -> AsyncIterator[Attempt]:
        tasks = DiffTasks(repo.history, context)
        yield lambda lead, change: asyncio.to_thread(
            self._propose, repo, context, tasks, lead, change
        )

    def _propose(
        self, repo: Repo, context: Context, tasks: DiffTasks, lead: Lead, change: Change
    ) -> Result:
        if repo.touches_secret(change, self.sources(repo, change)):
            return Reason.COMMITTED_SECRET
        before, after = repo.tree(change.base), repo.tree(change.head)
        files = [FileChange(p, repo.data(before, p), repo.data(after, p)) for p in change.paths]
        files = [file for file in files if _can_be_typed(file, before, after)]
        graded = [file for file in files if paths.is_graded(file.path)]
        edits = read_edits({file.path: (file.before, file.after) for file in graded})
        if not any(map(paths.is_source, edits)):
            return Reason.NO_SOURCE_CHANGE  # Only comments, layout or a file's mode.
        fix = [code_alone(file) for file in graded if file.path in edits]

        material = instruction.Material(
            project=repo.history.name,
            workspace=tasks.workspace,
            change=change,
            sources=fix,
            tests=[file for file in files if paths.is_test(file.path)],
            docs=[file for file in files if is_documentation(file.path)],
            known=repo.finder(before),
        )
        text = instruction.write_instruction(material, random.Random(f"{context.seed}:{lead.key}"))
        if isinstance(text, Reason):
            return text
        solved = {path: blob for path, blob in before.items() if path not in edits} | {
            file.path: repo.history.store(file.after, after[file.path].mode)
            for file in fix
            if file.path in after
        }
        provenance = self.provenance(repo, context, lead, change, "", _language(fix))
        draft = tasks.draft(change.base, before, solved, text, provenance)
        if context.caller is None:
            return Proposal(draft, (_once(edits),))
        finish = functools.partial(_reworded, draft, material, text, context.caller.tab(lead.key))
        return Proposal(draft, (_once(edits),), finish=finish)


def _can_be_typed(file: FileChange, *trees: Tree) -> bool:
    is_link = any(tree[file.path].mode == LINK for tree in trees if file.path in tree)
    return not is_link and is_text(file.before) and is_text(file.after)


def _language(fix: Sequence[FileChange]) -> str:
    sources = (file for file in fix if paths.is_source(file.path))
    names = Counter(language_of(file.path, file.before or file.after).name for file in sources)
    return names.most_common(1)[0][0] or "other"


def _once(edits: dict[str, Edit]) -> Quota:
    """A fix that was also picked onto another branch gives one task."""
    changed = [
        (edit.old[old.start : old.stop], edit.new[new.start : new.stop])
        for edit in edits.values()
        for old, new in edit.hunks
    ]
    return Quota(hashlib.sha256(ascii(changed).encode()).hexdigest()[:24], Reason.DUPLICATE, most=1)


async def _reworded(draft: Draft, material: instruction.Material, plain: str, tab: Tab) -> Draft:
    text = await instruction.reword(tab, material, plain, random.Random(tab.key))
    return with_instruction(noting(draft, report="model" if text else "template"), text or plain)
