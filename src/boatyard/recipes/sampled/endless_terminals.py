"""After Endless Terminals: a category, a complexity and a scenario, each drawn evenly."""

import random
from pathlib import Path

from pydantic import Field

from boatyard.author import render
from boatyard.recipes.contract import Settings
from boatyard.recipes.sampled.chain import Sampled
from boatyard.recipes.sampled.draws import Draw, DrawOptions, Sampler
from boatyard.recipes.sampled.taxonomy import Taxonomy, Text, Texts, chosen

_NAME = "endless_terminals"
_WISH = Path(__file__).with_name("prompts") / f"{_NAME}.md.j2"


class Categories(Taxonomy, frozen=True):
    categories: dict[Text, Text] = Field(min_length=1)
    complexities: dict[Text, Text] = Field(min_length=1)
    scenarios: Texts = Field(min_length=1)


class EndlessOptions(DrawOptions, frozen=True):
    categories: tuple[str, ...] = Field((), description="Draw only from these categories.")


class EndlessTerminals(Sampled):
    """Terminal tasks from a drawn category, complexity and scenario. A model writes each task
    and its private truth, then tests of the first and the final state, and only then the
    environment, which is built and mended until the first tests pass.
    """

    options = EndlessOptions
    example = f"boatyard generate --recipe {_NAME} --out tasks --limit 5 --model MODEL"

    def sampler(self, source: str, settings: Settings) -> Sampler:
        options, taxonomy = EndlessOptions.read(settings.options), Categories.read(source, _NAME)
        categories = chosen("categories", options.categories, taxonomy.categories)

        def draw(rng: random.Random) -> Draw:
            axes = {
                "category": rng.choice([*categories]),
                "complexity": rng.choice(sorted(taxonomy.complexities)),
                "scenario": rng.choice(sorted(taxonomy.scenarios)),
            }
            return Draw(axes, render(_WISH, taxonomy=taxonomy, **axes))

        return Sampler(_NAME, source, taxonomy.licence, options.count, draw)
