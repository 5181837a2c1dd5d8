import pytest

from boatyard.sandbox.dockerfile import expand, named_images, plan, replace_images
from boatyard.sandbox.references import alias_for, full_reference, is_in_a_registry, short_reference


def test_each_run_ends_a_layer_and_the_mark_starts_the_transient_ones():
    found = plan(
        "\ufeff# syntax\r\nfrom base:1\r\nENV A=1\nRUN one \\\n# aside\n\n  two\nLABEL a=b\n"
        'WORKDIR /w\n# This task only.\nCOPY ["a b", "/c"]\nRUN ["x", "y z"]\n'
    )
    assert found.base == "base:1"
    assert [([step.words for step in stage.steps], stage.transient) for stage in found.stages] == [
        ([("A=1",), ("/bin/sh", "-c", "one   two")], False),
        ([("/w",)], False),
        ([("a b", "/c"), ("x", "y z")], True),
    ]


@pytest.mark.parametrize(
    "rest",
    [
        " AS one",
        "\nFROM other",
        "\nARG A",
        "\nADD a /",
        "\nCOPY --chown=1 a /",
        "\nCOPY *.txt /",
        "\nCOPY $A /",
        "\nCOPY a b /c",
        "\nENV A b",
        "\nENV A=${B:-c}",
        "\nENV A=b\\ c",
        '\nENV A="open',
        "\nRUN --mount=type=cache,target=/c true",
        "\nRUN <<END\nrun",
        "\nRUN <<END\n#!/bin/bash\nEND",
        "\nCOPY <<END /file\nrun\nEND",
        "\nRUN",
        "\nRUN a \\",
        '\nSHELL ["bash", "-c"]',
        "\nRUN true" * 41,
    ],
)
def test_what_is_not_plain_is_left_to_buildah(rest):
    assert plan(f"FROM base{rest}\n") is None


@pytest.mark.parametrize(
    ("written", "script"),
    [
        ("<<END\n# kept\n\nrun \\\nEND", "# kept\n\nrun \\\n"),
        ("<<-'END'\n\tone\n\tEND", "one\n"),
        ("cat << 'A' <<B\nB\nA\nFROM t\nB", "cat << 'A' <<B\nB\nA\nFROM t\nB\n"),
        ("echo $((1 << 2))", "echo $((1 << 2))"),
        ("echo 'a << USER'", "echo 'a << USER'"),
    ],
)
def test_here_documents(written, script):
    first, second = plan(f"FROM base\nRUN {written}\nUSER\\\n 7\n").stages
    assert (first.steps[0].words, second.steps[0].words) == (("/bin/sh", "-c", script), ("7",))


def test_expansion():
    assert expand("""$A/${A}x"$A $NONE"'$A'""", {"A": "$B", "B": "no"}) == "$B/$Bx$B $A"


def test_images_are_told_from_stages():
    text = (
        "ARG TAG=3\nARG OS\nFROM --platform=linux/amd64 python:${TAG}-${OS:-slim} AS Tools\n"
        "FROM tools\nCOPY --link --from=uv:1 /uv /\nCOPY --from=0 /a /\nFROM scratch\n"
        "RUN --mount=type=bind,from=data,target=/d python -c '\\\nfrom os import sep; x --from=y'\n"
    )
    assert named_images(text) == ["python:3-slim", "uv:1", "data"]
    expected = text.replace("python:${TAG}-${OS:-slim}", "PYTHON:3-SLIM")
    assert replace_images(text, str.upper) == expected.replace("uv:", "UV:").replace("data", "DATA")


@pytest.mark.parametrize(
    ("text", "images"),
    [
        ('FROM a\nRUN sqlite3 db "SELECT * \\\n  FROM users"\n', ["a"]),
        ("FROM a\nCOPY <<END /Dockerfile\nFROM b\nCOPY --from=c / /\nEND\n", ["a"]),
        ("FROM node AS node\nCOPY --from=0 / /\n", ["node"]),
        ("\ufeffFROM \\\r\n# aside\r\n  a \\\r\n  AS b\r\n", ["a"]),
        ("FROM a\nRUN --mount=from=c,target=/c \\\n --mount=from=d true\nFROM b", [*"abcd"]),
    ],
)
def test_only_instructions_name_images(text, images):
    assert named_images(text) == images
    assert named_images(replace_images(text, lambda image: f"{image}:1")) == [
        f"{image}:1" for image in images
    ]


@pytest.mark.parametrize(
    ("written", "full", "short"),
    [
        ("debian", "docker.io/library/debian:latest", "debian"),
        ("team/app:1", "docker.io/team/app:1", "team/app:1"),
        ("images.example:5000/app", "images.example:5000/app:latest", "app"),
        ("app:1@sha256:00", "docker.io/library/app:1@sha256:00", "app:1@sha256:00"),
        ("app@sha256:00", "docker.io/library/app@sha256:00", "app@sha256:00"),
    ],
)
def test_references(written, full, short):
    assert (full_reference(written), short_reference(written)) == (full, short)
    assert is_in_a_registry(full)


def test_an_alias_covers_other_spellings_only():
    aliases = {"ubuntu:24.04": "other"}
    assert alias_for("docker.io/library/ubuntu:24.04@sha256:00", aliases) == "other"
    assert alias_for("ubuntu:22.04", aliases) is None
