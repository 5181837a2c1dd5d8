"""The text that a check's agent writes: payloads/NAME.LANGUAGE.j2."""

import json
import shlex

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "payloads"),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"python": ascii, "json": json.dumps, "shell": shlex.quote}
_WRITTEN = frozenset(_TEMPLATES.list_templates())


def render(payload: str, language: str, /, **values: object) -> str:
    """Empty where the language has no such payload."""
    name = f"{payload}.{'javascript' if language == 'typescript' else language}.j2"
    return _TEMPLATES.get_template(name).render(values) if name in _WRITTEN else ""
