"""Which steps and files go into a prebuilt image. Nothing is built here."""

import random

import pytest

from boatyard.hub.images import prebuilt
from boatyard.hub.images.contexts import contexts_of
from boatyard.hub.images.steps import divide
from boatyard.quality.static.image.dockerfile import instructions
from boatyard.sandbox import dockerfile
from boatyard.sandbox.buildah.repository import repository_name
from boatyard.sandbox.secrets.mounts import with_mounts
from boatyard.sandbox.store import Image
from boatyard.task.errors import BoatyardError
from hub.image_registry import small_task
from sandbox.driver import write

MARK = "# This task only.\n"
NOWHERE = "127.0.0.1:1/tasks"
PINNED = f"{NOWHERE}@sha256:{'0' * 64}"


@pytest.mark.parametrize(
    ("shared", "own"),
    [
        ("FROM a\nRUN x\n", f"\n{MARK}COPY p /\nRUN y\n"),
        ("FROM a\nRUN x\nENV A=b\n", "COPY p /\nUSER u\nCOPY q /\n"),
        ("FROM a\nCOPY p /\nRUN x\nWORKDIR /app\n", ""),
        ("FROM a\nCOPY p /\nADD https://example.com/q /\n", ""),
        (f"FROM a AS b\n{MARK}RUN x\nFROM c\nCOPY --from=b /p /\n", "COPY q /\n"),
        (f"FROM a\n{MARK}RUN --mount=from=b,target=/b --mount=type=tmpfs,target=/t x\n", ""),
        (f"FROM a\nRUN <<END\n{MARK}COPY p /\nEND\n", "COPY q /\n"),
        (f"FROM a\nRUN x \\\n{MARK}  y\nRUN z\n", ""),
        ("FROM a\n", "# This task only. More words.\nRUN y\n"),
    ],
)
def test_where_a_dockerfile_is_divided(shared, own):
    for text in (shared + own, "\ufeff" + (shared + own).replace("\n", "\r\n").rstrip()):
        division = divide(text)
        assert division.shared_text == shared
        assert division.based_on("image", Image()).endswith(own or "\n")


def test_no_step_is_lost_or_changed():
    pieces = [
        *("RUN a \\\n  # inside\n  b\n", "run <<E\n# text\n\nE\n", 'COPY ["a b", "/"]\n', "\n"),
        *("COPY <<E /f\nFROM x\nE\n", "ENV A=b\n", "# note\n", MARK, "FROM z AS y\n", "  USER u\n"),
        *("COPY --from=y / /\n", "ADD f /\n", "ARG N=1\n", "COPY p /\n"),
    ]

    def parsed(text):
        return [(each.name, each.flags, each.text, each.documents) for each in instructions(text)]

    for seed in range(400):
        text = "FROM a\n" + "".join(random.Random(seed).choices(pieces, k=seed % 12))
        division = divide(text)
        shared, rebased = parsed(division.shared_text), parsed(division.based_on("i", Image()))
        own = rebased[len(rebased) - len(division.own) :]
        assert shared + own == parsed(text)
        assert [name for name, *_ in rebased].count("FROM") == 1
        assert MARK in text or not {"RUN", "ADD"} & {name for name, *_ in rebased}


def test_what_remote_environments_read_is_restated():
    text = "ARG V=1\nFROM a\nARG V\nENV P=/x:$P Q='$1' R=\"a b\"\nWORKDIR app\nUSER $V\nRUN x\n"
    image = Image(env={"P": "/x:/y", "Q": "$1", "R": "a b", "S": ""}, workdir="/srv/app", user="1")
    assert divide(text).based_on(PINNED, image) == (
        f'ARG V=1\nFROM {PINNED}\nARG V\nENV P="/x:/y" \\\n    R="a b"\nUSER 1\nWORKDIR /srv/app\n'
    )


def test_a_copy_needs_no_build_secret_and_stays_plain():
    text = with_mounts("FROM a\nENV A=b\nRUN x\n# This task only. Offline.\nRUN y\n")
    rebased = divide(text).based_on(PINNED, Image(env={"A": "b"}))
    assert "secret" not in rebased and dockerfile.plan(rebased)


FILES = ("a.txt", "b.txt", "c.sh", "sub/d", "sub/e", "lone/f")


@pytest.mark.parametrize(
    ("steps", "inputs", "spent"),
    [
        (
            "COPY a.txt ./sub/d lone/f /\nRUN x\nCOPY a.txt /",
            "a.txt lone/f sub/d",
            "lone lone/f sub/d",
        ),
        ("COPY *.txt s?b/ /\nRUN x\nCOPY sub/e /", "a.txt b.txt sub", "a.txt b.txt"),
        ("COPY sub sub/d /\nRUN x\nCOPY . /", "sub", ""),
        ("COPY sub/$NAME /\nRUN x", "sub", "sub"),
        ("RUN --mount=type=bind,src=c.sh,dst=/c --mount=type=cache,dst=/k x", "c.sh", "c.sh"),
        ("COPY ../../c.sh /\nRUN x", "c.sh", "c.sh"),
        ("COPY --from=other a.txt /\nCOPY <<E /f\nb.txt\nE\nRUN x", "", ""),
        ("RUN --mount=target=/all x\nCOPY a.txt /", ".", "a.txt b.txt c.sh lone sub"),
        ("COPY [ab].txt /\nRUN x", ".", "a.txt b.txt c.sh lone sub"),
    ],
)
def test_the_files_that_shared_steps_read(tmp_path, steps, inputs, spent):
    task = small_task(tmp_path, f"FROM a\n{steps}\n", {f"environment/{name}": "" for name in FILES})
    (context,) = contexts_of(task)
    assert context.inputs == tuple(inputs.split())
    assert context.spent() == {f"environment/{name}" for name in spent.split()}
    for name in FILES:
        before = contexts_of(task)[0].key
        write(task, {f"environment/{name}": "changed"})
        is_input = inputs == "." or {name, name.partition("/")[0]} & {*inputs.split()}
        assert (contexts_of(task)[0].key != before) == bool(is_input)


def test_links(tmp_path):
    task = small_task(tmp_path, "FROM a\nCOPY kept gone /\nRUN x\n")
    write(task / "environment", {"kept": "", "real": ""})
    (task / "environment/gone").symlink_to("real")
    (task / "tests/data").symlink_to("../environment/kept")
    (context,) = contexts_of(task)
    assert context.inputs == (".",)
    assert context.spent() == {"environment/gone", "environment/real"}


def test_a_dry_run_counts_images_and_says_what_gets_none(tmp_path):
    text = f"FROM a\nCOPY project /\nRUN x\n{MARK}COPY patch /\nRUN y\n"
    tasks = [
        small_task(
            tmp_path / name, text, {"environment/project": name[0], "environment/patch": name}
        )
        for name in ("a1", "a2", "b1")
    ]
    separate = '[verifier]\nenvironment_mode = "separate"\n'
    tasks += [
        small_task(
            tmp_path / "verifier", f"FROM {PINNED}\n", {"tests/Dockerfile": "FROM v\n"}, separate
        ),
        small_task(tmp_path / "done", f"FROM {PINNED}\nUSER u\n{MARK}RUN y\n"),
        small_task(tmp_path / "compose", text, {"environment/docker-compose.yaml": ""}),
        small_task(tmp_path / "named", text, config='[environment]\ndocker_image = "a:1"\n'),
        small_task(tmp_path / "onbuild", "FROM a\nONBUILD RUN x\n"),
        small_task(tmp_path / "empty", ""),
        small_task(tmp_path / "broken", text, config="["),
    ]
    result = prebuilt(tasks, NOWHERE, tmp_path / "scratch", dry_run=True)
    assert result.tasks == {task: task for task in tasks} and len(result.images) == 3
    assert [note.split(".")[0] for note in result.notes[1:]] == [
        f"No image for {task.name}" for task in tasks[5:]
    ]
    assert not (tmp_path / "scratch").exists()


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("https://ghcr.io/acme/", "ghcr.io/acme/boatyard"),
        ("ghcr.io/acme/tasks", "ghcr.io/acme/tasks"),
        ("registry.example.com/tasks", "registry.example.com/tasks"),
        ("http://localhost:5000", "localhost:5000/boatyard"),
        ("registry:5000/a/b_c", "registry:5000/a/b_c"),
        *(
            (bad, None)
            for bad in ("", "acme/tasks", "ghcr.io", "a.io/A", "a.io/b:1", "a.io/b\nRUN x")
        ),
        *(
            (bad, None)
            for bad in ("oci:/tmp/x", "http://a.io/b", "me:hunter2@a.io/b", "--x.io/b c")
        ),
    ],
)
def test_a_registrys_name(given, name):
    if name:
        assert repository_name(given) == repository_name(name) == name
    else:
        with pytest.raises(BoatyardError) as refusal:
            repository_name(given)
        assert "hunter2" not in str(refusal.value)
