"""What every authoring agent works at: its inputs, its draft, and `check` and `skip`."""

import asyncio
import contextlib
import shutil
import tarfile
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from harbor.environments.base import BaseEnvironment

from boatyard.author.agents.fetching import Unfit, fetch
from boatyard.author.caller import Tab
from boatyard.author.errors import NoAnswer
from boatyard.author.job import Ending, Feedback, Job, Outcome
from boatyard.author.prompting import PROMPTS, render
from boatyard.author.workbench import must, put
from boatyard.task.errors import OutputError, SandboxError

_HERE = Path(__file__).parent
_DESK = "/var/lib/desk"
_LONGEST_FEEDBACK = 16_000


class Desk:
    """`skip` is the reason that the agent gave for giving up, and its words."""

    def __init__(self, sandbox: BaseEnvironment, job: Job, scratch: Path, tab: Tab) -> None:
        self.sandbox, self.job, self._scratch, self._tab = sandbox, job, scratch, tab
        self._secrets, self._seconds = tab.caller.secrets, tab.caller.authoring.creator_timeout_sec
        self._draft: Path | None = None
        self._checks, self._is_checking = 0, False
        self._begin()

    def _begin(self) -> None:
        self._left, self._digest, self.skip = self.job.max_checks, "", ("", "")
        self._last = Feedback(False, "No draft was checked.")

    @property
    def is_over(self) -> bool:
        return self._last.passed or self.is_skipped or self._left <= 0

    @property
    def is_skipped(self) -> bool:
        return bool(self.skip[0])

    def rules(self, *, waits: bool) -> str:
        """`waits` is whether `check` itself waits for the result, as it does after `listen`."""
        return render(PROMPTS / "desk.md.j2", job=self.job, waits=waits)

    async def sit(self, converse: Callable[[], Awaitable[str | None]]) -> Outcome:
        """One spell of work, with fresh limits. `converse` may say why it stopped short."""
        self._begin()
        self._is_checking = False
        try:
            async with asyncio.timeout(self._seconds) as limit:
                return self._outcome("failed", await converse() or "")
        except TimeoutError:
            if not limit.expired():
                raise
            if error := self._tab.caller.failing(self._tab.key):
                raise error from None  # The time went on the model's failures.
            return self._outcome("timeout", f"The author ran past its {self._seconds:g} s.")
        except NoAnswer as error:
            return self._outcome("refused" if error.kind == "refused" else "failed", error.cause)
        except SandboxError as error:
            if self._is_checking:  # A fault of the host's, which says nothing of this job.
                raise
            return self._outcome("failed", f"The author wrecked its sandbox. {error.cause}")

    async def wants_check(self) -> bool:
        """Reads what `check` and `skip` have left since the last look."""
        script = f"cd {_DESK} || exit; rm asked && echo asked; head -c 2000 skipped; rm -f skipped"
        result = await self.sandbox.exec(f"exec 2>/dev/null; {script}", cwd="/", timeout_sec=120)
        said = result.stdout or ""
        reason, _, why = said.removeprefix("asked\n").partition("\n")
        if reason in self.job.skips:
            self.skip = (reason, self._secrets.hide(" ".join(why.split())))
        return said.startswith("asked") and not self.is_skipped

    async def listen(self) -> None:
        await must(self.sandbox, f"mkdir -p {_DESK}; rm -f {_DESK}/asked; : >{_DESK}/listening")

    async def until_asked(self) -> None:
        # Short waits, since some environments leave a command running when nobody waits for it.
        script = f"for _ in {{1..100}}; do [ -e {_DESK}/asked ] && exit; sleep 0.2; done; exit 1"
        while (await self.sandbox.exec(script, cwd="/")).return_code:
            await asyncio.sleep(0.1)
        await self.sandbox.exec(f"rm -rf {_DESK}/asked", cwd="/")

    async def answer(self, feedback: Feedback) -> None:
        await put(self.sandbox, f"{_DESK}/next", f"{int(not feedback.passed)}\n{feedback.text}\n")
        await self.sandbox.exec(f"mv -f {_DESK}/next {_DESK}/answer", cwd="/")

    async def check(self) -> Feedback:
        """Checks /draft as it is now. The text says what the agent may do next."""
        if self._left <= 0:
            return Feedback(False, "No check is left. Stop now.")
        folder = Path(tempfile.mkdtemp(dir=self._scratch), "draft")
        try:
            digest = await fetch(self.sandbox, folder, self.job.max_mib, self._secrets)
            if digest == self._digest:
                return self._shown(is_same=True)
            self._is_checking = True
            self._last = await self.job.check(folder)
            self._is_checking = False
            self._digest, self._checks = digest, self._checks + 1
            self._draft, folder = folder, self._draft or self._scratch / "none" / "draft"
        except Unfit as unfit:
            self._digest, self._last = "", Feedback(False, str(unfit))
        finally:
            shutil.rmtree(folder.parent, ignore_errors=True)
        self._left -= 1
        return self._shown(is_same=False)

    async def save(self, shelf: Path) -> str | None:
        """Packs /draft into that folder, and gives the file's name, unless it is unfit to take."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            folder = Path(scratch, "draft")
            try:
                name = f"{await fetch(self.sandbox, folder, self.job.max_mib, self._secrets)}.tar"
            except Unfit:
                return None
            try:
                shelf.mkdir(mode=0o700, exist_ok=True)
                with tarfile.open(shelf / f"{name}.part", "w") as archive:
                    archive.add(folder, ".")
                return (shelf / f"{name}.part").replace(shelf / name).name
            except OSError as error:
                raise OutputError(f"A draft cannot be kept: {error}", "Free some space.") from None

    async def restore(self, packed: Path) -> None:
        await self.sandbox.upload_file(packed, "/tmp/.kept.tar")
        await must(
            self.sandbox, "find /draft -mindepth 1 -delete; tar -C /draft -xof /tmp/.kept.tar"
        )

    def _shown(self, *, is_same: bool) -> Feedback:
        text, half = self._secrets.hide(self._last.text), _LONGEST_FEEDBACK // 2
        if len(text) > _LONGEST_FEEDBACK:
            text = f"{text[:half]}\n[...]\n{text[-half:]}"
        values = {"passed": self._last.passed, "left": self._left, "is_same": is_same}
        return Feedback(self._last.passed, render(PROMPTS / "checked.md.j2", text=text, **values))

    def _outcome(self, ending: Ending, why: str) -> Outcome:
        """`ending` and `why` apply unless the draft passed or the job was skipped."""
        if self.is_skipped:
            return Outcome("skipped", None, *self.skip, self._checks)
        if self._last.passed:
            return Outcome("passed", self._draft, checks=self._checks)
        message = self._secrets.hide(f"{why}\n{self._last.text}".strip())
        return Outcome(ending, self._draft, "", message, self._checks)


@contextlib.asynccontextmanager
async def open_desk(sandbox: BaseEnvironment, job: Job, tab: Tab) -> AsyncIterator[Desk]:
    with tempfile.TemporaryDirectory(prefix="boatyard-") as name:
        scratch = Path(name)
        shutil.copytree(_HERE / "bin", scratch / "desk" / "bin")
        (scratch / "desk" / "reasons").write_text("".join(f"{reason}\n" for reason in job.skips))
        folders = {_DESK: scratch / "desk", **({"/draft": job.start} if job.start else {})}
        files: dict[str, Path] = {}
        for label, path in job.inputs.items():
            (folders if path.is_dir() else files)[f"/inputs/{label}"] = path
        await sandbox.ensure_dirs([*folders, *(f.rpartition("/")[0] for f in files)], chmod=False)
        for target, path in folders.items():
            await sandbox.upload_dir(path, target)
        for target, path in files.items():
            await sandbox.upload_file(path, target)
        owner = await must(sandbox, 'echo "$(id -u):$(id -g)"')
        await must(sandbox, (_HERE / "set_up.sh").read_text(), "root", OWNER=owner)
        yield Desk(sandbox, job, scratch, tab)
