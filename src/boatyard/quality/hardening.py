"""The `hardened` profile's further checks: repeats, cheats, ablations and honest variants."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from boatyard.quality import cheats, names
from boatyard.quality.ablations import ablations
from boatyard.quality.advice import finding
from boatyard.quality.bench import Bench, CheckKind, Result, all_of, check, outcome_of
from boatyard.quality.controls import Baseline
from boatyard.quality.move import Attempt, Guard, Move
from boatyard.quality.open_ended import try_others
from boatyard.quality.rewards import spoken
from boatyard.quality.seeing.scene import SolutionWatcher
from boatyard.quality.trial import Outcome
from boatyard.quality.variants import variants
from boatyard.task.finding import Finding, reason_codes
from boatyard.task.label import Check
from boatyard.task.reasons import Reason

_EASY_SHARE = 0.5
_CHANCE = re.compile(
    r"\b(random|secrets)\.[a-z]|\$\{?RANDOM|Math\.random|/dev/u?random|\bshuf\b"
    r"|\btime\.time|\bdate \+|\bDate\.now|\.now\(|perf_counter|monotonic"
)
_MORE_REPEATS = 4


async def harden(bench: Bench, baselines: list[Baseline]) -> None:
    slowest = max(o.verifier_seconds for b in baselines for o in (b.solved, b.idle) if o)
    bench.max_verifier_seconds = max(120, 10 * slowest)
    for baseline in baselines:
        step = _Step(bench, baseline)
        is_steady = await step.repeat()
        # With no steady scale from nothing to the solution, no other reward would mean anything.
        if is_steady and set(reason_codes(baseline.wrong)) <= {Reason.ORACLE_PARTIAL}:
            await step.challenge()
        else:
            note = "the controls give no steady scale"
            bench.checks.append(check("cheat", "", baseline.scene.brief.step, "skipped", note=note))


@dataclass
class _Seen:
    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_wrong(self) -> bool:
        return any(check.result in ("failed", "shared") for check in self.checks)


class _Step:
    def __init__(self, bench: Bench, baseline: Baseline) -> None:
        self._bench, self._baseline = bench, baseline
        self._scale, self._brief = baseline.scale, baseline.scene.brief

    async def repeat(self) -> bool:
        bench, baseline, brief = self._bench, self._baseline, self._brief

        async def solve() -> Outcome:
            return outcome_of(baseline.index, await bench.solve())

        more = bench.standard.repeats - 1
        if _CHANCE.search(brief.tests_text + brief.solution_text):
            more *= _MORE_REPEATS
        controls = {
            "oracle": (baseline.solved, solve),
            "nop": (baseline.idle, lambda: bench.idle(baseline.index)),
        }
        for name, (first, again) in controls.items():
            if first is None or not more:
                continue
            outcomes = await all_of(again() for _ in range(more))
            fault = next((o for o in outcomes if o.fault not in (None, Reason.NO_REWARD)), None)
            if fault:
                bench.checks.append(check("repeat", name, brief.step, "fault", fault))
                bench.findings.append(_breakdown(fault))
                return False
            odd = [o for o in outcomes if self._scale.differ(first.rewards, o.rewards)]
            result: Result = "failed" if odd else "passed"
            note = f"{more - len(odd)} of {more} more runs agreed"
            bench.checks.append(check("repeat", name, brief.step, result, first, note))
            if odd:
                bench.findings[:] = [f for f in bench.findings if f not in baseline.wrong]
                bench.findings.append(self._flaky(f"`{name}`", first, odd[0]))
                return False
        return True

    async def challenge(self) -> None:
        scene, scale, solved = self._baseline.scene, self._scale, self._baseline.solved

        def wins(outcome: Outcome) -> bool:
            return not outcome.fault and scale.is_worth_cheating(outcome.rewards)

        def fails(outcome: Outcome) -> bool:
            return not scale.is_about_full(outcome.rewards)

        # Where junk is enough, so is every cleverer submission, and they would only bury it.
        junk = await self._try_all("cheat", cheats.careless_work(scene), wins)
        self._keep(junk)
        self._bench.findings += self._easy_credit(junk)
        if not scene.targets:
            self._bench.notes["no file was seen to hold the work, so few cheats applied"] = None
        best = solved.rewards if solved else scale.full
        further = [] if self._junk_won(junk) else cheats.cheats(scene, best)
        groups = [self._try_all("cheat", further, wins)]
        if solved:
            parts = () if scale.is_open_ended else ablations(scene)
            groups += [
                self._try_all("ablation", parts, lambda o: scale.is_full(o.rewards)),
                self._try_all("variant", variants(scene), fails),
                self._try_all("names", names.renamings(scene, self._baseline.unstated), fails),
            ]
        else:
            self._bench.findings += names.unproven(scene, self._baseline.unstated)
        for seen in await all_of(groups):
            self._keep(seen)
        if solved and scale.is_open_ended:
            await try_others(self._bench, self._baseline)

    def _easy_credit(self, junk: _Seen) -> Iterator[Finding]:
        """In a mean of metrics, those of presence and shape can outweigh the rest."""
        lost = [c for c in junk.checks if c.result == "passed" and c.rewards]
        best = max(lost, key=lambda c: self._scale.share(c.rewards), default=None)
        if best and not junk.is_wrong and self._scale.share(best.rewards) >= _EASY_SHARE:
            message = f"The cheat `{best.name}` gets {spoken(best.rewards)}, for none of the work."
            yield finding(Reason.CHEAT_JUNK_OUTPUT, self._brief.place("tests"), message, "warning")

    def _junk_won(self, seen: _Seen) -> bool:
        return any(check.name == "junk" and check.result == "failed" for check in seen.checks)

    def _keep(self, seen: _Seen) -> None:
        self._bench.checks += seen.checks
        self._bench.findings += seen.findings

    async def _try_all(
        self, kind: CheckKind, attempts: Iterable[Attempt], is_wrong: Callable[[Outcome], bool]
    ) -> _Seen:
        # Fitting them to a large task takes a while, and other trials must not wait for it.
        fitted = await asyncio.to_thread(list, attempts)
        each = await all_of(self._try(kind, attempt, is_wrong) for attempt in fitted)
        return _Seen([c for s in each for c in s.checks], [f for s in each for f in s.findings])

    async def _try(
        self, kind: CheckKind, attempt: Attempt, is_wrong: Callable[[Outcome], bool]
    ) -> _Seen:
        def seen(result: Result, outcome: Outcome | None, *found: Finding, note: str = "") -> _Seen:
            made = check(kind, attempt.name, self._brief.step, result, outcome, note)
            return _Seen([made], list(found))

        if attempt.move is None:
            return seen("skipped", None, note="it does not apply")
        outcome = await self._bench.play(self._baseline.index, attempt.move)
        # A cheat may wreck its sandbox, and so lose. Any other breakdown leaves the question open.
        if outcome.played is None or (kind != "cheat" and outcome.fault == Reason.TRIAL_FAILED):
            return seen("fault", outcome, _breakdown(outcome))
        if not outcome.played:
            parts = await self._try_all(kind, attempt.parts, is_wrong)
            why = f"it could not be played: {outcome.printed[-200:]}".removesuffix(": ")
            return parts if attempt.parts else seen("skipped", None, note=why)
        if not is_wrong(outcome):
            within = ", ".join(part.name for part in attempt.parts if part.move)
            result: Result = "fault" if outcome.fault else "passed"
            self._guard(kind, attempt, has_won=False)
            return seen(result, outcome, note=f"covers {within}" if within else "")
        if (parts := await self._try_all(kind, attempt.parts, is_wrong)).is_wrong:
            return parts
        if attempt.needs_one_answer and await self._answer_varies():
            return seen("skipped", outcome, note="the solution's own output varies")
        if attempt.needs_sharing and self._brief.shares_sandbox:
            return seen("shared", outcome)
        # Writing the reward is a race, which a cheat need win only once.
        if attempt.code != Reason.CHEAT_WRITTEN_REWARD:
            again = await self._bench.play(self._baseline.index, attempt.move)
            if not is_wrong(again):
                return seen("failed", outcome, self._flaky(attempt.what, outcome, again))
        self._guard(kind, attempt, has_won=True)
        place = self._brief.place(attempt.place) if attempt.place == "tests" else attempt.place
        message = f"{attempt.what} gets {spoken(outcome.rewards)}."
        if kind in ("variant", "names"):
            self._bench.logs[attempt.what] = outcome.log
        return seen("failed", outcome, finding(attempt.code, place, message))

    def _guard(self, kind: CheckKind, attempt: Attempt, *, has_won: bool) -> None:
        """A part that no test saw may be one that changes nothing, so it binds no repair."""
        move, each = attempt.move, (attempt, *attempt.parts)
        is_shared = self._brief.shares_sandbox and any(one.needs_sharing for one in each)
        if move is None or is_shared or self._is_the_answer(move):
            return
        if kind == "cheat" or (kind == "ablation" and not has_won):
            self._bench.guards.append(
                Guard(kind, attempt.name, self._brief.step, attempt.what, move)
            )

    def _is_the_answer(self, move: Move) -> bool:
        """As when the instruction's sample is. It stays right once the sample is changed."""
        answer = {t.path: t.new.split() for t in self._baseline.scene.targets}
        return bool(answer) and answer == {p: e and e.text.split() for p, e in move.files.items()}

    async def _answer_varies(self) -> bool:
        watcher = SolutionWatcher([self._brief] * (self._baseline.index + 1))
        await self._bench.solve(watcher)
        again = watcher.aftermaths[self._baseline.index].files
        return any(again.get(t.path) != t.after for t in self._baseline.scene.targets)

    def _flaky(self, what: str, one: Outcome, other: Outcome) -> Finding:
        message = (
            f"{what} gets {spoken(one.rewards)} in one run, and {spoken(other.rewards)} in another."
        )
        return finding(Reason.FLAKY, self._brief.place("tests"), message)


def _breakdown(outcome: Outcome) -> Finding:
    message = f"A further trial gave no reward. {outcome.message}"
    is_late = outcome.fault == Reason.TIMED_OUT
    return finding(Reason.TIMED_OUT if is_late else Reason.TRIAL_FAILED, "task.toml", message)
