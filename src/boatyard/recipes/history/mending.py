"""Has an agent mend an environment that could not be built, and keeps what it found."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from boatyard.author import Caller, Feedback, Job, open_author, render
from boatyard.recipes.contract import Context
from boatyard.recipes.history.eras import Anchor, Eras
from boatyard.recipes.history.repo import Repo
from boatyard.sandbox import cache_dir
from boatyard.task.atomic import replace_text

type Trouble = Callable[[str], Awaitable[str]]

PROMPTS = Path(__file__).with_name("prompts")
_MAX_SCRIPT_BYTES = 20_000
_SKIPS = {"no_environment": "no install can work, as when a dependency no longer exists anywhere"}


def read_install(draft: Path) -> str:
    """Empty unless the draft has a script that may be taken."""
    path = draft / "install.sh"
    is_fit = path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_SCRIPT_BYTES
    return path.read_text(errors="replace").strip() if is_fit else ""


class Mender:
    """An era gets one agent. A script that mended another era, in any run, is tried first."""

    def __init__(self, repo: Repo, context: Context, caller: Caller, eras: Eras) -> None:
        self._repo, self._context, self._caller, self._eras = repo, context, caller, eras
        self._turn = asyncio.Lock()

    async def mend(self, anchor: Anchor, evidence: str, trouble: Trouble) -> str:
        """An install command, or nothing. `trouble` says what is still wrong with one."""
        memory, key = self._context.memory, f"mend {anchor.commit}"
        async with self._turn:
            if key not in memory:
                memory[key] = await self._find(anchor, key, evidence, trouble)
        return memory[key]

    async def _find(self, anchor: Anchor, key: str, evidence: str, trouble: Trouble) -> str:
        history = self._repo.history
        shelf = cache_dir() / "mended" / _digest(f"{history.source} {history.subdir}")
        own = shelf / f"{_digest(anchor.fingerprint)}.sh"
        latest = sorted(shelf.glob("*.sh"), key=lambda path: (path == own, path.stat().st_mtime))
        for known in (path.read_text() for path in latest[-1:]):
            if not await trouble(known):
                return known
        if install := await self._ask(anchor, key, evidence, trouble):
            shelf.mkdir(parents=True, exist_ok=True)
            replace_text(own, install)
        return install

    async def _ask(self, anchor: Anchor, key: str, evidence: str, trouble: Trouble) -> str:
        async def check(draft: Path) -> Feedback:
            if not (install := read_install(draft)):
                return Feedback(False, "/draft/install.sh is missing, empty or over 20 kB.")
            wrong = await trouble(install)
            return Feedback(not wrong, wrong)

        repository, _ = await self._eras.snapshot(anchor.commit)
        language = self._repo.toolchain.language
        brief = render(PROMPTS / "mend.md.j2", day=anchor.day, language=language, evidence=evidence)
        job = Job(brief, check, inputs={"project": repository.root}, skips=_SKIPS, max_mib=1)
        async with open_author(self._caller.tab(key), job) as author:
            outcome = await author.work()
            is_mended = outcome.ending == "passed"
            return read_install(outcome.draft) if outcome.draft and is_mended else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
