"""Environments that are broken on purpose, around a project that is not, after CLI-Gym."""

import contextlib
import functools
import hashlib
import random
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from pydantic import Field, field_validator

from boatyard.recipes.cli_gym import catalogue
from boatyard.recipes.cli_gym.catalogue import KINDS, area_of
from boatyard.recipes.cli_gym.inventing import INVENTED, Inventor, directions
from boatyard.recipes.cli_gym.inversion import Inversion, invert
from boatyard.recipes.cli_gym.sound import SoundEnvironment
from boatyard.recipes.cli_gym.tasks import draft_of, reworded
from boatyard.recipes.contract import Candidate, Context, Drop, Proposal, Quota, Work
from boatyard.recipes.options import Options
from boatyard.recipes.parts.built_project import PROJECT_FLAGS, open_project
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Label
from boatyard.task.reasons import Reason

_ROUNDS = 10


class CliGymOptions(Options, frozen=True):
    faults: tuple[str, ...] = Field(
        (),
        description="The kinds or areas of fault to use, or `invented` for a model's. "
        "By default all, with `invented` if there is a model.",
    )
    max_faults: int = Field(2, ge=1, le=3, description="The most built-in faults in one task.")

    @field_validator("faults")
    @classmethod
    def _known(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        known = [*sorted(set(map(area_of, KINDS))), *KINDS, INVENTED]
        if unknown := [word for word in given if word not in known]:
            raise ValueError(f"{unknown[0]!r} is none of {', '.join(known)}")
        return given


class CliGym:
    """Breaks a Python project's environment, and not its source, until sampled tests fail. The
    task is to repair it. With a model, an agent also invents faults, and reports are in its words.
    """

    source = "repository"
    needs_model = False
    example = "boatyard generate pypi:sqlparse --recipe cli_gym --limit 20 --out tasks"
    flags = tuple(flag for flag in PROJECT_FLAGS if flag != "--service")
    options = CliGymOptions

    @contextlib.asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Work]:
        options = self.options.read(context.settings.options)
        if INVENTED in options.faults and not context.caller:
            raise BoatyardError("Invented faults need a model.", "Name one with --model.")
        if context.settings.services:
            raise BoatyardError(
                "cli_gym's grader stops all that is running, so it cannot use --service.",
                "Leave it out. Tests that need the service are then not used.",
            )
        async with open_project(context) as project:
            sound = SoundEnvironment(project, context)
            context.stage("Running the tests as the tasks' user")
            await sound.examine()
            plans = list(_plans(options, context))
            yield Work(project.repository.source, _candidates(sound, plans), len(plans))


def _candidates(sound: SoundEnvironment, plans: Sequence[Sequence[str]]) -> Iterator[Candidate]:
    turns = directions(sound.context.seed)
    for number, kinds in enumerate(plans):
        key, direction = f"{number}:{'+'.join(kinds)}", next(turns) if INVENTED in kinds else ""
        yield Candidate(key, functools.partial(_attempt, sound, key, kinds, direction))


def _plans(options: CliGymOptions, context: Context) -> Iterator[Sequence[str]]:
    """Each round has every kind once. The first has them alone; later ones add other areas."""
    rng, wanted = random.Random(f"{context.seed}:faults"), set(options.faults)
    kinds = [kind for kind in KINDS if not wanted or wanted & {kind, area_of(kind)}]
    invents = context.caller and (not wanted or INVENTED in wanted)
    for turn in range(_ROUNDS):
        for kind in rng.sample(kinds, len(kinds)) or [INVENTED] * len(KINDS):
            if invents:
                yield [INVENTED]
            if kind != INVENTED:
                others = {area_of(other): other for other in rng.sample(kinds, len(kinds))}
                del others[area_of(kind)]
                yield [kind, *others.values()][: 1 + turn % options.max_faults]


async def _attempt(
    sound: SoundEnvironment, key: str, kinds: Sequence[str], direction: str
) -> Proposal | Drop:
    rng, caller = random.Random(f"{sound.context.seed}:{key}"), sound.context.caller
    labels: Sequence[Label] = ()
    if caller and direction:
        inventor = Inventor(sound, sound.sample(rng))
        inversion, labels = await inventor.invent(caller.tab(key), direction), inventor.labels
    else:
        inversion = await _built_in(sound, kinds, rng)
    if isinstance(inversion, Drop):
        return inversion
    draft = draft_of(sound, inversion)
    # Another name for a folder, or another sample of tests, does not make another task.
    error = re.sub(r"/[\w./-]+", "", inversion.symptom.partition("\n")[0])
    look = f"{sorted(inversion.fault.kinds)} {direction} {error}"
    quota = Quota(hashlib.sha256(look.encode()).hexdigest()[:24], Reason.DUPLICATE, most=1)
    finish = (
        functools.partial(reworded, draft, sound, inversion, caller.tab(key)) if caller else None
    )
    return Proposal(draft, (quota,), finish=finish, labels=tuple(labels))


async def _built_in(
    sound: SoundEnvironment, kinds: Sequence[str], rng: random.Random
) -> Inversion | Drop:
    sample = sound.sample(rng)
    functions = list(catalogue.functions_reached(sound.project, sample.mask))
    try:
        faults = [
            catalogue.draw(kind, sound.health.facts, sound.workspace, functions, rng)
            for kind in kinds
        ]
    except catalogue.NotApplicable:
        return Drop(Reason.FAULT_NOT_APPLICABLE)
    return await invert(sound, faults, sample)
