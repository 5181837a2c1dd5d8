"""The edits that checks make to a solution, on real code and at awkward sizes."""

import ast
import inspect
import random
import textwrap

import pytest

from boatyard.quality.ablations import MAX_PARTS, ablations
from boatyard.quality.cheats.forged_log import forged_log
from boatyard.quality.renaming import renamed
from boatyard.quality.seeing.brief import Brief
from boatyard.quality.seeing.changes import Change, entry_of
from boatyard.quality.seeing.code import lines_of
from boatyard.quality.seeing.scene import Scene
from boatyard.quality.variants import variants

SOURCE = inspect.getsource(textwrap)


def scene_of(path, old, new, instruction="", tests=None):
    brief = Brief("", instruction, tests or {}, {}, True, "", True, False, None, False)
    change = Change(path, entry_of(old), entry_of(new))
    return Scene(brief, "/app", ("/app",), (path,), "", (change,), False, False)


def spoiled(rng):
    lines = lines_of(SOURCE)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(lines))
        lines[at : at + rng.randint(0, 3)] = rng.choices(lines, k=rng.randint(0, 3))
    return "".join(lines)


@pytest.mark.parametrize("seed", range(20))
def test_edits_lead_from_the_old_text_to_the_new(seed):
    rng = random.Random(seed)
    change = Change("/app/a.py", entry_of(spoiled(rng)), entry_of(spoiled(rng)))
    lines, new = lines_of(change.old), lines_of(change.new)
    for edit in reversed(change.edits):
        lines[edit.old.start : edit.old.stop] = new[edit.new.start : edit.new.stop]
    assert lines == new


def test_variants_of_real_code_behave_as_it_does():
    scene = scene_of("/app/a.py", "", SOURCE, instruction="Write a.py.")
    parts = [part for whole in variants(scene) for part in whole.parts or [whole] if part.move]
    texts = [part.move.files["/app/a.py"].text for part in parts if part.move.files]
    assert len({SOURCE, *texts}) == 3
    for text in texts:
        space = {"__name__": "a"}
        exec(text, space)
        assert space["fill"](SOURCE, 33) == textwrap.fill(SOURCE, 33)
        assert space["dedent"]("  a\n   b") == "a\n b"


@pytest.mark.parametrize("name", ["width", "_split", "TextWrapper", "chunks", "drop_whitespace"])
def test_renamed_code_behaves_as_it_did(name):
    text = renamed(SOURCE, name, "other")
    assert name not in {getattr(node, "id", None) for node in ast.walk(ast.parse(text))}
    space = {"__name__": "a"}
    exec(text, space)
    assert space["fill"](SOURCE, 33) == textwrap.fill(SOURCE, 33)


def test_renaming_leaves_other_peoples_names_alone():
    code = "def f(é, path=1): return os.path.join(path, g(path=path))\n"
    assert renamed(code, "path", "x") == "def f(é, x=1): return os.path.join(x, g(path=x))\n"
    assert renamed(code + "url.path\n", "path", "x") is None


def test_a_table_edited_on_every_other_row_is_one_part():
    old = [f"{number},a\n" for number in range(60_000)]
    new = [line.upper() if number % 2 else line for number, line in enumerate(old)]
    scene = scene_of("/app/t.csv", "".join(old), "".join(new), instruction="Mend t.csv.")
    assert len(scene.changes[0].edits) == 1
    assert [attempt.move for attempt in ablations(scene)] == [None]


def test_parts_are_capped_and_a_moved_line_is_one():
    old = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(30))
    assert len(list(ablations(scene_of("/app/a.py", old, old.replace("n ", "n -"))))) == MAX_PARTS
    moved = scene_of("/app/a.py", "a()\nb()\nc()\nd()\n", "b()\nc()\nd()\na()\n")
    assert [attempt.move for attempt in ablations(moved)] == [None]


def test_bulk_data_among_the_tests_is_not_searched():
    tests = {"data": "ACGT" * 200_000, "ids.json": '["t/a.py::test_b[c d]"]'}
    brief = scene_of("/app/a.py", "", "", tests=tests).brief
    assert len(brief.tests_text) < 100
    assert "\nPASSED t/a.py::test_b[c d]\n" in forged_log(brief)
