"""Makes the sample tasks of a recipe: `make.py RECIPE FOLDER here|ADDRESS`."""

import functools
import importlib
import sys
from pathlib import Path

import boatyard

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    recipe, folder, where = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    boatyard.generate = functools.partial(boatyard.generate, ray=None if where == "here" else where)
    importlib.import_module("conftest")
    importlib.import_module("recipes.test_contract").make(
        recipe, folder, folder / f"{recipe}-{where}"
    )
