"""Has an agent invent a fault, and revise it from what happens when it is tried."""

import itertools
import random
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from boatyard.author import Feedback, Job, Tab, open_author, render
from boatyard.quality.feedback import feedback
from boatyard.recipes.cli_gym.catalogue import Fault
from boatyard.recipes.cli_gym.inversion import Inversion, invert
from boatyard.recipes.cli_gym.sound import WHEELS, Sample, SoundEnvironment
from boatyard.recipes.cli_gym.tasks import PROMPTS, draft_of
from boatyard.recipes.contract import Drop
from boatyard.recipes.parts.supervision import drop_for
from boatyard.task.errors import ProjectError
from boatyard.task.label import Label, Status
from boatyard.task.reasons import Reason

INVENTED = "invented"
_SCRIPTS = ("damage.sh", "repair.sh", "other.sh")
# Too little for a repair to carry a file that the solver could not get.
_MOST_BYTES = 4000


def directions(seed: int) -> Iterator[str]:
    """They take turns, since an agent does not know what the others have invented."""
    lines = (PROMPTS / "directions.txt").read_text().splitlines()
    return itertools.cycle(random.Random(seed).sample(lines, len(lines)))


class Inventor:
    """`labels` are those that its drafts were given."""

    def __init__(self, sound: SoundEnvironment, sample: Sample) -> None:
        self._sound, self._sample = sound, sample
        self._result: Inversion | Drop = Drop(Reason.AUTHOR_GAVE_UP)
        self.labels: list[Label] = []

    async def invent(self, tab: Tab, direction: str) -> Inversion | Drop:
        sound = self._sound
        brief = render(
            PROMPTS / "invent.md.j2",
            project=sound.name,
            direction=direction,
            workspace=sound.workspace,
            command=shlex.join(self._sample.command),
            count=len(self._sample.tests),
            facts=sound.health.facts,
            wheels=WHEELS,
            most=_MOST_BYTES,
        )
        inputs = {"project": sound.project.repository.root}
        async with open_author(tab, Job(brief, self._check, inputs, max_checks=8)) as author:
            outcome = await author.work()
        if isinstance(self._result, Inversion):
            return self._result
        return replace(drop_for(outcome, self._result.reason), labels=tuple(self.labels))

    async def _check(self, folder: Path) -> Feedback:
        if look := _read(folder / "look.sh"):
            try:
                async with self._sound.open() as bed:
                    _, printed = await bed.run(f"set +eu\n{look}")
            except ProjectError as error:
                return Feedback(False, f"Nothing was checked. {error.cause}")
            return Feedback(False, f"Nothing was checked. look.sh printed:\n{printed}")
        self._result = await self._try([_read(folder / name) for name in _SCRIPTS])
        if isinstance(self._result, Drop):
            return Feedback(False, self._result.note)
        return Feedback(True)

    async def _try(self, scripts: list[str]) -> Inversion | Drop:
        for name, script in zip(_SCRIPTS, scripts, strict=True):
            if not script or len(script.encode()) > _MOST_BYTES:
                note = f"/draft/{name} must be a file of 1 to {_MOST_BYTES} bytes."
                return Drop(Reason.MALFORMED_DRAFT, note)
        if scripts[1].split() == scripts[2].split():
            return Drop(Reason.MALFORMED_DRAFT, "other.sh must differ from repair.sh.")
        inversion = await invert(self._sound, [Fault((INVENTED,), *scripts)], self._sample)
        if isinstance(inversion, Drop):
            return inversion
        assert self._sound.context.check
        examination = await self._sound.context.check(draft_of(self._sound, inversion))
        self.labels.append(label := examination.label)
        if label.status == Status.VERIFIED:
            return inversion
        note = f"The task's solution is repair.sh. {feedback(examination)}"
        return Drop(Reason(label.reason_codes[0]), note)


def _read(path: Path) -> str:
    """A link could lead to any file of the host's."""
    text = path.read_text(errors="replace") if path.is_file() and not path.is_symlink() else ""
    return text.strip() and f"{text.strip()}\n"
