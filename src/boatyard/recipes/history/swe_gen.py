"""A pull request undone on today's head, so that one image serves all, after SWE-gen."""

from dataclasses import replace

from boatyard.recipes.history.recipe import Lead
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.runtime import PrRuntime
from boatyard.recipes.history.split import Split, split
from boatyard.sources.history.change import Change
from boatyard.task.reasons import Reason


class SweGen(PrRuntime):
    """Pull requests undone on today's code, so that one image serves them all."""

    name = "swe_gen"

    def leads(self, repo: Repo) -> list[Lead]:
        return [replace(lead, details={"onto": repo.history.tip}) for lead in super().leads(repo)]

    def built_at(self, repo: Repo, change: Change) -> Change:
        return repo.tip

    def divide(self, repo: Repo, change: Change) -> Split | Reason:
        history = repo.history
        head, sources = history.tree(history.tip), repo.having("source", change.paths)
        broken = history.undo(change, sources, head)
        if broken is None:
            return Reason.NOT_REVERSIBLE
        tests = repo.having("test", change.paths)
        for path in (*tests, *repo.having("other", change.paths)):
            if (undone := history.undo(change, [path], broken)) is not None:
                broken = undone
            elif path in tests:  # Its new tests cannot be told from later ones, so all are hidden.
                broken = {other: blob for other, blob in broken.items() if other != path}
        return split(repo, repo.cleaned(broken), repo.cleaned(head))
