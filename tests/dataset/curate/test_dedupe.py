import random
import shutil
from array import array

import numpy as np
import pytest

from boatyard import BoatyardError
from boatyard.dataset.curate.dedupe import dedupe_tasks
from boatyard.dataset.curate.fixes import read_fix
from boatyard.dataset.curate.index import Index, overlap
from boatyard.dataset.curate.sketch import sketch_text
from boatyard.task.patch import FileChange, adding, make_patch
from dataset.curate.made import CODE, bug, fix, job, metadata, prose, reasons, reworded
from dataset.labelled import WEAK, label


def test_a_copy_under_another_name_is_identical(tmp_path):
    job(tmp_path / "a", "Do it.", "x", '[task]\nname = "o/a"\n[metadata]\ntags = ["one"]')
    job(tmp_path / "b", "Do it.", "x", '[task]\nname = "o/b"')
    job(tmp_path / "c", "Do it!", "x")
    assert reasons(dedupe_tasks(tmp_path, exact=True)) == {"b": "identical"}
    assert reasons(dedupe_tasks(tmp_path)) == {"b": "identical", "c": "near_copy"}


@pytest.mark.parametrize("exact", [True, False])
def test_an_identical_copy_does_not_hide_a_flaw_that_a_stricter_check_found(tmp_path, exact):
    label(job(tmp_path / "a", "Do it.", "x"), profile="controls")
    label(job(tmp_path / "b", "Do it.", "x"), WEAK)
    assert list(dedupe_tasks(tmp_path, exact=exact).kept) == ["b"]


def test_bugs_of_one_project_are_different_tasks_though_their_reports_are_the_same(tmp_path):
    bug(tmp_path / "a")
    bug(tmp_path / "the-same-line", fix("item > limit"))
    bug(tmp_path / "the-same-edit", fix(nth=1))
    bug(tmp_path / "another-file", fix(path="shop/other.py"))
    bug(tmp_path / "two-bugs", fix() + fix(path="shop/more.py"))
    bug(tmp_path / "indented", fix("        return total", right="    return total"))
    assert dedupe_tasks(tmp_path).dropped == ()


def test_functions_that_are_nearly_alike_are_different_tasks(tmp_path):
    body = "    total = start_of_{}()\n    for item in items:\n        if item < limit:\n"
    for name in ("first", "second"):
        stub = fix("    raise NotImplementedError\n", right=body.format(name))
        bug(tmp_path / name, stub, **{"instruction.md": f"{prose(0)} Write {name}."})
    assert dedupe_tasks(tmp_path).dropped == ()


@pytest.mark.parametrize(
    ("config", "files"),
    [
        (metadata(recipe="other", seed=3), {}),
        (metadata("https://github.com/o/shop.git", revision="2"), {"fix": fix(top="x\n" * 9)}),
        ("", {"fix": fix(path="src/shop/sums.py").replace("\n", "\r\n")}),
        ("", {"fix": fix() + adding("CHANGELOG.md", b"Mended.\n").decode()}),
        ("", {"fix": " ", "solution/solve.sh": f"patch -p1 <<'END'\n{fix()}END\n"}),
    ],
)
def test_the_same_fix_is_a_duplicate_however_it_is_told(tmp_path, config, files):
    bug(tmp_path / "a")
    files = {"instruction.md": prose(1), "tests/test.sh": "other", **files}
    bug(tmp_path / "b", files.pop("fix", None), config=config, **files)
    (dropped,) = dedupe_tasks(tmp_path).dropped
    assert (dropped.path.name, dropped.reason_code, dropped.like) == ("b", "same_fix", "a")


def test_one_commit_is_one_task_if_most_of_the_fix_is_shared(tmp_path):
    config = metadata("git:shop", {"base": "b" * 40}, revision="c" * 40)
    many = "".join(fix(path=f"shop/{name}.py") for name in "xyz")
    bug(tmp_path / "a", many, "one", config)
    bug(tmp_path / "b", many + fix(path="shop/w.py"), "two", config)
    bug(tmp_path / "another-folder", fix(path="api/w.py"), "three", config)
    assert reasons(dedupe_tasks(tmp_path)) == {"b": "same_fix"}


def test_a_reworded_copy_is_near_and_a_rewritten_one_is_not(tmp_path):
    job(tmp_path / "a", prose(0), "x")
    remarked = {"solution/solve.sh": "# Answer.\r\necho x >/app/answer\r\n", "tests/test.sh": "new"}
    job(tmp_path / "b", reworded(prose(0)) + "You have 5 minutes.", "x", files=remarked)
    job(tmp_path / "c", prose(1), "x")
    assert reasons(dedupe_tasks(tmp_path)) == {"b": "near_copy"}
    assert dedupe_tasks(tmp_path, threshold=0.99).dropped == ()
    with pytest.raises(BoatyardError, match="threshold"):
        dedupe_tasks(tmp_path, threshold=float("nan"))


def test_other_data_or_other_figures_make_another_task(tmp_path):
    for number in range(2):
        job(tmp_path / f"data{number}", prose(0), "x", files={"environment/grid": f"#{number}"})
        job(tmp_path / f"sum{number}", f"{prose(1)} What is 2 {'+*'[number]} 2?", "4")
        job(tmp_path / f"maze{number}", f"{prose(2)}```\n#{'.#'[number]}.\n```\n", "yes")
    assert dedupe_tasks(tmp_path).dropped == ()


def test_a_template_does_not_make_questions_with_one_answer_alike(tmp_path):
    for number in range(80):
        job(tmp_path / f"q{number:02}", prose("template") + prose(number, 12), "AB"[number % 2])
    job(tmp_path / "z", prose("template") + prose(79, 12) + "Please.", "B")
    (dropped,) = dedupe_tasks(tmp_path).dropped
    assert (dropped.path.name, dropped.like) == ("z", "q79")


def test_a_child_that_reads_like_its_parent_is_kept(tmp_path):
    job(tmp_path / "a", prose(0), "x")
    config = metadata("task:a", {"parent": "a"})
    job(tmp_path / "b", prose(0) + "Be brief.", "x", config, {"tests/test.sh": "stricter"})
    assert dedupe_tasks(tmp_path).dropped == ()


def test_the_best_label_that_holds_is_kept(tmp_path):
    ranked = ["e-hardened", "d-controls", "b-stale", "c-none", "a-flawed"]
    for name in ranked:
        bug(tmp_path / name, report=name)
    label(tmp_path / "e-hardened")
    label(tmp_path / "d-controls", profile="controls")
    label(tmp_path / "a-flawed", WEAK)
    (label(tmp_path / "b-stale", profile="reviewed") / "tests/test.sh").write_text("edited")
    for name in ranked:
        result = dedupe_tasks(tmp_path)
        assert list(result.kept) == [name]
        assert {each.like for each in result.dropped} <= {name}
        shutil.rmtree(tmp_path / name)


def test_a_fix_is_read_the_same_wherever_it_stands_and_any_damage_is_borne():
    rng, lines = random.Random(0), [*CODE.splitlines(True), "-- sql\n", "++ x\n", "@@ -1 +1 @@\n"]
    for _ in range(150):
        before, after = ("".join(rng.choices(lines, k=rng.randrange(1, 9))) for _ in range(2))
        pad = "".join(f"line {n}\n" for n in range(4))
        texts = [
            make_patch([FileChange("f.py", (top + before).encode(), (top + after).encode())])
            for top in (pad, "above\n" * 50 + pad)
        ]
        one, moved = (read_fix([text.decode()]) for text in texts)
        assert bool(one) == bool(moved)
        assert not one or ((one.edits, one.context) == (moved.edits, moved.context))
        assert not one or one.lines != moved.lines
        cut = texts[0].decode()[rng.randrange(40) : rng.randrange(400)]
        assert not (found := read_fix([cut])) or found.edits


def test_the_index_finds_what_comparing_every_pair_does():
    rng = random.Random(0)
    sets = [set(rng.sample([*range(400), 2**32 - 1], rng.randrange(8))) for _ in range(60)]
    index = Index([array("I", sorted(each)) for each in sets])
    for number, own in enumerate(sets):
        sharing = {other for other, theirs in enumerate(sets) if own & theirs} - {number}
        assert set(index.neighbours(number, np.ones(60, bool))) == sharing


def test_long_texts_are_compared_by_samples():
    long = prose(0, 12_000)
    one, other = (sketch_text(text, []).wording for text in (long, long[: len(long) // 2]))
    assert len(one) == len(other) == 2048
    assert overlap(one, other) == pytest.approx(0.5, abs=0.05)
