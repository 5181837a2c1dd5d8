"""Finds recipes, ours and third parties', through the `boatyard.recipes` entry point."""

from dataclasses import dataclass
from importlib.metadata import entry_points

from boatyard.recipes.contract import Recipe
from boatyard.task.errors import BoatyardError

_GROUP = "boatyard.recipes"


@dataclass(frozen=True)
class RecipeInfo:
    name: str
    source: str
    needs_model: bool


def load_recipe(name: str) -> Recipe:
    points = entry_points(group=_GROUP)
    if name not in points.names:
        known = ", ".join(sorted(points.names))
        raise BoatyardError(f"There is no recipe named {name!r}.", f"Use one of: {known}.")
    recipe: Recipe = points[name].load()()
    return recipe


def list_recipes() -> list[RecipeInfo]:
    recipes = {name: load_recipe(name) for name in sorted(entry_points(group=_GROUP).names)}
    return [RecipeInfo(name, r.source, r.needs_model) for name, r in recipes.items()]
