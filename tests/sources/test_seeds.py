import csv
import io
import json
import random
import re

import pytest
import yaml

from boatyard.sources.seeds import MAX_CHARACTERS, read_seeds
from boatyard.task.errors import SourceError
from projects import write

SHAPE = {"question": ("body",), "answer": ("accepted_answer",)}
PIECES = [
    "tar",
    " ",
    ",",
    ";",
    '"',
    "'",
    "\n",
    "\t",
    "é",
    "#",
    ": ",
    "- ",
    "\\",
    "{",
    "]",
    "\u2028",
]


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_seeds(str(folder / name), SHAPE)


def pairs(seeds):
    return [(seed["question"], seed["answer"]) for seed in seeds.good]


def as_csv(rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def test_every_format_gives_the_same_seeds(tmp_path):
    for seed in range(15):
        rng = random.Random(seed)
        rows = [
            {key: f"{n}{''.join(rng.choices(PIECES, k=8))}." for key in SHAPE} for n in range(3)
        ]
        lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        forms = [
            ("a.jsonl", lines),
            ("a.jsonl", "\ufeff" + lines.replace("\n", "\r\n\r\n")),
            ("a.jsonl", json.dumps(rows, indent=1)),
            ("a.json", lines),
            ("a.json", json.dumps({"tags": ["x"], "items": rows, "more": False}, indent=1)),
            ("a.yaml", yaml.safe_dump(rows)),
            ("a.yml", yaml.safe_dump({"seeds": rows})),
            ("a.yaml", yaml.safe_dump_all(rows)),
            ("a.CSV", as_csv(rows)),
            ("a.csv", "sep=;\nQuestion\n;\n" + as_csv(rows, delimiter=";") + ";\n"),
            ("a.tsv", as_csv(rows, delimiter="\t").replace("answer", " Accepted Answer", 1)),
        ]
        found = [read(tmp_path, *form) for form in forms]
        trimmed = [tuple(re.sub(r"[^\S\n]+\n", "\n", text) for text in r.values()) for r in rows]
        for seeds in found:
            assert (pairs(seeds), seeds.bad) == (trimmed, ())
        assert len({seeds.good[0].digest for seeds in found}) == 1


@pytest.mark.parametrize(
    ("name", "content", "line", "says"),
    [
        ("s.jsonl", '{"question": "a"}\n\n{"question": \n{"question": "b"}', 3, "not valid JSON"),
        ("s.jsonl", '{"question": "a"}\n' + "[" * 99999 + '\n"b"', 2, "nested too deeply"),
        ("s.jsonl", b'"a"\n"caf\xe9"\n"b"', 2, "not UTF-8"),
        ("s.jsonl", f'"a"\n"{"x" * (MAX_CHARACTERS + 1)}"\n"b"', 2, "over 100,000"),
        ("s.jsonl", '"a"\n{"body": " a "}\n"b"', 2, "repeats s.jsonl:1"),
        ("s.json", '[\n"a",\n{"title":\n"x"},\n"b"]', 3, "no text under question or body"),
        ("s.json", '[\n"a",\n"b",\n{"question"}]', 4, "rest of the file was not read"),
        ("s.json", '[\n"a",\n"b",\n', "3#2", "ends inside its list"),
        ("s.json", '["a", "b", {}]', "1#3", "no text under"),
        ("s.yaml", "- a\n- [1]\n- question: b\n", 2, "neither text nor"),
        ("s.yaml", "- a\n- &x {question: *x}\n- b\n", 2, "over 100,000"),
        ("s.csv", 'question,answer\na,"1\n2"\nx,y,z\nb,\n', 4, "3 cells for 2 columns"),
        ("s.csv", 'question,answer\na,1\n"x,y\nb,"2"\n', 3, "quote in it is not closed"),
        ("s.csv", "```csv\nquestion,answer\na,1\nb,2\n```\n", 5, "only marks"),
        ("s.yaml", "- a\n- '---'\n- b\n", 2, "only marks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_row_is_named_and_the_rest_go_on(tmp_path, name, content, line, says):
    seeds = read(tmp_path, name, content)
    assert [seed["question"] for seed in seeds.good] == ["a", "b"]
    [bad] = seeds.bad
    assert bad.place == f"{name}:{line}"
    assert says in bad.detail


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("s.csv", "question\na\n".encode("utf-16"), "not UTF-8"),
        ("s.csv", "title,answer\na,b\n", "names a column body or question"),
        ("s.yaml", "- a\n- b: c: d\n", "s.yaml:2: It is not valid YAML"),
        ("s.xlsx", "PK", "not a kind of file"),
        ("s.jsonl", "\n", "no usable seed"),
    ],
)
def test_a_file_with_no_seed_says_why(tmp_path, name, content, says):
    with pytest.raises(SourceError, match=says):
        read(tmp_path, name, content)


def test_values_stay_as_typed_but_for_secrets(tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    text = f"- {{question: 1.10, answer: no}}\n- {{question: use {token}, answer: [a, b]}}\n"
    assert pairs(read(tmp_path, "s.yaml", text)) == [("1.10", "no"), ("use [redacted]", "a\nb")]


def test_a_folder_has_a_seed_for_each_text_and_row(tmp_path):
    files = {"a.md": "one\r\n", "more/b.jsonl": '"two"', "README.md": "x", "._a.md": "y"}
    write(tmp_path, {**files, "out/_corpus_manifest.json": "{}", "out/task/instruction.md": "z"})
    found = [(seed.place, seed["question"]) for seed in read_seeds(str(tmp_path), SHAPE).good]
    assert found == [("a.md:1", "one"), ("more/b.jsonl:1", "two")]


def test_what_copying_and_exporting_leave_behind_is_taken_out(tmp_path):
    row = {"body": "ls\xa0-l \r\n\x1b[1;32mok\x1b[0m\0", "license": "cc by-sa 4.0."}
    (tmp_path / "s.json").write_text(json.dumps(row))
    [seed] = read_seeds(str(tmp_path / "s.json"), SHAPE).good
    assert (seed["question"], seed["licence"]) == ("ls -l\nok", "CC-BY-SA-4.0")


@pytest.mark.parametrize(("name", "dump"), [("s.json", json.dumps), ("s.yaml", yaml.safe_dump)])
@pytest.mark.parametrize(
    ("document", "questions"),
    [
        ({"title": "Export", "items": [{"body": "a"}, {"body": "b"}]}, ["a", "b"]),
        ({"title": "Export", "items": ["a", "b"], "tags": ["x", "y", "z"]}, ["a", "b"]),
        ({"body": "About these", "data": [{"question": "a"}]}, ["a"]),
        ({"body": "About these", "Questions": ["a", "b"]}, ["a", "b"]),
        ({"title": "a", "comments": [{"body": "Me too"}]}, ["a"]),
        ({"question": "a", "items": [{"weight": 3}], "seeds": []}, ["a"]),
    ],
)
def test_a_titled_collection_is_told_from_one_seed(tmp_path, name, dump, document, questions):
    (tmp_path / name).write_text(dump(document))
    seeds = read_seeds(str(tmp_path / name), {"question": ("body", "title")})
    assert ([seed["question"] for seed in seeds.good], seeds.bad) == (questions, ())
