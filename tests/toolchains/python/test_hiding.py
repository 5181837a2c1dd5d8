import ast
import random

import pytest

from boatyard.toolchains.python.hiding import TestFile

FORMS = (
    "def {}():\n    assert 1\n",
    "# About it.\n@mark(\n    1,\n)\ndef {}():\n    '''é\n\n    text'''\n",
    "async def {}(): pass\n",
)


def module(functions, methods, ending):
    """As a formatter would lay it out."""
    indented = [
        "".join(f"    {n}" if n.strip() else n for n in m.splitlines(True)) for m in methods
    ]
    owner = "class TestIt:\n" + ("\n".join(indented) or "    pass\n")
    text = "\n\n".join(["import mark\n", *functions[:2], owner, *functions[2:]])
    return text.replace("\n", ending).encode()


@pytest.mark.parametrize("seed", range(60))
def test_file_looks_as_if_the_tests_were_never_written(seed):
    rng = random.Random(seed)
    ending = rng.choice(["\n", "\r\n"])
    texts = {f"test_{n}": rng.choice(FORMS).format(f"test_{n}") for n in range(7)}
    hidden = set(rng.sample(sorted(texts), rng.randint(1, 7)))
    parts = list(texts.values())
    data = module(parts[:4], parts[4:], ending)
    lines = [
        min(line.lineno for line in (node, *node.decorator_list))
        for node in ast.walk(ast.parse(data))
        if getattr(node, "name", "") in hidden
    ]
    kept = [text if name not in hidden else "" for name, text in texts.items()]
    expected = module(kept[:4], list(filter(None, kept[4:])), ending)
    while (gap := ending.encode() * 5) in expected:
        expected = expected.replace(gap, ending.encode() * 3)
    assert TestFile(data).without(lines) == expected.rstrip() + ending.encode()


def test_what_calls_a_hidden_test_goes_with_it():
    lines = ("def a(): pass", "def b(): a()", "def c(): x.b()", "def d(): pass", "again = d")
    file = TestFile("\n".join(lines).encode())
    assert [file.with_users(line) for line in (1, 3, 4)] == [{1, 2, 3}, {3}, None]
