import json
from collections import Counter

import pytest

from boatyard import BoatyardError, Settings
from boatyard.recipes.sampled.endless_terminals import EndlessTerminals
from boatyard.recipes.sampled.tmax import Tmax

OWN = """\
format_version: 1
categories: {no: say no, logs: read logs}
complexities: {brief: a few commands}
scenarios: [a shop, a school]
"""


def draws(recipe, source="built-in", count=300, seed=0, **options):
    sampler = recipe().sampler(str(source), Settings(options=options))
    return [sampler.nth(seed, number) for number in range(count)]


@pytest.mark.parametrize("recipe", [EndlessTerminals, Tmax])
def test_draws_follow_from_the_seed_and_seldom_repeat(recipe):
    assert draws(recipe) == draws(recipe) != draws(recipe, seed=1)
    assert len({draw.digest for draw in draws(recipe)}) > 270


def test_tmax_keeps_its_proportions():
    drawn = draws(Tmax, count=2000)
    assert 0.32 < sum(bool(draw.program) for draw in drawn) / len(drawn) < 0.38
    assert {len({*draw.axes["skills"].split("; ")}) for draw in drawn} == {3, 4, 5}
    assert 0.36 < Counter(draw.language for draw in drawn)["python"] / len(drawn) < 0.44
    assert all((f"`{d.axes.get('program')}`" in d.wish) == bool(d.program) for d in drawn)


def test_options_narrow_the_draw():
    drawn = draws(Tmax, domains="databases", languages="c,go", program_share=0)
    assert {(d.kind, d.language, d.program) for d in drawn} == {
        ("databases", "c", None),
        ("databases", "go", None),
    }
    with pytest.raises(BoatyardError, match=r"(?s)'cobol'.*It has: python"):
        draws(Tmax, languages="cobol")


def test_a_taxonomy_draws_the_same_in_any_format_and_order(tmp_path):
    same = {
        "scenarios": ["a school", " a  shop"],
        "complexities": {"brief": "a few commands"},
        "categories": {"logs": "read logs", "no": "say no"},
        "format_version": 1,
    }
    (tmp_path / "a.yaml").write_text(OWN)
    (tmp_path / "b.JSON").write_text(json.dumps(same, indent="\t"), "utf-8-sig", newline="\r\n")
    drawn = draws(EndlessTerminals, tmp_path / "a.yaml")
    assert drawn == draws(EndlessTerminals, tmp_path / "b.JSON")
    assert {draw.kind for draw in drawn} == {"no", "logs"}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.yaml", OWN.replace(": 1", ": 2"), "reads version 1, not 2"),
        ("a.yaml", OWN.replace("scenarios", "scenes"), "scenarios: Field required"),
        ("a.yaml", OWN.replace("a school", "''"), "scenarios > item 2: It is empty"),
        ("a.yaml", OWN.replace("a school", "a shop"), "'a shop' is there twice"),
        ("a.yaml", OWN.replace("logs:", "no:"), "'no' is there twice"),
        ("a.yaml", OWN.replace("[a shop, a school]", "[]"), "scenarios: .*at least 1"),
        ("a.yaml", OWN.replace("commands}", "commands"), r"a\.yaml:4 is not valid YAML"),
        ("a.yaml", OWN.replace("shop", "caf\udce9"), "not UTF-8"),
        ("a.yaml", "", "the file: Input should be a valid dictionary"),
        ("a.json", '{\n"a": }', r"a\.json:2 is not valid JSON"),
        ("a.csv", "a,b", "ends in .yaml"),
        ("a.yaml", None, "cannot be read: No such file"),
    ],
    ids=range(12),
)
def test_a_bad_taxonomy_is_explained(tmp_path, name, text, said):
    if text is not None:
        (tmp_path / name).write_text(text, errors="surrogateescape")
    with pytest.raises(BoatyardError, match=said):
        draws(EndlessTerminals, tmp_path / name)


def test_the_other_recipes_taxonomy_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text(OWN)
    with pytest.raises(BoatyardError, match="not a taxonomy for tmax"):
        draws(Tmax, tmp_path / "a.yaml")
