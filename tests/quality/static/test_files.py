import os

import pytest

from boatyard.quality.static import files


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("tests/data", "../environment/input.txt", None),
        ("tests/data", "../environment", None),
        ("tests/data", "../../elsewhere", "link_escapes {}"),
        ("environment/data", "/usr", "link_escapes {}"),
        ("tests/data", "data", "unreadable_file {}"),
        ("tests/data", "..", "unreadable_file {}"),
        ("tests/data", "absent", "unreadable_file {}"),
        ("environment/data", "built", "unreadable_file {} (warning)"),
    ],
)
def test_links(make, found, name, target, expected):
    task = make()
    (task / name).symlink_to(target)
    assert found(task) == ([expected.format(name)] if expected else [])


def test_an_ignored_link_is_never_uploaded(make, found):
    task = make({"tests/.harborignore": "venv\n"})
    (task / "tests/venv").symlink_to("/usr")
    assert found(task) == []


@pytest.mark.parametrize(
    "name", ["task.toml", "instruction.md", "tests/test.sh", "tests/.harborignore"]
)
def test_a_pipe_is_never_opened(make, found, name):
    task = make({name: None})
    os.mkfifo(task / name)
    assert found(task) == [f"unreadable_file {name}"]


def test_a_file_that_may_not_be_read(make, found, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: not str(path).endswith("input.txt"))
    assert found(make()) == ["unreadable_file environment/input.txt"]


def test_size(make, found):
    task = make({f"environment/{n}.bin": "" for n in range(11)})
    os.truncate(task / "environment/0.bin", files.MAX_FILE_BYTES)
    assert found(task) == []
    for n in range(11):
        os.truncate(task / f"environment/{n}.bin", files.MAX_FILE_BYTES)
    assert found(task) == ["too_large ."]
    os.truncate(task / "environment/0.bin", files.MAX_FILE_BYTES + 1)
    assert found(task) == ["too_large environment/0.bin"]


@pytest.mark.parametrize("name", ["task.toml", "instruction.md"])
def test_a_huge_text(found, name):
    assert found({name: "#" * (2 << 20)}) == [f"too_large {name}"]


def test_deep_nesting(found):
    assert found({"tests/" + "a/" * 70 + "b": ""}) == ["too_large tests"]
    assert found({"task.toml": "a = " + "[" * 5000 + "]" * 5000}) == ["invalid_config task.toml"]


def test_links_that_multiply(make, found, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 500)
    task = make({f"tests/z{n}/file": "" for n in range(41)})
    for n in range(40):
        for name in "ab":
            (task / f"tests/z{n}/{name}").symlink_to(f"../z{n + 1}")
    assert found(task) == ["too_large tests"]


def test_a_task_that_is_not_there(found, tmp_path):
    assert found(tmp_path / "gone") == ["unreadable_file ."]
