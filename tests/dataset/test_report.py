"""What goes into the page, and where it is written. test_report_browser.py opens it."""

import base64
import gzip
import inspect
import os
import re

import pytest

from boatyard import BoatyardError, Reason, read_label
from boatyard.dataset.manifest import MANIFEST
from boatyard.dataset.overview import read_tasks
from boatyard.dataset.report.charts import charts
from boatyard.dataset.report.contents import MAX_LINES, bytes_allowed, read_contents
from boatyard.dataset.report.funnel import read_funnel, stage_by_reason
from boatyard.dataset.report.packing import pack
from boatyard.dataset.report.page import write_report
from boatyard.dataset.walk import find_tasks
from boatyard.task.patch import FileChange, make_patch
from dataset.labelled import label, mixed_folder, ours, patch, write_manifest, write_task


def contents(task, allowed=10_000):
    return read_contents(read_tasks(task)[0], allowed)


def funnel(root):
    return read_funnel(root, find_tasks(root))


def everything_in(page):
    text = page.read_text()
    packed = re.findall(r'type="application/gzip"[^>]*>([^<]*)', text)
    assert packed
    return text + "".join(gzip.decompress(base64.b64decode(part)).decode() for part in packed)


def test_stages_are_those_of_the_list_of_reasons():
    expected, stage = {}, ""
    for heading, code in re.findall(r'\n\s*\n?    # (.+)|= "(\w+)"', inspect.getsource(Reason)):
        stage = heading or stage
        if code:
            expected[code] = stage
    assert stage_by_reason() == expected


def test_the_funnel_joins_the_manifests_below_a_folder(tmp_path):
    mixed_folder(tmp_path / "a")
    write_manifest(tmp_path / "b/kept-none", [], {"hangs": 4, "a_plugins_own": 5}, run="other")
    write_manifest(tmp_path / "a/good/tests", [], {"hangs": 1000}, run="inside a task")
    write_manifest(tmp_path / ".hidden", [], {"hangs": 1000}, run="hidden")
    found = funnel(tmp_path)
    assert (found.candidates, found.kept, len(found.runs)) == (29, 4, 2)
    assert [(stage.name, stage.dropped, stage.left) for stage in found.stages] == [
        ("Screening", 16, 13),
        ("Spread", 3, 10),
        ("Controls", 1, 9),
        ("Other", 5, 4),
    ]
    assert found.stages[0].reasons == (("not_caught", 10), ("hangs", 6))


def test_a_run_that_is_split_between_folders_counts_once(tmp_path):
    for part in ("train", "test"):
        write_task(tmp_path / part / f"{part}-task")
        write_manifest(tmp_path / part, [f"{part}-task"], {"hangs": 8})
    assert funnel(tmp_path).candidates == 10


def test_a_dataset_behind_a_link_has_its_funnel(tmp_path):
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub/linked").symlink_to(mixed_folder(tmp_path / "real"))
    assert funnel(tmp_path / "hub").candidates == 20


def test_another_tools_manifest_is_named_and_left_out(tmp_path):
    write_task(tmp_path / "task")
    (tmp_path / MANIFEST).write_text('{"tasks": 3}')
    assert (funnel(tmp_path).candidates, funnel(tmp_path).unread) == (0, (MANIFEST,))
    assert "Left out of the funnel" in write_report(tmp_path).read_text()


def test_a_run_that_kept_nothing_still_has_a_report(tmp_path):
    with pytest.raises(BoatyardError, match="no task"):
        write_report(tmp_path)
    write_manifest(tmp_path, [], {"not_covered": 1234})
    assert "1,234" in write_report(tmp_path).read_text()


def test_a_path_in_two_projects_is_two_files(tmp_path):
    for name, source, file in ["aAx", "bAx", "cBx", "dBy"]:
        write_task(tmp_path / name, ours("kind", source), {"solution/fix.patch": patch(file)})
    drawn = charts(pack(tmp_path, 1000, find_tasks(tmp_path)).entries)
    [files] = [chart.bars for chart in drawn if chart.noun == "file"]
    assert [(bar.link, bar.count) for bar in files] == [
        ("#source=A&file=x", 2),
        ("#file=y", 1),
        ("#source=B&file=x", 1),
    ]


def test_patches_are_shown_or_else_the_script(tmp_path):
    script = {"solution/solve.sh": "echo done"}
    odd = make_patch([FileChange('dé jà/"x".py', b"1\n", b"2\n")])
    found = contents(write_task(tmp_path / "a", files=script | {"solution/more.diff": odd}))
    assert [each.path for each in found.solutions] == ["solution/fix.patch", "solution/more.diff"]
    assert (found.files, found.added, found.removed) == (("shop/money.py", 'dé jà/"x".py'), 3, 2)

    found = contents(write_task(tmp_path / "b", files=script | {"solution/fix.patch": None}))
    assert [(each.text, each.is_diff) for each in found.solutions] == [("echo done", False)]


@pytest.mark.parametrize(
    "text",
    ["@@ -1 +1 @@\n-a\n+b\n", patch()[:-8], "+++ b/x\n", "new file mode 1\n", patch('"\\u"')],
)
def test_a_malformed_patch_is_still_shown(tmp_path, text):
    assert (
        contents(write_task(tmp_path, files={"solution/fix.patch": text})).solutions[0].text == text
    )


def test_steps_are_shown_in_their_order(tmp_path):
    files = {"steps/z/instruction.md": "First", "steps/z/solution/solve.sh": "one"}
    files |= {"solution/fix.patch": None, "steps/a/instruction.md": "Second"}
    steps = "steps = [{name = 'z'}, {name = 'a'}, {name = 'gone'}]"
    found = contents(write_task(tmp_path, steps, files))
    assert [each.text for each in found.instructions] == ["First", "Second", ""]
    assert "No such file" in found.instructions[2].note
    assert [each.path for each in found.solutions] == ["steps/z/solution/solve.sh"]


@pytest.mark.parametrize(
    ("saved", "shown", "note"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nb\n", ""),
        (b"caf\xe9", "caf\\xe9", "not UTF-8"),
        ("a\u202eb\x1b[2J\0\U000e0041".encode(), "a\\u202eb\\x1b[2J\\x00\\U000e0041", ""),
        ("שלום 👩‍🔬 日本".encode(), "שלום 👩‍🔬 日本", ""),
        (b"", "", "empty"),
        ("€".encode() * 5000, "€" * 3333, "Cut: this is the first 10,000 of 15,000 bytes."),
        (b"\n" * 9000, "\n" * MAX_LINES, "Cut"),
        (b"\n" * MAX_LINES, "\n" * MAX_LINES, ""),
    ],
    ids=range(8),
)
def test_an_instruction_however_it_was_saved(tmp_path, saved, shown, note):
    [found] = contents(write_task(tmp_path, files={"instruction.md": saved})).instructions
    assert found.text == shown
    assert note in found.note and bool(note) == bool(found.note)


def test_a_giant_diff_is_cut_at_a_line_but_counted_whole(tmp_path):
    giant = "--- a/x\n+++ b/x\n@@ -0,0 +1,30000 @@\n" + f"+{'x' * 70}\n" * 30_000
    found = contents(write_task(tmp_path / "task", files={"solution/fix.patch": giant}))
    assert (found.cut, found.added) == (True, 30_000)
    assert found.solutions[0].text.endswith(f"+{'x' * 70}\n")
    page = write_report(tmp_path)
    assert "Some text is cut in 1 task," in page.read_text()
    assert len(everything_in(page)) < 2 * bytes_allowed(1)


@pytest.mark.parametrize(
    "link", ["instruction.md", "solution/fix.patch", "solution", "steps", "task.toml", None]
)
def test_nothing_of_the_hosts_is_pulled_in(tmp_path, link):
    secret = "[task]\ndescription = 'HOST-SECRET'\n"
    names = ["instruction.md", "solution/fix.patch", "solution/HOST-SECRET.patch"]
    names += [f"steps/one/{name}" for name in names]
    host = write_task(tmp_path / "host", secret, dict.fromkeys(names, secret))
    steps = {"steps": "steps = [{name = 'one'}]", None: "steps = [{name = '../../../host'}]"}
    files = {"solution/fix.patch" if link == "solution" else link or "other": None}
    task = write_task(tmp_path / "tasks/task", steps.get(link, ""), files)
    if link:
        (task / link).parent.mkdir(exist_ok=True)
        (task / link).symlink_to(host / link)
    else:
        (task / "steps").mkdir()
    shown = everything_in(write_report(tmp_path / "tasks"))
    assert "leads out of the task" in shown
    assert "HOST-SECRET" not in shown
    assert str(tmp_path) not in shown


def test_a_link_within_the_task_is_followed_and_a_pipe_is_not_read(tmp_path):
    write_task(tmp_path, files={"instruction.md": None, "README.md": "Linked"})
    (tmp_path / "instruction.md").symlink_to("README.md")
    os.mkfifo(tmp_path / "solution/pipe.patch")
    (tmp_path / "solution/round.patch").symlink_to("round.patch")
    found = contents(tmp_path)
    assert found.instructions[0].text == "Linked"
    assert [each.note[:9] for each in found.solutions] == ["", "Not shown", "Not shown"]


def test_the_page_goes_in_a_folder_or_beside_a_task(tmp_path, monkeypatch):
    task = label(write_task(tmp_path / "task"))
    for _ in range(2):
        assert write_report(tmp_path) == tmp_path / "report.html"
    monkeypatch.chdir(task)
    assert write_report(".") == tmp_path / "task-report.html"
    assert write_report(task, tmp_path / "new/folder/page").is_file()
    assert read_label(task).status == "verified"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("out", "words"),
    [
        ("notes.html", "not a report"),
        ("dangling", "not a report"),
        ("pipe", "not a report"),
        ("tasks", "is a folder"),
        ("notes.html/page.html", "cannot be written"),
        ("tasks/a/page.html", "inside the task"),
        ("tasks/a/tests/new/page.html", "inside the task"),
        ("tasks/a/new/../../page.html", "inside the task"),
        ("tasks/no-config/page.html", "inside the task"),
        ("unlisted/page.html", "inside the task"),
        ("way-in/page.html", "inside the task"),
    ],
)
def test_places_that_are_refused(tmp_path, out, words):
    write_task(tmp_path / "tasks/a")
    write_task(tmp_path / "tasks/no-config", files={"task.toml": None})
    write_task(tmp_path / "unlisted")
    (tmp_path / "notes.html").write_text("<!doctype html>Mine")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "way-in").symlink_to("tasks/a/tests")
    os.mkfifo(tmp_path / "pipe")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(BoatyardError, match=words):
        write_report(tmp_path / "tasks", tmp_path / out)
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / "notes.html").read_text() == "<!doctype html>Mine"
