"""An advisory leads to its fix. Where no test shows the flaw, an agent writes one."""

from collections.abc import Iterator
from dataclasses import replace

from boatyard.recipes.contract import Drop
from boatyard.recipes.history.making import Maker
from boatyard.recipes.history.recipe import Lead, Result
from boatyard.recipes.history.repo import Repo
from boatyard.recipes.history.runtime import RuntimeRecipe
from boatyard.recipes.history.selection import objection_to_message
from boatyard.recipes.history.smithing import Smith
from boatyard.recipes.history.split import Split
from boatyard.sources.advisories import Advisory, package_names, read_advisories
from boatyard.sources.history.change import Change, Issue
from boatyard.task.reasons import Reason

_UNTESTED = (Reason.NO_TEST_CHANGE, Reason.NO_FAIL_TO_PASS, Reason.HANGS)


class CvePatches(RuntimeRecipe):
    """The commits that fixed a project's OSV advisories. A model writes a test that one lacks."""

    name = "cve_patches"
    flags = ("--advisories", "--min-severity", *RuntimeRecipe.flags)
    needs_tests = False
    max_files = 20

    def leads(self, repo: Repo) -> list[Lead]:
        history, settings = repo.history, repo.settings
        top = {p: repo.read(blob) for p, blob in history.tree(history.tip).items() if "/" not in p}
        advisories = read_advisories(
            settings.advisories,
            remote=history.remote,
            packages=package_names(top),
            note=repo.notes.setdefault,
        )
        leads = [_lead(repo, advisory) for advisory in advisories]
        fixed = [(lead.change.date, lead) for lead in leads if lead.change]
        since, until = settings.since, settings.until
        return [
            lead
            for date, lead in sorted(fixed, key=lambda pair: pair[0], reverse=True)
            if (since or date.date()) <= date.date() <= (until or date.date())
        ] + [lead for lead in leads if not lead.change]

    async def attempt(self, maker: Maker, lead: Lead, change: Change, parts: Split) -> Result:
        result = await super().attempt(maker, lead, change, parts)
        reason = result.reason if isinstance(result, Drop) else result
        if maker.context.caller and reason in _UNTESTED:
            return await Smith(maker, lead, change).write(maker.context.caller.tab(lead.key))
        return result


def _lead(repo: Repo, advisory: Advisory) -> Lead:
    if not advisory.is_at_least(repo.settings.min_severity or "low"):
        return Lead(advisory.id, None, Reason.NOT_SELECTED)
    # An advisory may also name the release that followed, or a commit with the tests alone.
    fixes = (fix for fix in _fixes(repo, advisory) if repo.having("source", fix.paths))
    change = next((fix for fix in fixes if not objection_to_message(fix)), None)
    if change is None:
        return Lead(advisory.id, None, Reason.NO_FIX_COMMIT)
    return Lead(
        advisory.id,
        replace(change, issues=(Issue(0, advisory.summary, advisory.details),)),
        details={
            "advisory": advisory.id,
            "aliases": [*advisory.aliases],
            "cwe_ids": [*advisory.cwe_ids],
        },
    )


def _fixes(repo: Repo, advisory: Advisory) -> Iterator[Change]:
    yield from filter(None, map(repo.history.change, advisory.fix_commits))
    yield from filter(None, map(repo.pull, advisory.fix_pulls))
