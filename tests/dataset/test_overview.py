import os
import signal
import subprocess
import sys

import pytest

from boatyard import BoatyardError, read_label
from boatyard.dataset import overview
from boatyard.dataset.overview import Totals, read_tasks
from boatyard.task.finding import Finding
from dataset.labelled import SHARED, label, mixed_folder, ours, write_task


def test_each_task_has_the_label_that_holds_now(tmp_path):
    rows = {row.name: row for row in read_tasks(mixed_folder(tmp_path))}
    assert {name: (row.label.status, *row.label.reason_codes) for name, row in rows.items()} == {
        "broken": ("unverified", "invalid_config"),
        "forged": ("unverified", "edited_label"),
        "good": ("verified",),
        "shared": ("verified",),
        "stale": ("unverified", "stale_label"),
        "theirs": ("unverified",),
        "weak": ("needs_repair", "weak_tests"),
    }
    assert rows["weak"].label == read_label(tmp_path / "weak")
    assert rows["theirs"].repo2rlenv.status == "verified"
    assert "quality run" in rows["stale"].findings[0].fix
    assert not rows["stale"].label.evidence.checks


def test_totals_add_up(tmp_path):
    rows = read_tasks(mixed_folder(tmp_path))
    totals = Totals.of(rows)
    assert totals == Totals.of(rows[:3]) + Totals.of(rows[3:])
    assert totals.statuses == {"verified": 2, "needs_repair": 1, "unverified": 4}
    assert totals.profiles == {"hardened": 3}
    assert totals.checks["oracle", "passed"] == 3
    assert (totals.shared_verifiers, totals.shared_cheats) == (1, {"written_reward": 1})


def test_a_shared_verifier_is_no_fault_of_the_task(tmp_path):
    shared = Finding(code="shared_verifier", place="", message="", fix="", severity="warning")
    unpinned = shared.model_copy(update={"code": "unpinned_base"})
    [row] = read_tasks(label(write_task(tmp_path), shared, unpinned, checks=(SHARED,)))
    assert (row.findings, row.warnings) == ((unpinned,), ("unpinned_base",))


@pytest.mark.parametrize(
    ("config", "code", "words"),
    [
        (None, "missing_file", "no task.toml"),
        ("a = ", "invalid_config", "Invalid value"),
        ("a = 1".encode("utf-16"), "invalid_config", "utf-8"),
        ("metadata = 3", "invalid_config", "not a table"),
        ("[metadata.boatyard]\nformat_version = 99", "invalid_config", "unknown format"),
    ],
)
def test_a_broken_task_says_why_and_stops_no_other(tmp_path, config, code, words):
    write_task(tmp_path / "a\udcff", files={"task.toml": config})
    label(write_task(tmp_path / "b"))
    broken, good = read_tasks(tmp_path)
    assert (broken.broken, broken.label.reason_codes) == (True, (code,))
    assert words in broken.findings[0].message
    assert str(tmp_path) not in broken.findings[0].message
    assert good.label.status == "verified"


def test_a_file_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    def refuse(task, config):
        raise PermissionError(13, "Permission denied", str(task / "tests/test.sh"))

    # Root may read anything, so no mode of a real file would do.
    monkeypatch.setattr(overview, "current_label", refuse)
    [finding] = read_tasks(write_task(tmp_path))[0].findings
    assert (finding.code, finding.place) == ("unreadable_file", "tests/test.sh")


@pytest.mark.parametrize(
    "config",
    [
        "task = 3\nsteps = 'x'\n[metadata]\ntags = [1, [2], {a = 3}]\ncategory = 2026-01-01",
        "steps = [1, {name = 2}]\n[metadata]\nrepo2env = 'x'\nboatyard = {details = [[]]}",
        "[metadata.repo2env]\nevaluation = [1]\n[metadata.boatyard]\nevaluation = 7",
    ],
)
def test_metadata_may_have_any_shape(tmp_path, config):
    [row] = read_tasks(write_task(tmp_path, config))
    assert (row.broken, row.kind, row.tags, row.steps) == (False, "", (), ())


def test_one_task_is_named_by_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_task(tmp_path / "only", ours("constant")))
    for path in (".", "task.toml"):
        [row] = read_tasks(path)
        assert (row.name, row.kind, row.functions) == ("only", "constant", ("discounted",))


def test_a_folder_with_no_task_is_an_error(tmp_path):
    with pytest.raises(BoatyardError, match="no task"):
        read_tasks(tmp_path)


def test_a_large_folder_is_read_in_order_from_a_script_with_no_main_guard(tmp_path):
    names = [f"{number:03}" for number in range(5 * overview.BATCH)]
    for name in names:
        write_task(tmp_path / name)
    label(tmp_path / names[-1])
    script = tmp_path / "script.py"
    script.write_text(
        "from boatyard.dataset.overview import read_tasks\n"
        "rows = read_tasks('.')\n"
        "print(*(row.name for row in rows), rows[-1].label.status)\n"
    )
    printed = subprocess.check_output([sys.executable, "-Werror", script], cwd=tmp_path, text=True)
    assert printed.split() == [*names, "verified"]


def test_ctrl_c_ends_the_workers_at_once():
    script = (
        "import signal, time\n"
        "from boatyard.dataset.overview import in_batches\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def read(batch): time.sleep(0.3); print(flush=True); time.sleep(100)\n"
        "in_batches(read, range(1000))\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", script], process_group=0, **pipes)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    try:
        # The pipes close only when the workers are gone too.
        assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
