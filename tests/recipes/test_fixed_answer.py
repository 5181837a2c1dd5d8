"""Bugs whose tests would take a constant for the repair."""

import argparse
import random
import tomllib
from pathlib import Path

from boatyard import generate
from boatyard.recipes.swe_smith.fixed_answer import fixed_answers
from boatyard.toolchains.python.mutations import apply, find_mutations
from projects import write

SOURCE = """
def holds(word, text):
    return word in f"{text or ''}"

def starts(word, text):
    return text[: len(word)] == word

def lacks(word, text):
    return word not in text
"""
TESTS = """
from words import holds, lacks, starts

def test_holds():
    assert holds("a", "cat")
    assert holds("og", "dog")

def test_starts():
    assert starts("c", "cat")
    assert not starts("og", "dog")

def test_lacks():
    assert not lacks("t", "cat")
    assert not lacks("do", "dog")
"""


def test_only_a_function_that_is_tested_both_ways_gives_tasks(tmp_path):
    source = write(tmp_path / "words", {"words.py": SOURCE, "test_words.py": TESTS})
    summary = generate(source, tmp_path / "tasks", limit=9)
    configs = [tomllib.loads((summary.out / n / "task.toml").read_text()) for n in summary.tasks]
    named = {name for name in ("holds", "starts", "lacks") if f"'{name}'" in str(configs)}
    assert named == {"starts"}


def test_the_broken_function_keeps_its_effects():
    source = b"def add(seen, n):\r\n    seen.append(n + 1)\r\n    return n in seen"
    bug = next(m for m in find_mutations("a.py", source) if b"n - 1" in apply(source, [m]))
    for lazy, answer in zip(fixed_answers(source, bug), (True, False), strict=True):
        names, seen = {}, []
        exec(apply(source, [lazy]), names)
        assert (names["add"](seen, 5), seen) == (answer, [4])


def test_each_edit_of_real_code_compiles():
    source = Path(argparse.__file__).read_bytes()
    bugs = random.Random(0).sample(find_mutations("a.py", source), 40)
    edits = [lazy for bug in bugs for lazy in fixed_answers(source, bug)]
    assert len(edits) > 20
    for lazy in edits:
        compile(apply(source, [lazy]), "a.py", "exec")
