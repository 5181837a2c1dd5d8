import asyncio
import contextlib
import functools
import random

import pytest

from boatyard import Reason
from boatyard.author.errors import BudgetSpent
from boatyard.engine.pipeline import Checked, Pipeline
from boatyard.engine.quotas import Quotas
from boatyard.recipes.contract import Candidate, Claim, Drop, Proposal, Quota
from boatyard.task.label import Label

JITTER = random.Random(0)


async def wait_a_while():
    for _ in range(JITTER.randrange(12)):
        await asyncio.sleep(0)


async def listed(candidates):
    for each in candidates:
        await wait_a_while()
        yield each


def candidate(number, rng, finished):
    dropped, easy, claims = rng.random() < 0.4, rng.random() < 0.5, number % 2
    quotas = (Quota("easy", Reason.EASY_QUOTA, share=0.2),) * easy

    async def rest():
        await wait_a_while()
        finished.add(number)
        return Reason.NOT_CAUGHT if dropped else Proposal((number, easy), quotas)

    async def attempt():
        await wait_a_while()
        return Claim(quotas, rest) if claims else await rest()

    place = Quota(f"place {rng.randrange(9)}", Reason.FUNCTION_FULL, most=3)
    return Candidate(str(number), attempt, (place,))


async def outcomes(seed, workers, limit, finished=None):
    rng, kept, seen = random.Random(seed), [], []
    finished = set() if finished is None else finished

    async def check(draft):
        await wait_a_while()
        return Label(status="verified" if draft[0] % 7 else "needs_repair")

    candidates = (candidate(number, rng, finished) for number in range(120))
    pipeline = Pipeline(
        listed(candidates), Quotas(), check, lambda: limit - len(kept), lambda: workers
    )
    async with contextlib.aclosing(pipeline.results()) as results:
        async for tried, result in results:
            seen.append((tried.key, result))
            if isinstance(result, Checked) and result.label.status == "verified":
                kept.append(result)
    return seen


@pytest.mark.parametrize("seed", range(15))
def test_outcomes_depend_on_neither_workers_nor_limit(seed):
    whole = asyncio.run(outcomes(seed, 1, 999))
    assert [key for key, _ in whole] == list(map(str, range(120)))
    drafts = [result.draft for _, result in whole if isinstance(result, Checked)]
    assert 20 <= len(drafts) <= 27
    assert 0 < sum(easy for _, easy in drafts) <= 0.2 * len(drafts)
    assert asyncio.run(outcomes(seed, 8, 999)) == whole
    assert asyncio.run(outcomes(seed, 30, 999)) == whole
    part = asyncio.run(outcomes(seed, 5, 6))
    assert part == whole[: len(part)]
    assert sum(isinstance(r, Checked) and r.label.status == "verified" for _, r in part) == 6


def test_a_refused_claim_is_taken_no_further():
    results = asyncio.run(outcomes(0, 3, 999, finished := set()))
    refused = {int(key) for key, result in results if result == Reason.EASY_QUOTA}
    claimed = {number for number in refused if number % 2}
    assert claimed
    assert refused - finished == claimed


async def paid_outcomes(seed, workers, limit, budget=999):
    """Returns the results as they came, and the candidates that were attempted."""
    rng, kept, seen, attempted = random.Random(seed), [], {}, []

    async def attempt(number, fails):
        if len(attempted) >= budget:
            raise BudgetSpent("Spent.")
        attempted.append(number)
        await wait_a_while()
        return Drop(Reason.AUTHOR_GAVE_UP) if fails else Proposal(number)

    async def check(_):
        return Label(status="verified")

    def room():
        return limit - len(kept)

    each = (Candidate(str(n), functools.partial(attempt, n, rng.random() < 0.4)) for n in range(60))
    pipeline = Pipeline(
        listed(each), Quotas(), check, room, lambda: workers, thrifty=True, eager=True
    )
    async with contextlib.aclosing(pipeline.results()) as results:
        async for tried, result in results:
            seen[tried.key] = result
            kept += [result] * isinstance(result, Checked)
    return seen, attempted


@pytest.mark.parametrize("seed", range(15))
def test_paid_work_in_any_order_makes_the_same_attempts(seed):
    alone, together = (asyncio.run(paid_outcomes(seed, workers, 9)) for workers in (1, 8))
    assert together == alone
    assert len(together[0]) == len(together[1]) > 9


def test_a_spent_budget_loses_no_attempt_that_had_begun():
    seen, attempted = asyncio.run(paid_outcomes(0, 4, 99, budget=10))
    decided = [int(key) for key, result in seen.items() if not isinstance(result, BudgetSpent)]
    assert sorted(decided) == attempted == list(range(10))
    assert len(seen) <= 14


def test_a_worker_that_joins_is_given_work_before_any_attempt_ends(monkeypatch):
    monkeypatch.setattr("boatyard.engine.pipeline._WIDEN_SECONDS", 0.001)
    widths, both = [1], asyncio.Barrier(2)

    async def attempt():
        widths.append(2)
        await both.wait()

    async def keys():
        each = listed(Candidate(key, attempt) for key in "ab")
        pipeline = Pipeline(each, Quotas(), None, lambda: 9, lambda: widths[-1])
        async with asyncio.timeout(20):
            return [tried.key async for tried, _ in pipeline.results()]

    assert asyncio.run(keys()) == ["a", "b"]
