"""Shows that a child differs from its parent as was asked, by swapping their solutions."""

from collections.abc import Callable, Mapping
from pathlib import Path

from boatyard.quality.rewards import Scale, deciding_metrics, spoken
from boatyard.recipes.contract import Context, Drop
from boatyard.recipes.evolving.parents import Parent
from boatyard.recipes.evolving.strategies import Share, Strategy
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.stand_in import run_solution, try_shortcut, written
from boatyard.recipes.parts.unsound import Unsound
from boatyard.sources.secrets import redact
from boatyard.task.draft import Draft
from boatyard.task.reasons import Reason

SHARES: Mapping[Share, tuple[str, Callable[[float], bool]]] = {
    "none": ("none of the reward", lambda share: share == 0),
    "some": ("some of the reward, but not all", lambda share: 0 < share < 1),
    "most": ("half of the reward or more, but not all", lambda share: 0.5 <= share < 1),
    "all": ("all of the reward", lambda share: share >= 1),
    "less": ("less than all of the reward", lambda share: share < 1),
}


async def unsound_parent(context: Context, parent: Parent) -> Drop | None:
    """If its solution does not solve it, then swapping solutions would show nothing."""
    outcome = await run_solution(context, parent.folder, parent.folder)
    if not outcome.fault and _share(outcome.rewards) >= 1:
        return None
    note = f"{parent.place}: its own solution gets {spoken(outcome.rewards)}. {outcome.message}"
    return Drop(outcome.fault or Reason.ORACLE_FAILED, note.strip(), is_skip=True)


def demands(strategy: Strategy, parent: Parent) -> dict[str, str]:
    """In words, for the prompts."""
    back = _child_gets(strategy, parent)
    return {"parent": SHARES[strategy.parent_gets][0], "child": SHARES[back][0] if back else ""}


async def prove(context: Context, parent: Parent, strategy: Strategy, draft: Draft) -> Draft:
    """Gives the draft with what was measured among its details, or raises Unsound."""
    if strategy.has_port:
        draft = await try_shortcut(context, draft)
    with written(context, draft) as child:
        what = "The parent's solution, run on your task,"
        got = await _swap(context, child, parent.folder, strategy.parent_gets, what)
        draft = noting(draft, parent_solution_reward=got)
        if wanted := _child_gets(strategy, parent):
            what = "Your solution, run on the parent,"
            got = await _swap(context, parent.folder, child, wanted, what)
            draft = noting(draft, reward_on_parent=got)
    return draft


def _child_gets(strategy: Strategy, parent: Parent) -> Share | None:
    """Only a parent that is graded by metrics is known to give partial credit."""
    is_graded = isinstance(metrics := parent.details.get("metrics"), list) and len(metrics) > 1
    return "less" if strategy.child_gets and not is_graded else strategy.child_gets


async def _swap(context: Context, task: Path, of: Path, wanted: Share, what: str) -> float:
    outcome = await run_solution(context, task, of)
    log = redact(outcome.log or outcome.message)
    # A solution that is out of its setting may wait for ever, and has then solved nothing.
    if outcome.fault and not (outcome.fault == Reason.TIMED_OUT and wanted == "none"):
        said = f"{what} got no reward.\n{log}"
        raise Unsound(said, reason=outcome.fault)
    share, (words, holds) = _share(outcome.rewards), SHARES[wanted]
    if not holds(share):
        reason = Reason.LIKE_PARENT if share >= 1 or wanted == "none" else Reason.UNLIKE_PARENT
        raise Unsound(f"{what} gets {share:.2g}, and must get {words}.\n{log}", reason=reason)
    return round(share, 3)


def _share(rewards: Mapping[str, float]) -> float:
    if not rewards:
        return 0
    return Scale({}, dict.fromkeys(deciding_metrics(rewards, {}), 1)).share(rewards)
