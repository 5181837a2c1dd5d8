import ast
import random

import pytest

from boatyard.toolchains.python.unparsing import unparse


@pytest.mark.parametrize(
    "code",
    [
        "x = f'{a} {b!r:>{width}}'",
        "f''",
        """x = f"{d['a']}\"""",
        """x = f"{n:{d['width']}}\"""",
        """x = f'''{f"{d['a']}"} '''""",
    ],
)
def test_no_f_string_holds_its_own_quotes(code):
    assert unparse(ast.parse(code)) == code


def test_the_code_means_the_same_and_the_tree_is_left_alone():
    rng = random.Random(0)
    parts = ["'", r"\"", " a", r"\n", r"\\", "{{", "{d['k']}", "{n:>{d['w']}}", "{f'{n}'!r}"]
    for _ in range(300):
        tree = ast.parse(f'f"{"".join(rng.choices(parts, k=rng.randrange(5)))}"')
        before = ast.dump(tree)
        assert ast.dump(ast.parse(unparse(tree))) == ast.dump(tree) == before
