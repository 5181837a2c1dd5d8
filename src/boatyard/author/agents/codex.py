"""The Codex CLI as an author. Its single calls cannot be replayed, so its drafts are kept."""

import asyncio
import json

from boatyard.author.agents.desk import Desk
from boatyard.author.caller import Tab
from boatyard.author.codex.session import Session, body_for
from boatyard.author.errors import BudgetSpent
from boatyard.author.job import Outcome
from boatyard.author.prompting import PROMPTS, render
from boatyard.author.store import Question
from boatyard.dataset.workers import cancel_all
from boatyard.llm.completion import ModelError

_TURNS = 3


class CodexAuthor:
    def __init__(self, tab: Tab, desk: Desk, session: Session) -> None:
        self._tab, self._desk, self._session = tab, desk, session
        self._store = session.store
        self._notes: list[str] = []
        self._turns, self._has_begun = 0, False

    async def work(self, feedback: str | None = None) -> Outcome:
        self._notes += filter(None, [feedback])
        outcome = await self._desk.sit(self._converse)
        if outcome.ending == "timeout":
            await self._session.stop()
        return outcome

    async def _converse(self) -> None:
        desk = self._desk
        for _ in range(_TURNS):
            self._turns += 1
            if not await self._restore("ended"):
                await self._restore("unfinished")
                try:
                    await self._take_turn()
                except (BudgetSpent, ModelError):
                    await self._keep("unfinished")
                    raise
                await desk.wants_check()
                await self._keep("ended")
            if desk.is_skipped:
                return
            checked = await desk.check()  # It may have gone on editing after its last check.
            if desk.is_over:
                return
            self._notes.append(checked.text)

    async def _take_turn(self) -> None:
        desk, notes = self._desk, self._notes
        prompt = "\n\n".join(notes) or "Go on."
        if not self._session.thread:
            values = {"rules": desk.rules(waits=True), "brief": desk.job.brief.strip()}
            prompt = render(
                PROMPTS / "codex.md.j2", **values, has_begun=self._has_begun, notes=notes
            )
        self._notes = []
        await desk.listen()
        jobs = [asyncio.create_task(self._session.say(prompt)), asyncio.create_task(self._serve())]
        try:
            done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            await cancel_all(jobs)

    async def _serve(self) -> None:
        while True:
            await self._desk.until_asked()
            await self._keep("unfinished")
            await self._desk.answer(await self._desk.check())

    def _question(self, moment: str) -> Question:
        place = f"codex {self._tab.caller.model.name} {moment} {self._turns}"
        brief = self._tab.caller.secrets.hide(self._desk.job.brief)
        return Question.of(self._tab.key, place, [{"role": "user", "content": brief}])

    async def _keep(self, moment: str) -> None:
        if name := await self._desk.save(self._store.drafts):
            state = json.dumps([name, self._desk.skip])
            self._store.keep(self._question(moment), body_for(state))

    async def _restore(self, moment: str) -> bool:
        """Puts back the last draft that an earlier run had at that moment of this turn."""
        kept = self._store.take(question := self._question(moment))
        while moment == "unfinished" and (later := self._store.take(question)):
            kept = later
        if kept is None:
            return False
        name, skip = json.loads(kept.text)
        if not (self._store.drafts / name).is_file():
            return False
        await self._desk.restore(self._store.drafts / name)
        self._desk.skip, self._has_begun = tuple(skip), True
        return True
