"""A config's `sources`, and its lists of recipes: each pair of the two is a run of its own."""

from collections.abc import Iterator
from typing import Any

from boatyard.cli.config.translate import Layer
from boatyard.task.errors import BoatyardError

type Table = dict[str, Any]

_OF_THE_RUN = (
    *("out", "resume", "dry_run", "workers", "ray", "run_dir", "as_json", "max_spend_usd"),
    *("env", "env_options", "base_aliases", "build_secrets"),
)
_FORM = "Write each as `- pypi:NAME`, or as a table such as `- {source: pypi:NAME, limit: 20}`."


def split_sources(document: Table) -> tuple[Table, list[tuple[int, Table]] | None]:
    """What all share, and each one's own keys with its number. None if there is no list."""
    shared = dict(document)
    listed, usual = shared.pop("sources", None), _take_recipes(shared)
    if "sources" not in document:
        return shared, [(1, {"recipe": recipe}) for recipe in usual] or None
    if not isinstance(listed, list) or not listed:
        raise BoatyardError("`sources` is not a list with something in it.", _FORM)
    if both := {"source", "repo", "input_root", "input-root"} & shared.keys():
        raise BoatyardError(f"The file has both `sources` and `{both.pop()}`.", "Keep one.")
    return shared, [*_entries(listed, usual)]


def _entries(listed: list[Any], usual: list[str]) -> Iterator[tuple[int, Table]]:
    for number, item in enumerate(listed, 1):
        if not item or not isinstance(item, str | dict):
            raise BoatyardError(f"Source {number} is neither a name nor a table.", _FORM)
        own = {"source": item} if isinstance(item, str) else dict(item)
        if [*own] == ["pypi"]:  # YAML's reading of `- pypi: NAME`.
            own = {"source": f"pypi:{own['pypi']}"}
        recipes = _take_recipes(own) or ([] if own.keys() & {"recipe", "pipeline"} else usual)
        yield from [(number, own | {"recipe": recipe}) for recipe in recipes] or [(number, own)]


def _take_recipes(table: Table) -> list[str]:
    if "recipes" in table and "recipe" in table:
        raise BoatyardError("`recipe` and `recipes` are given together.", "Keep one.")
    key = "recipe" if isinstance(table.get("recipe"), list) else "recipes"
    recipes = table.pop(key, None) or []
    return recipes if isinstance(recipes, list) else [recipes]


def check_entry(own: Layer, typed_source: str) -> None:
    if shared := [own.keys[name] for name in _OF_THE_RUN if name in own.values]:
        raise BoatyardError(f"`{shared[0]}` is for the whole run.", "Move it to the top level.")
    if typed_source and own.values.keys() & {"source", "repo", "input_root"}:
        raise BoatyardError(
            "The command names a source, and so does the file.", "Leave the command's out."
        )
