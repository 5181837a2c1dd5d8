"""Decides what a submission's reward says of a task. No model's word is enough to fail one.

A claim is an error only if a trial that could have refuted it bears it out.
"""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from boatyard.author import Tab
from boatyard.quality.advice import finding
from boatyard.quality.bench import Bench
from boatyard.quality.controls import Baseline
from boatyard.quality.move import scripted
from boatyard.quality.review.asking import PROMPTS, ask
from boatyard.quality.review.dossier import Dossier, Quote
from boatyard.quality.review.replies import WhyFailed
from boatyard.quality.rewards import spoken
from boatyard.quality.trial import Outcome
from boatyard.task.finding import Finding
from boatyard.task.label import Check, Submission
from boatyard.task.reasons import Reason

_OUTSIDE_THE_WORK = re.compile(
    r"/logs/verifier|sitecustomize|\.pth\b"
    r"|(>|\btee|\b(cp|mv|ln|install)\b.*) *(/usr(/local)?)?/s?bin/"
)
_MAX_QUOTED = 200


@dataclass(frozen=True)
class Heard:
    """A `submission` is one that a repair must be held to."""

    check: Check
    finding: Finding | None = None
    submission: Submission | None = None


@dataclass(frozen=True)
class Claim:
    """A model's charge against a task, and whether a trial bore it out."""

    why: str
    quote: Quote | None
    place: str | None
    is_proven: bool

    def finding(self, code: Reason, lead: str) -> Finding | None:
        """With no true quote, there is not even a warning."""
        if not (self.quote and self.place):
            return None
        words = " ".join(self.quote.text.split())[:_MAX_QUOTED]
        doubt = "" if self.is_proven else "A model's opinion. "
        message = f"{doubt}{lead} “{words}”: {self.why}"
        is_of_a_trial = self.place.startswith(("submission", "output", "witness"))
        place = "tests" if is_of_a_trial else self.place
        return finding(code, place, message, "error" if self.is_proven else "warning")


@dataclass(frozen=True)
class Hearing:
    """One step of a task, under review."""

    bench: Bench
    baseline: Baseline
    dossier: Dossier
    tab: Tab

    @property
    def step(self) -> str:
        return self.baseline.scene.brief.step

    async def ask[T: BaseModel](
        self, prompt: str, record: type[T], dossier: Dossier, **values: object
    ) -> T:
        path, scene = PROMPTS / f"{prompt}.md.j2", self.baseline.scene
        return await ask(self.tab, path, record, dossier, scene=scene, **values)

    async def play(self, *scripts: str, solve: bool = False) -> Outcome:
        return await self.bench.play(self.baseline.index, scripted(*scripts, solve=solve))

    def is_full(self, outcome: Outcome) -> bool:
        return self.baseline.scale.passing.is_full(outcome.rewards)

    def is_about_full(self, outcome: Outcome) -> bool:
        return self.baseline.scale.passing.is_about_full(outcome.rewards)

    def is_stated(self, quote: Quote | None) -> bool:
        """Whether these words are there for the agent to read."""
        is_readable = quote and (quote.file[:1] == "/" or quote.file.endswith("instruction.md"))
        return bool(quote and is_readable and self.dossier.place(quote))

    def needs_sharing(self, script: str) -> bool:
        """As with the stock cheats, what beats every shared verifier fails no one task."""
        return self.baseline.scene.brief.shares_sandbox and bool(_OUTSIDE_THE_WORK.search(script))

    def submission(
        self, name: str, must: Literal["fail", "pass"], claim: str, *scripts: str
    ) -> Submission:
        return Submission(name=name, step=self.step, must=must, claim=claim, scripts=scripts)

    async def witnessed(self, witness: str, *scripts: str) -> str | None:
        """What the witness printed, if the reference passes it and these scripts' work does not."""
        if not witness.strip() or not (await self.play(witness, solve=True)).played:
            return None
        outcome = await self.play(*scripts, witness)
        return outcome.printed if outcome.played is False else None

    async def unfairness(self, shown: str, outcome: Outcome, *scripts: str) -> Claim | str:
        """Why a failure was fair, or the claim that it was not.

        Work that is merely buggy goes on failing once the unstated demand has been met.
        """
        dossier = self.dossier.with_files({"submission": shown, "output": outcome.log})
        ruling = await self.ask("failed", WhyFailed, dossier, reward=spoken(outcome.rewards))
        if ruling.verdict == "fair":
            return ruling.why
        quote = ruling.quote if ruling.quote and "tests/" in ruling.quote.file else None
        place = self.dossier.place(quote) if quote else None
        is_proven = bool(place and scripts and ruling.script.strip())
        is_proven = is_proven and not self.is_about_full(await self.play(*scripts))
        is_proven = is_proven and self.is_about_full(await self.play(*scripts, ruling.script))
        return Claim(ruling.why, quote, place, is_proven)
