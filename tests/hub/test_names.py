import os
import random

import pytest

from boatyard import BoatyardError
from boatyard.hub.address import Address, parse_address
from boatyard.hub.index import Record
from boatyard.hub.outgoing.card import card_settings, write_card
from boatyard.hub.repo import endpoint
from boatyard.task.links import destination


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a/b", ("hub", "a/b")),
        (" b@refs/pr/1\n", ("hub", "b", "refs/pr/1")),
        ("hf://a/b.json@v1", ("hub", "a/b.json", "v1")),
        ("hf://datasets/a/b", ("hub", "a/b")),
        ("hf://datasets/b", ("hub", "datasets/b")),
        ("{}/datasets/a/b/tree/refs%2Fpr%2F1", ("hub", "a/b", "refs/pr/1")),
        ("{}/datasets/a/b.git@v1", ("hub", "a/b", "v1")),
        ("gh://a/b@v1", ("git", "https://github.com/a/b.git", "v1")),
        ("git@forge.test:a/b.git", ("git", "git@forge.test:a/b.git")),
        ("git@forge.test:a/b.git@x/y", ("git", "git@forge.test:a/b.git", "x/y")),
        ("git+https://u:p@forge.test/a/b@v1", ("git", "https://u:p@forge.test/a/b", "v1")),
        ("harbor://a/b@sha256:1", ("harbor", "a/b", "sha256:1")),
        ("harbor://b", ("harbor", "b")),
        ("x/registry.json", ("harbor", "", None, "x/registry.json")),
        ("https://forge.test/r.json?x=1", ("harbor", "", None, "https://forge.test/r.json?x=1")),
    ],
)
def test_each_spelling_has_one_meaning(text, parts):
    assert parse_address(text.format(endpoint())) == Address(*parts)


def test_any_text_is_an_address_with_a_plain_folder_or_a_clear_error():
    rng, found = random.Random(0), 0
    pieces = ["hf://", "gh://", "harbor://", "https://", "a", "b", "/", "@", ":", "..", "-", ".git"]
    for _ in range(5000):
        try:
            address = parse_address("".join(rng.choices(pieces, k=rng.randrange(7))))
        except BoatyardError:
            continue
        found += 1
        assert address.short_name[0] != "."
        assert "/" not in address.short_name
        assert not (address.revision or "").startswith("-")
    assert found > 200


def test_links_lead_where_the_disk_says(tmp_path):
    rng, inside = random.Random(0), 0
    for number in range(300):
        root = tmp_path.resolve() / str(number) / "task"
        (root / "d/d").mkdir(parents=True)
        places = ("a", "b", "d/a", "d/d/b")
        links = {p: "/".join(rng.choices(["..", ".", "a", "b", "d", "d"], k=2)) for p in places}
        for path, target in links.items():
            (root / path).symlink_to(target)
        for path in (path for path in links if (root / path).exists()):
            real = os.path.relpath(os.path.realpath(root / path), root)
            inside += not real.startswith("..")
            expected = None if real.startswith("..") else real.strip(".")
            assert destination(path, links) == expected
    assert inside > 50


def test_a_card_keeps_any_text_and_is_the_same_when_written_again():
    rng = random.Random(0)
    fronts = [
        "",
        "---\n---\n",
        "---\n# A comment\ntags: [x]\n---\n",
        "---\n: [\n---\n",
        "---\n- a\n---\n",
    ]
    words = ["Mine.", "\n", "\r\n", "---\n", "<!-- /boatyard -->", "{{ x }}", "é"]
    for _ in range(100):
        records = [Record(name="a", source="".join(rng.choices(words, k=4)))]
        text = "Start" + "".join(rng.choices(words, k=5))
        once = write_card("a/b", "url", records, rng.choice(fronts) + text, {})
        assert text.strip() in once
        assert write_card("a/b", "url", records, once, card_settings(records)) == once
