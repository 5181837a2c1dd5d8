"""Splits the text of a seed file into rows, each with the line that it begins on."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml

type Shape = Mapping[str, tuple[str, ...]]
"""Each field, and its other names. Every seed has the first, which plain text fills."""
type Rows = Iterator[tuple[int, object]]

TEXTS = (".txt", ".md", ".markdown", ".rst")
_HEADER_WITHIN = 20
_COLLECTIONS = ("items", "rows", "records", "entries", "data", "results", "posts", "threads")
_GAP = re.compile(r"[\s,]*")
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


class Broken(Exception):
    """Stands for a row that cannot be read, and says why."""


class _Loader(yaml.SafeLoader):
    """Leaves values as they were typed: an answer may be `no` or 1.10."""


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def field_name(key: object) -> str:
    """`Accepted Answer`, `acceptedAnswer` and `accepted-answer` are all `accepted_answer`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)).lower()))


def _main_names(shape: Shape) -> set[str]:
    main = next(iter(shape))
    return {main, *shape[main]}


def _wrapped(value: object, shape: Shape) -> str | None:
    """The key that the rows are under, as in {"items": [...]}."""
    if not isinstance(value, dict):
        return None
    lists = [key for key, item in value.items() if isinstance(item, list)]
    if own := _main_names(shape) & set(map(field_name, value)):
        lists = [key for key in lists if _holds_seeds(field_name(key), value[key], own, shape)]
    return max(lists, key=lambda key: len(value[key]), default=None)


def _holds_seeds(name: str, rows: list[object], beside: set[str], shape: Shape) -> bool:
    """A collection may have a title or a description, and one seed its comments or its items."""
    if name not in _COLLECTIONS:
        return bool(rows) and name in ("seeds", f"{next(iter(shape))}s")
    keys = (field_name(key) for row in rows if isinstance(row, dict) for key in row)
    return bool(rows) and (beside == {"title"} or not _main_names(shape).isdisjoint(keys))


def _json_lines(text: str, shape: Shape) -> Rows:
    if re.match(r"\s*(\[|\{\s*\n)", text):
        yield from _json_document(text, shape)
        return
    for number, line in enumerate(io.StringIO(text), 1):
        if line.strip():
            try:
                yield number, _JSON.decode(line.strip().removeprefix("\ufeff").removesuffix(","))
            except (ValueError, RecursionError) as error:
                yield number, Broken(f"It is not valid JSON: {_problem(error)}.")


def _json(text: str, shape: Shape) -> Rows:
    is_lines = re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text)
    return _json_lines(text, shape) if is_lines else _json_document(text, shape)


def _json_document(text: str, shape: Shape) -> Rows:
    position, counted, line, is_in_list = 0, 0, 1, False
    while (position := _past_gap(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if text[position] == ("]" if is_in_list else "["):
            if is_in_list:
                return
            position, is_in_list = position + 1, True
            continue
        try:
            value, end = _JSON.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            cause = f"It is not valid JSON: {_problem(error)}. The rest of the file was not read."
            yield getattr(error, "lineno", line), Broken(cause)
            return
        key = None if is_in_list else _wrapped(value, shape)
        opening = key and re.compile(rf'"{re.escape(key)}"\s*:\s*\[').search(text, position)
        if opening:
            position, is_in_list = opening.end(), True
        else:
            position = end
            yield line, value
    if is_in_list:
        yield line, Broken("The file ends inside its list, so rows may be missing.")


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _yaml(text: str, shape: Shape) -> Rows:
    try:
        loader = _Loader(text)
        while loader.check_node():
            node: Any = loader.get_node()
            value = loader.construct_document(node)
            if key := _wrapped(value, shape):
                node, value = next(v for k, v in node.value[::-1] if k.value == key), value[key]
            if isinstance(value, list):
                for item, row in zip(node.value, value, strict=True):
                    yield item.start_mark.line + 1, row
            elif value is not None:
                yield node.start_mark.line + 1, value
    except yaml.reader.ReaderError as error:
        cause = "It is not UTF-8 text, or holds a control character. Save it as UTF-8."
        yield text.count("\n", 0, error.position) + 1, Broken(cause)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"It is not valid YAML: {_problem(error)}. Its document was not read."
        yield mark.line + 1 if mark else 1, Broken(cause)


def _problem(error: Exception) -> str:
    """Not the whole message, which may quote a password."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return str(getattr(error, "problem", None) or getattr(error, "msg", "")).removesuffix(" at")


def _csv(text: str, shape: Shape) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(io.StringIO(text))
    if not (found := _header(lines, shape)):
        names = " or ".join(sorted(_main_names(shape)))
        yield 1, Broken(f"None of the first {_HEADER_WITHIN} lines names a column {names}.")
        return
    at, delimiter, header = found
    is_lost = False  # After a broken row, a line may be the middle of one of its cells.
    while at < len(lines):
        begins, rest = at + 1, map(lines.__getitem__, range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error:
            at, is_lost = at + 1, True
            yield begins, Broken("A quote in it is not closed, or not doubled.")
            continue
        at += reader.line_num
        if not "".join(cells).strip() or [*map(field_name, cells[: len(header)])] == header:
            continue
        if "".join(cells[len(header) :]).strip() or (is_lost and len(cells) != len(header)):
            cause = f"It has {len(cells)} cells for {len(header)} columns."
            yield begins, Broken(f"{cause} Put a cell that holds {delimiter!r} in quotes.")
        else:
            is_lost = False
            yield begins, {k: v for k, v in zip(header, cells, strict=False) if v.strip()}


def _header(lines: list[str], shape: Shape) -> tuple[int, str, list[str]] | None:
    """The first line that names the main column, as titles may stand above it.

    A title may be that name alone, so a line with more of the columns wins.
    """
    known = {name for field, others in shape.items() for name in (field, *others)}
    headers = [
        (number, delimiter, names)
        for number, line in enumerate(lines[:_HEADER_WITHIN], 1)
        for delimiter in ",;\t|"
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        if _main_names(shape) & set(names := [*map(field_name, cells)])
    ]
    return max(headers, key=lambda header: len(known & set(header[2])), default=None)


def _plain(text: str, _: Shape) -> Rows:
    yield 1, text


READERS: dict[str, Callable[[str, Shape], Rows]] = {
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    **dict.fromkeys(TEXTS, _plain),
}
