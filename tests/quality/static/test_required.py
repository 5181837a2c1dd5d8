"""Whether Harbor accepts a task. Each case is also put to Harbor."""

import pytest
from harbor.models.task.task import Task

from boatyard.quality.static.checks import check_task

STEPS = '[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n'
SEPARATE = '[verifier]\nenvironment_mode = "separate"\n'
IN_STEPS = {"task.toml": STEPS, "instruction.md": None, "steps/one/instruction.md": "One."}


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ('\ufeffversion = "1.0"\n', 1, "byte-order mark"),
        ('version = "1.0"\n'.encode("utf-16"), 1, "UTF-16"),
        ('version = "1.0"\n'.encode("utf-16-be"), 1, "UTF-16"),
        ("\n# café\n".encode("cp1252"), 2, "0xe9"),
        ("[metadata]\nauthor = \u201cAda\u201d\n", 2, "smart quote"),
        ('[metadata]\nauthor = "Ada\u201d\nb = 1\n', 2, "smart quote"),
        ("[agent]\ntimeout_sec\u00a0= 1\n", 2, "no-break space"),
        ("```toml\n[agent]\n```\n", 1, "code fence"),
        ("[agent]\n\n[agent]\n", 3, "twice"),
        ('source = "C:\\Users"\n', 1, "backslash"),
        ("[metadata]\nok = True\n", 2, "lower case"),
        ('[agent]\ntimeout_sec = 1\n[verifier]\ntimeout_sec = "long"\n', 4, "verifier.timeout_sec"),
        ('[task]\nname = "no-owner"\n', 2, "org/name"),
        ('[environment]\ncpus = "many"\n', 2, "environment.cpus"),
        ('[environment]\nmemory = "2 GB"\n', 1, "Invalid size"),
        ('[[steps]]\nname = "a"\n[[steps]]\nname = "../b"\n', 4, "step name"),
    ],
)
@pytest.mark.filterwarnings("ignore:The 'memory' field is deprecated")
def test_a_config_that_harbor_refuses(make, content, line, words):
    task = make({"task.toml": content})
    (finding,) = check_task(task)
    code = "byte_order_mark" if words == "byte-order mark" else "invalid_config"
    assert (finding.code, finding.place) == (code, f"task.toml:{line}")
    assert words in finding.message + finding.fix
    with pytest.raises(ValueError):
        Task(task)


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_make_no_difference(found, sound, end):
    assert (
        found({name: sound[name].replace("\n", end) for name in ("task.toml", "instruction.md")})
        == []
    )


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("task.toml", "Task.toml"),
        ("task.toml", "task.toml.txt"),
        ("instruction.md", "instruction.md.txt"),
        ("instruction.md", "instructions.md"),
        ("tests/test.sh", "test/test.sh"),
        ("environment/Dockerfile", "environment/dockerfile"),
    ],
)
def test_a_misnamed_file(make, sound, name, other):
    (finding,) = check_task(make({name: None, other: sound[name]}))
    assert (finding.code, finding.place) == ("missing_file", name)
    assert finding.fix == f"Rename {other} to {name}."


@pytest.mark.parametrize(
    ("changes", "missing"),
    [
        ({"solution/solve.sh": None}, None),
        ({"tests/test.sh": None}, "tests/test.sh"),
        ({"tests/.harborignore": "*.sh\n"}, "tests/test.sh"),
        ({"environment/Dockerfile": None, "environment/input.txt": None}, "environment/Dockerfile"),
        ({"environment/Dockerfile": None, "task.toml": 'environment.docker_image = "a:1"'}, None),
        ({"task.toml": 'environment.os = "windows"', "solution/solve.sh": None}, "tests/test.bat"),
        ({"task.toml": SEPARATE, "tests/test.sh": None}, "tests/test.sh"),
        ({"task.toml": 'verifier.environment.docker_image = "a:1"', "tests/test.sh": None}, None),
        ({"task.toml": SEPARATE, "tests/test.sh": None, "tests/Dockerfile": "FROM a/b:1"}, None),
        (IN_STEPS, "steps/two/instruction.md"),
        (IN_STEPS | {"steps/two/instruction.md": "Two."}, None),
    ],
)
def test_required_files(make, found, changes, missing):
    task = make(changes)
    assert found(task) == ([f"missing_file {missing}"] if missing else [])
    assert Task.is_valid_dir(task) == (not missing)


def test_each_step_needs_a_test_script(found, sound):
    steps = IN_STEPS | {"steps/two/instruction.md": "Two.", "tests/test.sh": None}
    steps["steps/one/tests/test.sh"] = sound["tests/test.sh"]
    assert found(steps) == ["missing_file steps/two/tests/test.sh"]


def test_a_verifiers_own_image_must_hold_the_script(found):
    own = {"task.toml": SEPARATE, "tests/Dockerfile": "FROM python:3.12\n"}
    assert found(own) == ["missing_file tests/Dockerfile"]
    assert found(own | {"tests/Dockerfile": "FROM python:3.12\nCOPY . /tests\n"}) == []


def test_an_empty_config_is_advice(found):
    assert found({"task.toml": ""}) == ["invalid_config task.toml (warning)"]


def test_a_misnamed_solution_is_advice(found):
    renamed = {"solution/solve.sh": None, "solution/Solve.sh": "ls"}
    assert found(renamed) == ["missing_file solution/solve.sh (warning)"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (" \n", "empty_instruction instruction.md"),
        ("<!-- canary GUID 1 -->\n", "empty_instruction instruction.md"),
        ("version https://git-lfs.github.com/spec/v1\n", "empty_instruction instruction.md"),
        ("Do it.".encode("utf-16"), "unreadable_file instruction.md:1"),
        ("Do it.\nDon\u2019t stop.".encode("cp1252"), "unreadable_file instruction.md:2"),
        ("\ufeffDo it.", "byte_order_mark instruction.md:1 (warning)"),
        ("\ufeff# canary GUID 1\nDo it.", "byte_order_mark instruction.md:1"),
    ],
)
def test_instructions(found, content, expected):
    assert found({"instruction.md": content}) == [expected]
