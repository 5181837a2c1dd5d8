"""Tries a fault on the sound environment: what it breaks, how that looks, and what mends it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from boatyard.recipes.cli_gym.catalogue import Fault
from boatyard.recipes.cli_gym.sound import Bed, Sample, SoundEnvironment
from boatyard.recipes.contract import Drop
from boatyard.task.errors import ProjectError
from boatyard.task.reasons import Reason

_SHOWN, _MOST_LINES, _LONGEST = 3000, 4, 200
_UNSTEADY = re.compile(r" in \d+\.\d+s.*|\x1b\[[\d;]*m|(?<= at )0x[\da-f]+|(?<=/tmp)\w{8}\b")


@dataclass(frozen=True)
class Inversion:
    """`broken` are the sample's tests that fail. `symptom` is cut from what its command printed."""

    fault: Fault
    sample: Sample
    broken: tuple[str, ...]
    symptom: str


class _Failed(Exception):
    def __init__(self, reason: Reason, note: str, log: str = "") -> None:
        self.drop = Drop(reason, f"{note}\n{log[-_SHOWN:]}".strip())


async def invert(
    sound: SoundEnvironment, faults: Sequence[Fault], sample: Sample
) -> Inversion | Drop:
    """Each fault of several must break the sample alone, so that none is there for show.

    The reference repair is left to the checks, which run it on the task's own image.
    """
    try:
        for fault in faults if len(faults) > 1 else ():
            async with sound.open() as bed:
                await _Trial(sound, bed, sample).harm(fault)
        async with sound.open() as bed:
            return await _Trial(sound, bed, sample).invert(sum(faults[1:], faults[0]))
    except _Failed as failed:
        return failed.drop
    except ProjectError as error:
        return Drop(Reason.TOO_BROAD, error.cause)


class _Trial:
    def __init__(self, sound: SoundEnvironment, bed: Bed, sample: Sample) -> None:
        self._bed, self._sample, self._suite = bed, sample, sound.health.suite
        self._python = (sound.health.facts.interpreter, "-E", "-S")

    async def harm(self, fault: Fault) -> str:
        """Returns the symptom."""
        sample = self._sample
        await self._run(fault.damage, Reason.FAULT_NOT_APPLICABLE, "The damage")
        # Hundreds of long tracebacks would take longer than the tests, and are not shown anyway.
        command = [*sample.command[:-1], f"{sample.command[-1]} --tb=short"]
        plain = await self._bed.ask(self._python, "plain", command=command, seconds=sample.seconds)
        if plain["code"] is None:
            raise _Failed(Reason.HANGS, "After the damage, the tests do not end.")
        if not plain["code"]:
            raise _Failed(Reason.NOT_CAUGHT, "After the damage, the tests still pass.")
        return symptom_of(plain["output"])

    async def invert(self, fault: Fault) -> Inversion:
        symptom = await self.harm(fault)
        broken, problems, _ = await self._grade()
        if problems:
            raise _Failed(Reason.TOO_BROAD, f"After the damage: {'; '.join(problems[:5])}.")
        if not broken:
            raise _Failed(Reason.NOT_CAUGHT, "After the damage, the graded tests still pass.")
        await self._run(fault.other, Reason.UNFAIR_TESTS, "The other repair")
        left, problems, log = await self._grade()
        if left or problems:
            why = "; ".join(problems[:5]) or f"{len(left)} tests fail"
            raise _Failed(Reason.UNFAIR_TESTS, f"After the other repair: {why}.", log * bool(left))
        return Inversion(fault, self._sample, broken, symptom)

    async def _run(self, script: str, reason: Reason, what: str) -> None:
        has_worked, log = await self._bed.run(script)
        if not has_worked:
            raise _Failed(reason, f"{what} ended with an error.", log)

    async def _grade(self) -> tuple[tuple[str, ...], list[str], str]:
        tests, seconds = self._sample.tests, self._sample.seconds
        verdict = await self._bed.ask(
            self._python, "graded", suite=self._suite, tests=tests, seconds=seconds
        )
        failing = tuple(test for test in tests if verdict["outcomes"].get(test) != "passed")
        return failing, verdict["problems"], verdict["log"]


def symptom_of(output: str) -> str:
    """What a person would paste, without what differs between runs."""
    lines = [_UNSTEADY.sub("", line).rstrip() for line in output.splitlines()]
    lines = [line for line in lines if line.strip()]
    listed = sorted({line for line in lines if re.match(r"(FAILED|ERROR) \S+\.py", line)})
    errors = Counter(sorted(line for line in lines if re.match(r"E {3,}[\w.]+(: |$)", line)))
    if listed:
        commonest = [line for line, _ in errors.most_common(1)]
        shown = [*commonest, *(line.partition(" - ")[0] for line in listed[:_MOST_LINES])]
        shown += ["..."] * (len(listed) > _MOST_LINES) + [lines[-1].strip("= ")]
    else:
        has_traceback = any("Traceback (most recent" in line for line in lines)
        shown = lines[-1:] if has_traceback else lines[-_MOST_LINES:]
    return "\n".join(line[:_LONGEST] for line in shown)
