"""Decides each flag: as typed, else by --pipeline-opt, else by the config file."""

import contextlib
import copy
import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from boatyard.cli.config.file import read_config
from boatyard.cli.config.names import PIPELINES, RECIPE_OPTIONS, RECIPE_VALUES, recipe_of
from boatyard.cli.config.sources import check_entry, split_sources
from boatyard.cli.config.translate import Layer, translate
from boatyard.cli.options import pairs
from boatyard.sources.forges.access import token_variable
from boatyard.task.errors import BoatyardError

_SOURCES = ("source", "repo", "input_root")
_adapter = functools.cache(TypeAdapter[Any])


@dataclass(frozen=True)
class Flag:
    """`name` is the parameter's, and `spellings` are those of the command line."""

    name: str
    spellings: tuple[str, ...]
    annotation: Any

    def convert(self, key: str, value: object) -> Any:
        kind = get_args(self.annotation)[0]
        if list[str] in get_args(kind):
            if isinstance(value, dict):
                value = [_pair(name, item) for name, item in value.items()]
            value = [_text(item) for item in (value if isinstance(value, list) else [value])]
        elif kind is not bool:
            if isinstance(value, float) and str in (kind, *get_args(kind)):
                raise BoatyardError(f"{key} is read as the number {value}.", "Put it in quotes.")
            value = _text(value)
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            cause = f"{key} has a bad value. {error.errors()[0]['msg']}."
            step = f"It takes what {self.spellings[0]} does: see `boatyard generate --help`."
            raise BoatyardError(cause, step) from None


def resolve(
    flags: Sequence[Flag],
    typed: Mapping[str, Any],
    *,
    config: Path | None,
    pipeline: str | None,
    pipeline_opt: list[str] | None,
    bootstrap_opt: list[str] | None,
    **unused_flags: object,
) -> tuple[list[dict[str, Any]], bool, list[str]]:
    """Each source's flags; whether the file lists them; and what was given that means nothing."""
    by_name = {flag.name: flag for flag in flags}
    spellings = {"pipeline": "pipeline"} | {
        spelling.lstrip("-").replace("-", "_"): flag.name
        for flag in flags
        for spelling in flag.spellings
    }
    options = {
        "pipeline": {"options": _parsed("--pipeline-opt", pipeline_opt)},
        "bootstrap": _parsed("--bootstrap-opt", bootstrap_opt),
    }
    typed = {**typed, **({"pipeline": pipeline} if pipeline else {})}
    shared, entries = split_sources(read_config(config) if config else {})
    first, last = translate(shared, spellings), translate(options, spellings)
    unused = [f"--{name.replace('_', '-')}" for name, value in unused_flags.items() if value]
    lent: dict[str, str] = {}
    if entries is None:
        values, idle = _resolved([first, last], typed, by_name, lent)
        return [values], False, [*dict.fromkeys([*idle, *unused])]
    resolved = []
    for number, entry in entries:
        try:
            own = translate(entry, spellings)
            check_entry(own, _source(typed))
            values, idle = _resolved(copy.deepcopy([first, own, last]), typed, by_name, lent)
        except BoatyardError as error:
            raise BoatyardError(f"Source {number}: {error.cause}", error.next_step) from None
        resolved.append(values)
        unused += idle
    return resolved, True, [*dict.fromkeys(unused)]


def _resolved(
    layers: Sequence[Layer],
    typed: Mapping[str, Any],
    by_name: Mapping[str, Flag],
    lent: dict[str, str],
) -> tuple[dict[str, Any], list[str]]:
    values: dict[str, Any] = {}
    for layer in layers:
        _override(values, _converted(layer, by_name))
    _override(values, typed)
    # First, since a pipeline that is missing here has options that are unknown here.
    if pipeline := values.pop("pipeline", None):
        values["recipe"] = recipe_of(pipeline, values.get("recipe"))
    own = [each for layer in layers for each in _recipe_options(layer, values.get("recipe"))]
    if own:
        values["option"] = [*own, *(values.get("option") or ())]
    for layer in layers:
        if layer.unknown:
            raise next(iter(layer.unknown.values()))
    if str(values.get("out", "")).startswith("hf:/"):
        raise BoatyardError("Tasks are written to a folder, not to a hub.", "Name one with --out.")
    unused = [key for layer in layers for key in layer.unused]
    if (variable := values.pop("token_env", None)) and not _lend_token(variable, values, lent):
        unused.append("the token's variable, which is empty or is for no known forge")
    return values, unused


def _recipe_options(layer: Layer, recipe: str | None) -> Iterator[str]:
    """Takes from the layer those that the recipe has, by its name for them or by Repo2RLEnv's."""
    if not (recipe and layer.options):
        return
    from boatyard.recipes.registry import options_of

    fields, theirs = options_of(recipe).model_fields, RECIPE_OPTIONS.get(recipe, {})
    for key, value in layer.options.items():
        if (name := theirs.get(key, key)) in fields:
            layer.unknown.pop(key, None)
            layer.unused = [each for each in layer.unused if each != key]
            ours, items = RECIPE_VALUES.get(name, {}), value if isinstance(value, list) else [value]
            yield _pair(name, [ours.get(str(item), item) for item in items])


def _pair(name: str, value: object) -> str:
    items = value if isinstance(value, list) else [value]
    return f"{name}={','.join(str(_text(item)) for item in items)}"


def _parsed(flag: str, given: list[str] | None) -> dict[str, object]:
    """Lists, tables and null are JSON. The rest stays text, for each flag to read as it needs."""
    options: dict[str, object] = {}
    for key, text in pairs(flag, given).items():
        options[key] = text
        if text.startswith(("[", "{")) or text == "null":
            with contextlib.suppress(ValueError):
                options[key] = json.loads(text)
    return options


def _converted(layer: Layer, flags: Mapping[str, Flag]) -> dict[str, Any]:
    return {
        name: flags[name].convert(layer.keys[name], value) if name in flags else str(value)
        for name, value in layer.values.items()
    }


def _override(values: dict[str, Any], stronger: Mapping[str, Any]) -> None:
    """What belonged to a source, a model or a recipe goes when that is replaced."""
    outdated: list[str] = []
    old, new = _source(values), _source(stronger)
    if new:
        outdated += [*_SOURCES, *(("ref", "pr", "token_env") if old and old != new else ())]
    for model, prefix in (("model", "llm"), ("llm_fallback", "llm_fallback")):
        if model in values and values[model] != stronger.get(model, values[model]):
            outdated += [f"{prefix}_endpoint", f"{prefix}_key_env"]
    if stronger.get("recipe") not in (None, "native"):
        outdated.append("pipeline")
    if "pipeline" in stronger and values.get("recipe") not in PIPELINES.get(
        stronger["pipeline"], ()
    ):
        outdated.append("recipe")
    for name in outdated:
        values.pop(name, None)
    values.update(stronger)


def _source(values: Mapping[str, Any]) -> str:
    return next((values[name] for name in _SOURCES if values.get(name)), "")


def _lend_token(variable: str, values: Mapping[str, Any], lent: dict[str, str]) -> bool:
    """Puts the token that a config names where it is looked for, by every source of the run."""
    usual = token_variable(_source(values), values.get("forge"))
    if usual and (token := os.environ.get(variable)):
        if lent.setdefault(usual, token) != token:
            cause = f"Its token is not an earlier source's, and a run has only one {usual}."
            raise BoatyardError(cause, "Use one token for both, or list them in two files.")
        os.environ[usual] = token
        return True
    return False


def _text(value: object) -> object:
    """As it would be typed. Otherwise `limit: true` would pass for 1."""
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, int | float) else value
