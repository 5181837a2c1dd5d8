import dataclasses
import os
import time

import pytest
from harbor.models.task.task import Task

from boatyard import BoatyardError, read_label, task_digest
from boatyard.task.draft import Draft
from boatyard.task.label import Label, Status
from boatyard.task.shared_files import SharedFiles
from projects import PROVENANCE

DRAFT = Draft(
    name="one",
    description='Say "hello"',
    instruction="Do it.\n",
    files={"environment/Dockerfile": b"FROM scratch\n", "tests/test.sh": b"#!/bin/sh\n"},
    provenance=PROVENANCE,
    collect="echo 'a\\b'\n",
    verifier_seconds=9,
)


@pytest.fixture
def written(tmp_path):
    DRAFT.write(tmp_path / "task", SharedFiles(tmp_path / "shared"))
    return tmp_path / "task"


def test_harbor_reads_a_draft_which_starts_unverified(written):
    config = Task(written).config
    assert config.verifier.collect[0].command == DRAFT.collect
    assert config.environment.network_mode == "no-network"
    assert read_label(written).status == Status.UNVERIFIED


def test_the_label_is_outside_the_digest(written, tmp_path):
    label = Label(status=Status.VERIFIED, digest=task_digest(written), profile="controls")
    DRAFT.write(tmp_path / "labelled", SharedFiles(tmp_path / "shared"), label)
    assert read_label(tmp_path / "labelled") == label
    assert task_digest(tmp_path / "labelled") == label.digest


@pytest.mark.parametrize(
    "edit",
    [
        lambda task: (task / "instruction.md").write_text("Other"),
        lambda task: (task / "tests/new").touch(),
        lambda task: (task / "tests/test.sh").rename(task / "tests/other.sh"),
        lambda task: (task / "link").symlink_to("tests"),
        lambda task: (task / "task.toml").write_text(
            (task / "task.toml").read_text().replace("no-network", "public")
        ),
    ],
)
def test_any_edit_changes_the_digest(written, edit):
    before = task_digest(written)
    edit(written)
    assert task_digest(written) != before


def test_task_toml_saved_on_windows_has_the_same_digest(written):
    before, config = task_digest(written), written / "task.toml"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert task_digest(written) == before


@pytest.mark.parametrize(
    "text",
    [
        "= broken",
        "metadata = 1",
        "[metadata]\nboatyard = 'x'",
        "[metadata.boatyard]\nformat_version = 99",
    ],
)
def test_an_unreadable_label_is_an_error_that_names_the_task(written, text):
    (written / "task.toml").write_text(text)
    with pytest.raises(BoatyardError, match=str(written)):
        read_label(written)


def test_shared_files_are_linked_and_an_edited_one_is_not_passed_on(tmp_path):
    source = tmp_path / "big"
    source.write_text("right")
    draft = dataclasses.replace(DRAFT, files={"big": source})
    shared = SharedFiles(tmp_path / "shared")
    for name in "ab":
        draft.write(tmp_path / name, shared)
    assert (tmp_path / "a/big").samefile(tmp_path / "b/big")
    (tmp_path / "a/big").chmod(0o644)
    (tmp_path / "a/big").write_text("edited")
    draft.write(tmp_path / "c", SharedFiles(tmp_path / "shared"))
    assert (tmp_path / "c/big").read_text() == "right"


def test_an_edit_to_a_linked_file_changes_the_digest_though_its_time_is_put_back(written, tmp_path):
    script = written / "tests/test.sh"
    (tmp_path / "other").hardlink_to(script)
    os.utime(script, (0, 0))
    before = task_digest(written)
    time.sleep(0.02)
    script.write_bytes(script.read_bytes().upper())
    os.utime(script, (0, 0))
    assert task_digest(written) != before


@pytest.mark.parametrize("typed", ["status = 'fine'", "status = 'verified'\ndigest = '%s'"])
def test_a_label_cannot_be_typed_in(written, typed):
    typed = typed.replace("%s", task_digest(written))
    config = written / "task.toml"
    config.write_text(config.read_text().replace('status = "unverified"', typed))
    label = read_label(written)
    assert (label.status, label.reason_codes) == ("unverified", ("edited_label",))
