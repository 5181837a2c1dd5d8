"""What holds for the output of every command, and what merge and flatten do with names."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from boatyard import BoatyardError, read_label, read_manifest, read_pass_rates, task_digest
from boatyard.dataset.curate.decontaminate import decontaminate
from boatyard.dataset.curate.dedupe import dedupe_tasks
from boatyard.dataset.curate.filter import filter_tasks
from boatyard.dataset.curate.merge import flatten_dataset, merge_datasets
from boatyard.dataset.curate.split import split_tasks
from boatyard.dataset.manifest import MANIFEST
from boatyard.dataset.report.page import write_report
from boatyard.dataset.walk import find_tasks
from boatyard.task.locked_folder import locked_folder
from dataset.curate.made import job, metadata, rate, reasons, snapshot
from dataset.labelled import WEAK, label, write_manifest

COMMANDS = [
    filter_tasks,
    dedupe_tasks,
    partial(decontaminate, repos="o/none"),
    split_tasks,
    merge_datasets,
    flatten_dataset,
]
NAMES = ["a", "b", "hub/skill/c", "hub/skill/d"]


@pytest.fixture
def tasks(tmp_path):
    folder, archive = tmp_path / "tasks", tmp_path / "archive"
    archive.write_text("The project.")
    archive.chmod(0o444)
    for name in NAMES:
        task = job(folder / name, config=metadata(f"pypi:{name[-1]}", licence="MIT"))
        (task / "environment/archive").hardlink_to(archive)
        (task / "environment/empty").mkdir()
        (task / "tests/link").symlink_to("test.sh")
        (task / "tests/test.sh").chmod(0o755)
        rate(label(task), 1, 0)
    write_manifest(folder, NAMES, {"hangs": 2})
    (folder / "LICENSE").write_text("Terms.")
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_the_output_is_a_whole_dataset_and_the_input_is_untouched(tasks, tmp_path, command):
    before, out = snapshot(tasks), tmp_path / "new/out"
    result = command(tasks, out)
    assert find_tasks(out) == sorted(out / name for name in result.kept) and len(result.kept) == 4
    for task in find_tasks(out):
        assert read_label(task).status == "verified"
        assert [(each.passes, each.attempts) for each in read_pass_rates(task)] == [(1, 2)]
        assert os.access(task / "tests/test.sh", os.X_OK) and (task / "environment/empty").is_dir()
    listed = {}
    for path in out.rglob(MANIFEST):
        manifest = read_manifest(path.parent)
        assert [run.dropped for run in manifest.runs] == [{"hangs": 2}]
        assert (path.parent / "LICENSE").read_text() == "Terms."
        listed |= {path.parent / task.name: (task.digest, task.run) for task in manifest.tasks}
    assert listed == {task: (task_digest(task), "run") for task in find_tasks(out)}
    for path in (path for path in out.rglob("*") if path.is_file()):
        path.chmod(0o600)
        path.write_text("Edited in place.")
    assert snapshot(tasks) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_is_written_into_the_input_or_over_other_files(tasks, tmp_path, command):
    (tmp_path / "link").symlink_to(tasks / "hub")
    before = snapshot(tmp_path)
    for out in (tasks, tasks / "new", tasks / "a/x", tmp_path / "link/x", tmp_path / "archive"):
        with pytest.raises(BoatyardError, match=r"would change the input|Not a directory"):
            command(tasks, out)
    with pytest.raises(BoatyardError, match="is not empty"):
        command(tasks, tmp_path)
    assert command(tasks).out is None
    assert snapshot(tmp_path) == before


def test_nor_into_a_folder_that_the_input_links_to(tasks, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/all").symlink_to(tasks)
    with pytest.raises(BoatyardError, match="would change the input"):
        flatten_dataset(tmp_path / "links", tasks / "new")
    with locked_folder(tmp_path / "out"), pytest.raises(BoatyardError, match="Another run"):
        flatten_dataset(tasks, tmp_path / "out")


def test_what_a_killed_run_left_is_not_cleared_if_it_is_the_input(tmp_path):
    task = job(tmp_path / "out/.boatyard-unfinished/a")
    with pytest.raises(BoatyardError, match="would change the input"):
        flatten_dataset(task.parent, tmp_path / "out")
    assert task.is_dir()


def test_shared_files_are_linked_up_to_the_file_systems_cap(tasks, tmp_path, monkeypatch):
    def counts(out):
        filter_tasks(tasks, out)
        return [(out / name / "environment/archive").stat().st_nlink for name in NAMES]

    def capped(source, target, link=os.link):
        if os.lstat(source).st_nlink >= 2:
            raise OSError(errno.EMLINK, "Too many links")
        link(source, target)

    assert counts(tmp_path / "out") == [4] * 4
    monkeypatch.setattr(os, "link", capped)
    assert counts(tmp_path / "capped") == [2] * 4


def test_an_interrupted_command_leaves_no_task_and_can_be_run_again(tasks, tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("Copying", 2):
            raise KeyboardInterrupt

    out = tmp_path / "new/out"
    with pytest.raises(KeyboardInterrupt):
        filter_tasks(tasks, out, progress=interrupt)
    assert not out.parent.exists()
    script = (
        "import os, sys; from boatyard.dataset.curate.filter import filter_tasks\n"
        "filter_tasks(*sys.argv[1:], progress=lambda _, n, __: n == 2 and os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", script, tasks, out]).returncode == -signal.SIGKILL
    with pytest.raises(BoatyardError, match="There is no task"):
        find_tasks(out)
    filter_tasks(tasks, out)
    assert len(find_tasks(out)) == 4 and not list(out.glob(".*"))


def test_a_task_that_a_copy_would_break_is_left_out(tasks, tmp_path):
    (tasks / "a/up").symlink_to("../a/instruction.md")
    (tasks / "b/absolute").symlink_to(tasks / "b/instruction.md")
    (tasks / "hub/skill/c/task.toml").unlink()
    result = filter_tasks(tasks, tmp_path / "out")
    assert reasons(result) == dict.fromkeys("abc", "unreadable") and result.unreadable == 3
    assert filter_tasks(tasks, tmp_path / "none", recipe="other").out is None
    assert not (tmp_path / "none").exists()


def test_the_manifest_has_todays_labels_and_the_attempts_that_still_apply(tasks, tmp_path):
    manifest = json.loads((tasks / MANIFEST).read_text())
    manifest["attempts"] = [
        {"run": "run", "candidate": name, "status": "retained" if name else "failed", "path": name}
        for name in ("a", "hub/skill/c", "")
    ]
    (tasks / MANIFEST).write_text(json.dumps(manifest))
    (tasks / "hub/skill/d/instruction.md").write_text("Edited.")
    job(tasks / "hub/by-hand")
    flatten_dataset(tasks / "hub", tmp_path / "out")
    written = read_manifest(tmp_path / "out")
    assert [(task.name, task.run, task.status) for task in written.tasks] == [
        ("by-hand", "", "unverified"),
        ("c", "run", "verified"),
        ("d", "run", "unverified"),
    ]
    assert [attempt.path for attempt in written.attempts] == ["c", ""]
    assert write_report(tmp_path / "out").exists()


def test_anothers_manifest_is_noted_and_a_newer_one_refused(tasks, tmp_path):
    newer = {"format": "boatyard-corpus", "format_version": 99}
    (tasks / MANIFEST).write_text(json.dumps(newer))
    with pytest.raises(BoatyardError, match="newer Boatyard"):
        filter_tasks(tasks, tmp_path / "out")
    (tasks / MANIFEST).write_text('{"skills": []}')
    assert "not carried over" in filter_tasks(tasks, tmp_path / "out").notes[0]


def test_merged_copies_have_the_best_label_and_each_attempt_once(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    rate(job(one / "a"), 1, 0)
    shutil.copytree(one, two)
    rate(label(two / "a"), 1, 1, run="later")
    result = merge_datasets([one, two], tmp_path / "out")
    assert result.kept == {"a": two / "a"} and reasons(result) == {"a": "identical"}
    assert read_label(tmp_path / "out/a").status == "verified"
    assert [(r.passes, r.attempts) for r in read_pass_rates(tmp_path / "out/a")] == [(3, 4)]


def test_merging_does_not_hide_a_flaw_that_a_stricter_check_found(tmp_path):
    lax = label(job(tmp_path / "one/a"), profile="controls")
    strict = label(job(tmp_path / "two/a"), WEAK)
    assert merge_datasets([lax, strict]).kept == {"a": strict}


def test_merged_tasks_with_one_name_are_all_kept(tmp_path):
    names = ["one/a", "one/hub", "two/a", "three/A", "two/hub/x"]
    for name in names:
        rate(label(job(tmp_path / name, name)), *[1] * len(name))
    result = merge_datasets([tmp_path / each for each in ("one", "two", "three")], tmp_path / "out")
    assert result.kept["a"] == tmp_path / "one/a" and len(result.notes) == 3
    assert len({name.lower() for name in result.kept}) == len(find_tasks(tmp_path / "out")) == 5
    for name, source in result.kept.items():
        assert read_label(tmp_path / "out" / name).status == "verified"
        assert read_pass_rates(tmp_path / "out" / name) == read_pass_rates(source)


def test_flattened_tasks_keep_their_names_where_they_can(tmp_path):
    long = "/".join(["n" * 120] * 3)
    for name in ("hub/pdf/fill", "hub/pdf/read", "hub/csv/read", "hub-csv/read", f"{long}/read"):
        job(tmp_path / "in" / name, name)
    names = sorted(flatten_dataset(tmp_path / "in", tmp_path / "out").kept)
    assert [name[:13] for name in names] == [
        *("fill", "hub-csv-read", "hub-csv-read-", "hub-pdf-read", "n" * 13)
    ]
    assert find_tasks(tmp_path / "out") == [tmp_path / "out" / name for name in names]
