import io
import tarfile
import zipfile

import pytest

from boatyard.quality.static.image import archives, compose

DOCKERFILE = "environment/Dockerfile"
COMPOSE = "environment/docker-compose.yaml"
HIDDEN = "environment/extra/test_outputs.py"


@pytest.fixture(autouse=True)
def without_docker(monkeypatch):
    monkeypatch.setattr(compose, "_compose_works", lambda: False)


def build(steps):
    return {DOCKERFILE: f"FROM debian:12\n{steps}\n"}


@pytest.fixture
def hidden(sound):
    return {HIDDEN: sound["tests/test_outputs.py"]}


@pytest.mark.parametrize(
    ("steps", "line"),
    [
        ("COPY . /app", 2),
        ("COPY --chown=1:1 \\\n  # a comment\n  ex*/*.py /app/", 2),
        ('ADD ["extra", "/opt"]', 2),
        ("ARG D=extra\nWORKDIR /app\nCOPY ${D}/test_outputs.py notes.txt", 4),
        ("COPY extra /x\nRUN rm -rf /var/lib/apt/lists/* /x/*.txt", 2),
        ("COPY extra /x\nFROM debian:12\nCOPY --from=0 /x /y", 4),
        ("FROM debian:12 AS a\nCOPY extra /x\nFROM a", 3),
    ],
)
def test_tests_that_are_copied(found, hidden, steps, line):
    assert found(hidden | build(steps)) == [f"tests_in_image {DOCKERFILE}:{line}"]


@pytest.mark.parametrize(
    "steps",
    [
        "COPY input.txt *.py /app/",
        "COPY . /app\nRUN python3 /app/make.py && rm -r /app/extra",
        "WORKDIR /app\nCOPY . .\nRUN cd extra && rm test_*.py",
        "COPY . /x\nFROM debian:12\nCOPY --from=0 /x/input.txt /y",
        "COPY extra/test_outputs.py /tmp\nRUN rm /tmp/test_outputs.py",
        "COPY --exclude=extra . /app",
        "RUN --mount=type=bind,target=/x ls /x/extra",
        "RUN <<EOF\nCOPY . /app\nEOF",
    ],
)
def test_tests_that_stay_out(found, hidden, steps):
    assert found(hidden | build(steps)) == []


@pytest.mark.parametrize(
    ("rules", "copied"),
    [("extra", False), ("**/test_*", False), ("test_*", True), ("*\n!extra/*.py", True)],
)
def test_dockerignore(found, hidden, rules, copied):
    assert (
        bool(found(hidden | build("COPY . /app") | {"environment/.dockerignore": rules})) == copied
    )


@pytest.mark.parametrize("start", ["COPY <<'EOF' /opt/a.sh", "RUN cat >/opt/a.sh <<'EOF'"])
def test_here_documents(found, sound, start):
    assert found(build(f"{start}\n{sound['solution/solve.sh']}EOF")) == [
        f"solution_in_image {DOCKERFILE}:2"
    ]


def test_archives(found, sound):
    data, tar, packed = sound["tests/test.sh"].encode(), io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        member = tarfile.TarInfo("./ci/run.sh")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("ci/run.sh", data)
    files = {"environment/a.tgz": tar.getvalue(), "environment/a.zip": packed.getvalue()}
    leak = [f"tests_in_image {DOCKERFILE}:2"]
    assert found(files | build("ADD a.tgz /app")) == leak
    assert found(files | build("COPY a.zip /app/")) == leak
    assert found(files | build("COPY a.tgz /\nRUN tar xf /a.tgz -C /app && rm /a.tgz")) == leak
    assert found(files | build("COPY a.tgz /\nRUN tar xf /a.tgz -C /app\nRUN rm /a.tgz")) == leak
    assert found(files | build("ADD a.tgz /app\nRUN rm -r /app/ci")) == []
    assert found({"environment/a.tgz": tar.getvalue()[:40]} | build("ADD a.tgz /app")) == []


def test_an_archive_under_another_kind_s_name_does_not_hide_its_twin(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("ci/twin.sh", "echo one\n" * 40)
    (tmp_path / "a.tar").write_bytes((tmp_path / "a.zip").read_bytes())
    assert archives.members(tmp_path / "a.tar") == {}
    assert list(archives.members(tmp_path / "a.zip").values()) == [["ci/twin.sh"]]


def test_links(make, found):
    task = make(build("COPY more /opt"))
    (task / "environment/more").symlink_to("../solution")
    assert found(task) == [f"solution_in_image {DOCKERFILE}:2"]


@pytest.mark.parametrize(
    "service",
    [
        "volumes: ['../tests:/checks:ro']",
        "build: {context: .., dockerfile: environment/Dockerfile}",
    ],
)
def test_compose(found, service):
    files = build("COPY tests /checks") if "build" in service else {}
    place = f"{DOCKERFILE}:2" if files else f"{COMPOSE}:3"
    assert found(files | {COMPOSE: f"services:\n  main:\n    {service}\n"}) == [
        f"tests_in_image {place}"
    ]
    assert (
        found({COMPOSE: f"services:\n  other:\n    {service}\n".replace("environment/D", "d")})
        == []
    )


def test_a_prebuilt_image_is_sent_the_environment_folder(found, hidden):
    prebuilt = {DOCKERFILE: None, "task.toml": 'environment.docker_image = "a:1"'}
    assert found(hidden | prebuilt) == [f"tests_in_image {HIDDEN}"]


@pytest.mark.parametrize(
    ("ours", "theirs", "code"),
    [
        ("tests/input.txt", "data/input.txt", None),
        ("tests/test_own.py", "tests/test_own.py", None),
        ("tests/expected/a.txt", "tests/expected/a.txt", None),
        ("tests/expected.txt", "expected.txt", "tests_in_image"),
        ("tests/test_hidden.py", "tests/test_more.py", "tests_in_image"),
        ("solution/input.csv", "input.csv", None),
        ("solution/out.txt", ".cache/out.txt", "solution_in_image"),
        ("solution/fix.patch", "notes.txt", "solution_in_image"),
        ("solution/fast.py", ".cache/old.py", "solution_in_image"),
    ],
)
def test_which_copies_are_leaks(found, ours, theirs, code):
    content = "# the same content in both places\n"
    files = {
        ours: content,
        f"environment/app/{theirs}": content,
        "solution/solve.sh": f"cp /{ours} /app",
    }
    assert found(files | build("COPY app /app")) == ([f"{code} {DOCKERFILE}:2"] if code else [])


def test_a_projects_own_tests_pass_whatever_their_names(found):
    own = {"environment/tests/test.sh": "pytest\n", "environment/tests/test_a.py": "assert 1\n"}
    assert found(own | build("COPY tests/test.sh tests/test_a.py /app/tests/")) == []


def test_tests_that_the_instruction_gives_are_not_hidden(found, sound):
    same = sound["tests/test_outputs.py"]
    files = {"tests/test_outputs.py": None, "tests/test_a.py": same, "environment/test_a.py": same}
    files |= build("COPY . /app")
    assert found(files) == [f"tests_in_image {DOCKERFILE}:2"]
    assert found(files | {"instruction.md": "Make the failing tests pass."}) == []


def test_a_script_of_the_build_may_remove_them(found, hidden):
    files = hidden | build("COPY . /app\nRUN sh /app/setup.sh")
    assert found(files | {"environment/setup.sh": "rm -r /app/extra\n"}) == []
    assert found(files | {"environment/setup.sh": "rm -r /app/other\n"}) != []


def test_a_patch_that_the_build_removes(found):
    files = dict.fromkeys(["solution/fix.patch", "environment/fix.patch"], "-a\n+b\n")
    assert (
        found(
            files | build("COPY fix.patch /tmp/\nRUN patch -R </tmp/fix.patch && rm /tmp/*.patch")
        )
        == []
    )


@pytest.mark.parametrize("steps", ["COPY absent /a", "COPY ../tests /tests", "COPY input.txt /a"])
def test_a_source_that_the_build_lacks(found, steps):
    ignored = {"environment/.dockerignore": "*.txt"}
    assert found(ignored | build(steps)) == [f"missing_file {DOCKERFILE}:2"]


@pytest.mark.parametrize(
    "image", ["debian", "a:latest", "host:5000/a", "node:lts-slim", "python:alpine"]
)
def test_unpinned(found, image):
    assert found({DOCKERFILE: f"FROM --platform=a {image} AS b"}) == [
        f"unpinned_base {DOCKERFILE}:1"
    ]
    assert found({DOCKERFILE: f"ARG A={image}\nFROM $A"}) == [f"unpinned_base {DOCKERFILE}:2"]
    assert found({"task.toml": f'[environment]\ndocker_image = "{image}"'}) == [
        "unpinned_base task.toml:2"
    ]
    assert found({COMPOSE: f"services:\n  db:\n    image: {image}"}) == [
        f"unpinned_base {COMPOSE}:3"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a:3.12-slim",
        "debian:bookworm",
        "a:latest@sha256:" + "0" * 64,
        "scratch",
        "$GIVEN",
        "a:1 AS b\nFROM b",
        "a:main-20250101",
    ],
)
def test_pinned_enough(found, text):
    assert found({DOCKERFILE: f"FROM {text}"}) == []


def test_the_name_for_a_built_image_needs_no_tag(found):
    assert found({COMPOSE: "services: {main: {image: a}, db: {image: b, build: db}}"}) == []


def test_a_moving_image_that_is_only_copied_from_is_advice(found):
    assert found(build("COPY --from=a/uv:latest /uv /bin/")) == [
        f"unpinned_base {DOCKERFILE}:2 (warning)"
    ]


def test_files_that_cannot_be_built(found):
    assert found({DOCKERFILE: "RUN ls"}) == [f"invalid_config {DOCKERFILE}"]
    assert found({COMPOSE: "services:\n\tmain: {}"}) == [f"invalid_config {COMPOSE}:2"]
    assert found({COMPOSE: "services:\n  main:\n    ports: !reset []"}) == []
