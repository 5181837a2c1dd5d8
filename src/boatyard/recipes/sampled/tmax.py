"""After TMax: a domain, 3 to 5 of its skills, a language, and now and then a real program."""

import random
from pathlib import Path
from typing import Annotated

from pydantic import Field

from boatyard.author import render
from boatyard.recipes.contract import Settings
from boatyard.recipes.sampled.chain import Sampled
from boatyard.recipes.sampled.draws import Draw, DrawOptions, Program, Sampler
from boatyard.recipes.sampled.taxonomy import Part, Taxonomy, Text, Texts, chosen

FEWEST_SKILLS, MOST_SKILLS = 3, 5
_NAME = "tmax"
_WISH = Path(__file__).with_name("prompts") / f"{_NAME}.md.j2"


class Domain(Part, frozen=True):
    skills: Texts = Field(min_length=FEWEST_SKILLS)
    scenarios: Texts = Field(min_length=1)
    programs: tuple[Program, ...] = ()


class Domains(Taxonomy, frozen=True):
    domains: dict[Text, Domain] = Field(min_length=1)
    languages: dict[Text, Annotated[float, Field(gt=0, le=1e6)]] = Field(min_length=1)
    complexities: dict[Text, Text] = Field(min_length=1)


class TmaxOptions(DrawOptions, frozen=True):
    domains: tuple[str, ...] = Field((), description="Draw only from these domains.")
    languages: tuple[str, ...] = Field((), description="Draw only from these languages.")
    program_share: float = Field(
        0.35, ge=0, le=1, description="The share of tasks that are built around a real program."
    )


class Tmax(Sampled):
    """Terminal tasks that combine 3 to 5 skills of a drawn domain in a drawn language, 35% of
    them around a real program that the solution is seen to run. A model writes the task and its
    tests first, and then an environment that must pass the tests of its starting state.
    """

    options = TmaxOptions
    example = f"boatyard generate --recipe {_NAME} --out tasks --limit 5 --model MODEL"

    def sampler(self, source: str, settings: Settings) -> Sampler:
        options, taxonomy = TmaxOptions.read(settings.options), Domains.read(source, _NAME)
        domains = chosen("domains", options.domains, taxonomy.domains)
        languages = chosen("languages", options.languages, taxonomy.languages)

        def draw(rng: random.Random) -> Draw:
            name, domain = rng.choice([*domains.items()])
            count = rng.randint(FEWEST_SKILLS, min(MOST_SKILLS, len(domain.skills)))
            skills = rng.sample(sorted(domain.skills), count)
            [language] = rng.choices([*languages], [*languages.values()])
            axes = {
                "domain": name,
                "skills": "; ".join(skills),
                "language": language,
                "complexity": rng.choice(sorted(taxonomy.complexities)),
                "scenario": rng.choice(sorted(domain.scenarios)),
            }
            program = None
            if domain.programs and rng.random() < options.program_share:
                program = rng.choice(sorted(domain.programs, key=lambda each: each.command))
                axes["program"] = program.command
            values = {**axes, "skills": skills, "program": program}
            return Draw(axes, render(_WISH, taxonomy=taxonomy, **values), language, program)

        return Sampler(_NAME, source, taxonomy.licence, options.count, draw)
