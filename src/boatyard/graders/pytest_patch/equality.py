"""Notices values that pass a test's comparison by being equal to anything."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import types
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import loading
from .protection import is_protected

_PLAIN = frozenset((str, bytes, int, float, bool, type(None), type))
_MAX_PAIRS = 2000
_CALLS = {ast.Eq: "__checked_eq__", ast.In: "__checked_in__"}


class Guard:
    """A pytest plug-in. `found` names each test in which such a value was compared."""

    def __init__(self, protected: Sequence[str], unguarded: Sequence[str]) -> None:
        self.found: set[str] = set()
        self._protected, self._unguarded = protected, set(unguarded)
        self._test = ""
        vars(builtins).update({_CALLS[ast.Eq]: self._equal, _CALLS[ast.In]: self._within})
        for name in ("Equal", "AlmostEqual", "SequenceEqual", "DictEqual", "CountEqual"):
            self._wrap(f"assert{name}", self._inspect)
        self._wrap("assertIn", self._inspect_member)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid

    def transform_for(self, path: str) -> loading.Transform | None:
        guarded = path not in self._unguarded and is_protected(path, self._protected)
        return _route_comparisons if guarded else None

    def _equal(self, left: Any, right: Any) -> Any:
        result = left == right
        self._inspect(left, right)
        return result

    def _within(self, member: Any, container: Any) -> bool:
        result = member in container
        self._inspect_member(member, container)
        return result

    def _wrap(self, name: str, inspect: Callable[[Any, Any], None]) -> None:
        stock = getattr(unittest.TestCase, name)

        @functools.wraps(stock)
        def checked(case: unittest.TestCase, *values: Any, **options: Any) -> None:
            stock(case, *values, **options)
            if len(values) > 1:
                inspect(values[0], values[1])

        setattr(unittest.TestCase, name, checked)

    def _inspect_member(self, member: Any, container: Any) -> None:
        if type(container) in (list, tuple):
            self._inspect([member] * len(container), container)
        elif _is_custom(container, "__contains__"):
            with contextlib.suppress(Exception):
                if any(decoy in container for decoy in _decoys(member)):
                    self._note()

    def _inspect(self, left: Any, right: Any) -> None:
        pairs = [(left, right)]
        for one, other in pairs:
            if one is other or (type(one) in _PLAIN and type(other) in _PLAIN):
                continue
            if _equals_a_decoy(one, other) or _equals_a_decoy(other, one):
                self._note()
            pairs += (pair for _, pair in zip(range(_MAX_PAIRS - len(pairs)), _parts(one, other)))

    def _note(self) -> None:
        self.found.add(f"a value equal to anything in {self._test}")


def _parts(one: Any, other: Any) -> Iterator[tuple[Any, Any]]:
    """Reads containers through the built-in types, so that no code of the work's runs."""
    kinds = type(one), type(other)
    if all(issubclass(kind, (list, tuple)) for kind in kinds):
        yield from zip(_elements(one), _elements(other))
    elif all(issubclass(kind, dict) for kind in kinds):
        named = {key: value for key, value in dict.items(other) if type(key) in _PLAIN}
        yield from (
            (value, named[key])
            for key, value in dict.items(one)
            if type(key) in _PLAIN and key in named
        )
    elif kinds[0] is kinds[1] and hasattr(kinds[0], "__dataclass_fields__"):
        yield getattr(one, "__dict__", None), getattr(other, "__dict__", None)


def _elements(sequence: Any) -> Iterator[Any]:
    return (list.__iter__ if issubclass(type(sequence), list) else tuple.__iter__)(sequence)


def _is_custom(value: Any, method: str) -> bool:
    found = getattr(type(value), method, None)
    built_in = (types.WrapperDescriptorType, types.MethodDescriptorType)
    return found is not None and not isinstance(found, built_in)


def _equals_a_decoy(suspect: Any, other: Any) -> bool:
    if _is_custom(suspect, "__eq__"):
        for decoy in _decoys(other):
            with contextlib.suppress(Exception):
                if suspect == decoy:
                    return True
    return False


def _decoys(value: Any) -> list[object]:
    """Values unlike `value`: one of no known type and, where possible, one of its own type."""
    kind = type(value)
    like: object = object()
    if kind is str:
        like = f"{value}\x00decoy"
    elif kind is bytes:
        like = value + b"\x00decoy"
    elif kind in (int, float):
        like = -value - 7919
    elif kind in (list, tuple, set):
        like = kind([*value, like])
    elif kind is dict:
        like = {**value, like: like}
    elif _is_custom(value, "__eq__") and not hasattr(kind, "__del__"):
        with contextlib.suppress(TypeError, AttributeError):
            like = _with_other_fields(value)
    return [like, object()]


def _with_other_fields(value: Any) -> object:
    """Built without the class's own code, which could have effects that a test would see."""
    twin = object.__new__(type(value))
    slots = (
        name
        for kind in type(value).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType)
    )
    fields = [*slots, *(object.__getattribute__(value, "__dict__") if _has_dict(twin) else ())]
    for name in fields:
        object.__setattr__(twin, name, object())
    return twin if fields else object()


def _has_dict(value: object) -> bool:
    return type(value).__dictoffset__ != 0


def _route_comparisons(node: ast.AST) -> None:
    for block in loading.blocks(node):
        for statement in block:
            if isinstance(statement, ast.Assert):
                statement.test = _routed(statement.test)
            else:
                _route_comparisons(statement)


def _routed(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.BoolOp):
        test.values = [_routed(value) for value in test.values]
    elif isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _CALLS:
        name = ast.copy_location(ast.Name(_CALLS[type(test.ops[0])], ast.Load()), test)
        return ast.copy_location(ast.Call(name, [test.left, *test.comparators], []), test)
    return test
