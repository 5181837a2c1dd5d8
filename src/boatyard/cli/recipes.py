"""`boatyard recipes`."""

import dataclasses
import json

import boatyard
from boatyard.cli.options import Json


def recipes(as_json: Json = False) -> None:
    """List the recipes: each one's source, and whether it needs a model."""
    found = boatyard.list_recipes()
    if as_json:
        print(json.dumps({"recipes": [dataclasses.asdict(recipe) for recipe in found]}))
        return
    for recipe in found:
        print(f"{recipe.name:<20}{recipe.source:<14}{'a' if recipe.needs_model else 'no'} model")
