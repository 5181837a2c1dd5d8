"""New inputs near recorded ones, which keep whatever made those valid.

Nothing states a function's preconditions, so a variation keeps what they are usually about: types,
signs, the order and equality of numbers and of words, and the shape of text.
"""

import ast
import itertools
import random
import re
import string
from collections import Counter
from collections.abc import Collection, Sequence

from boatyard.toolchains.python.unparsing import unparse

# What follows % or a backslash, is inside braces, or mixes letters and digits, is a code.
_WORD = re.compile(r"[%\\].[\dA-F]?|\{[^{}]*\}|([A-Za-z\d]+)")
_USUAL = 2 / 3
_TRIES = 4
_MAX_NUMBER = 1 << 31


def variations(
    scripts: Sequence[str], count: int, keywords: Collection[str], rng: random.Random
) -> list[str]:
    """Up to `count` new scripts. Some words stay: the lower-case `keywords`, and the usual ones."""
    counts = Counter(word for script in scripts for word in keywords_of(ast.parse(script), 1))
    usual = (word for word, times in counts.items() if times > max(2, _USUAL * len(scripts)))
    keywords = {*keywords, *usual}
    found = dict.fromkeys(unparse(ast.parse(script)) for script in scripts)
    known = len(found)
    for turn in range(_TRIES * count if scripts else 0):
        tree = ast.parse(scripts[turn % len(scripts)])
        for change in rng.sample((_renumber, _reword, _shorten), rng.randint(1, 3)):
            change(tree, keywords, rng)
        found[unparse(tree)] = None
    return list(found)[known : known + count]


def keywords_of(tree: ast.Module, shortest: int = 2) -> frozenset[str]:
    """The words of a module's strings, less its docstrings: those may mean something to it."""
    nodes = list(ast.walk(tree))
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in prose)
    words = (re.findall(r"[a-z]+", text.lower()) for text in texts if isinstance(text, str))
    return frozenset(word for each in words for word in each if len(word) >= shortest)


def _renumber(tree: ast.AST, _: Collection[str], rng: random.Random) -> None:
    """Numbers keep their order, and their fractions. Zero stays zero."""
    numbers = [
        (node, node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, (int, float))
        if not isinstance(node.value, bool) and 1 <= node.value < _MAX_NUMBER
    ]
    wholes = {0: 0}
    for lower, whole in itertools.pairwise([0, *sorted({int(value) for _, value in numbers})]):
        gap = round((whole - lower) * rng.uniform(0.6, 1.5)) + rng.choice((0, 0, 1))
        wholes[whole] = wholes[lower] + gap
    for node, value in numbers:
        node.value = round(value + wholes[int(value)] - int(value), 9)


def _reword(tree: ast.AST, keywords: Collection[str], rng: random.Random) -> None:
    """One cipher for all texts: equal ones stay equal, parts stay parts, sorted ones sorted."""
    texts = {
        node: node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    }
    words = (word for text in texts.values() for word in _WORD.findall(text))
    free = {w for w in words if w.isdigit() or (w.isalpha() and w.lower() not in keywords)}
    used = set("".join(free).lower())
    cipher: dict[int, str] = {}
    for alphabet in (string.ascii_lowercase, "123456789"):
        old = sorted(used.intersection(alphabet))
        for one, other in zip(old, sorted(rng.sample(alphabet, len(old))), strict=True):
            cipher |= {ord(one): other, ord(one.upper()): other.upper()}
    for node, text in texts.items():
        new = _WORD.sub(lambda m: m[0].translate(cipher) if m[1] in free else m[0], text)
        node.value = new.encode("latin-1") if isinstance(node.value, bytes) else new


def _shorten(tree: ast.AST, _: Collection[str], rng: random.Random) -> None:
    """The same place goes from all lists of one length, which may have to stay in step."""
    lists = [node for node in ast.walk(tree) if isinstance(node, (ast.List, ast.Set))]
    if sizes := sorted({len(node.elts) for node in lists} - {0, 1}):
        size = rng.choice(sizes)
        place = rng.randrange(size)
        for node in lists:
            if len(node.elts) == size:
                del node.elts[place]
