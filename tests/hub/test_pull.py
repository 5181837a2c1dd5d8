import gzip
import hashlib
import io
import json
import shutil
import tarfile

import pytest

import published
from boatyard import BoatyardError, read_label, read_manifest, read_pass_rates, validate
from boatyard.hub import limits
from boatyard.hub.errors import TransferError
from boatyard.hub.incoming.pull import pull
from boatyard.hub.index import INDEX
from boatyard.hub.outgoing.push import push
from boatyard.task.locked_folder import locked_folder
from chores import chore
from projects import commit, digests, git, trial, write
from published import NAME, PROJECT, make, rate, state

LAYOUTS = pytest.mark.parametrize("layout", ["folders", "archives"])
REPO2RLENV = """schema_version = "1.3"
[task]
name = "acme/{}"
[metadata.repo2env]
pipeline = "pr_runtime"
repo = "acme/widget"
{}
[metadata.repo2env.evaluation]
status = "verified"
"""
hub = published.hub
pytestmark = pytest.mark.usefixtures("hub")


@pytest.fixture
def tasks(tmp_path):
    return make(tmp_path / "tasks")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep/out"


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def programs(task):
    return {name for name, file in state(task).items() if file and file[0] & 0o100}


def edit_index(hub, edit):
    index = json.loads(gzip.decompress(hub.datasets[NAME].read(INDEX)))
    edit(index)
    hub.publish(NAME, {INDEX: gzip.compress(json.dumps(index).encode())})


def refused(*arguments, **options):
    with pytest.raises(BoatyardError) as error:
        pull(*arguments, **options)
    return str(error.value)


def test_a_dataset_in_repo2rlenvs_layout_pulls_validates_and_runs(hub, tmp_path, out):
    task = chore(tmp_path / "theirs/tasks/widget-1", config=REPO2RLENV.format("widget-1", ""))
    files = {
        "solution/solve.sh": "#!/bin/bash\n/solution/write\n",
        "solution/write": "#!/bin/sh\necho hull >/app/word\n",
    }
    write(task, files)
    listings = {"README.md": "# Theirs", "manifest.json": "{}", "registry.json": "[]"}
    hub.publish(NAME, files_of(tmp_path / "theirs") | listings)

    assert pull(NAME, out).added == ("widget-1",)
    assert digests(out) == digests(task.parent)
    assert [each.reason_codes for each in validate(out).tasks] == [()]
    rewards = [trial(out / "widget-1", agent).rewards for agent in ("oracle", "nop")]
    assert rewards == [{"reward": 1}, {"reward": 0}]


def test_repo2rlenvs_own_run_bits_and_digests_are_used(hub, tmp_path, out):
    declared = 'executable_files = ["tests/test.sh", "environment/tool"]'
    for name in "abc":
        config = REPO2RLENV.format(name, declared if name == "a" else "")
        write(chore(tmp_path / "theirs/tasks" / name, config=config), {"environment/tool": "x"})
    files = files_of(tmp_path / "theirs")
    listed = {
        path.removeprefix("tasks/"): {
            "sha256": hashlib.sha256(data).hexdigest(),
            "mode": 0o755 if path.endswith("tool") else 0o644,
        }
        for path, data in files.items()
        if not path.startswith("tasks/a/")
    }
    bundle = json.dumps({"version": 1, "files": listed})
    hub.publish(NAME, files | {"bundle-files.json": bundle, "tasks/c/instruction.md": "Other."})

    assert "does not match its digest" in pull(NAME, out).failed["c"]
    assert programs(out / "a") == {"tests/test.sh", "environment/tool"}
    assert programs(out / "b") == {"environment/tool"}
    assert pull(NAME, out, tasks=["a", "b"]).unchanged == ("a", "b")


@LAYOUTS
def test_one_task_comes_alone_with_its_own_entries(hub, tmp_path, out, monkeypatch, layout):
    monkeypatch.setattr(limits, "TASKS_AN_ARCHIVE", 2)
    tasks = make(tmp_path / "tasks", ["a", "b", "hub/c"])
    rate(tasks / "a", "1", (1,))
    push(tasks, NAME, layout=layout)
    assert pull(NAME, out, tasks=["c"]).added == ("hub/c",)
    assert sum(hub.served.values()) == (2 if layout == "archives" else 7)
    assert [task.name for task in read_manifest(out).tasks] == ["hub/c"]
    assert pull(NAME, out, tasks=["a"]).added == ("a",)
    assert read_pass_rates(out / "a") == read_pass_rates(tasks / "a")
    assert hub.served[hashlib.sha256(PROJECT).hexdigest()] == (layout == "folders")
    assert "has no task hub/cc.\nIt has hub/c" in refused(NAME, out, tasks=["hub/cc"])


@LAYOUTS
def test_nothing_of_the_users_is_destroyed_even_by_force(hub, tasks, tmp_path, out, layout):
    rate(tasks / "a", "theirs", (1,))
    push(tasks, NAME, layout=layout)
    make(out, ["mine", "a"], source="mine")
    rate(out / "mine", "mine", (0,))
    elsewhere = chore(tmp_path / "elsewhere")
    (out / "b").symlink_to(elsewhere)
    write(out, {"c": "A file.", "README.md": "Mine."})
    before, outside = state(out), state(elsewhere)

    assert pull(NAME, out).kept == ("a", "b", "c")
    assert state(out) == before
    assert pull(NAME, out, force=True).replaced == ("a", "b", "c")
    write(out, {"a/notes": "Again."})
    assert pull(NAME, out, force=True).replaced == ("a",)

    aside = state(out / ".boatyard/superseded")
    assert all(aside[path] == before[path] for path in before if path[0] in "abc")
    assert aside["a+1/notes"][1] == b"Again."
    assert state(elsewhere) == outside
    assert (out / "README.md").read_text() == "Mine."
    assert {task.name: task.digest for task in read_manifest(out).tasks} == digests(out)
    assert [read_pass_rates(out / name)[0].passes for name in ("mine", "a")] == [0, 1]


def test_a_link_or_a_task_in_the_way_is_not_written_through(tmp_path, out):
    push(make(tmp_path / "tasks", ["link/a", "task/b", "c"]), NAME)
    chore(out / "task")
    (tmp_path / "elsewhere").mkdir()
    (out / "link").symlink_to(tmp_path / "elsewhere")
    result = pull(NAME, out, force=True)
    assert (result.added, set(result.failed)) == (("c",), {"link/a", "task/b"})
    assert not state(tmp_path / "elsewhere")
    assert "is a task" in refused(NAME, out / "task")


def test_a_task_that_was_altered_on_the_hub_fails_alone(hub, tasks, out):
    push(tasks, NAME)
    hub.publish(NAME, {"tasks/a/solution/solve.sh": "exit", "tasks/b/task.toml": None})
    result = pull(NAME, out)
    assert result.failed == {
        "a": "Its files are not those that were pushed.",
        "b": "The dataset lists it, but does not hold it.",
    }
    assert digests(out).keys() == {"c"}
    assert [task.name for task in read_manifest(out).tasks] == ["c"]


@pytest.mark.parametrize("route", ["resolve", "object"])
def test_a_download_that_arrives_wrong_is_never_used(hub, out, route):
    def garbled(_, answer):
        status, body, headers = answer()
        return status, body[::-1], headers

    hub.publish(NAME, {"tasks/a/task.toml": "# A", "tasks/a/p.gz": PROJECT})
    hub.on(route, garbled, times=100)
    assert "does not match the Hub's digest" in pull(NAME, out).failed["a"]
    assert not out.exists()
    hub.hooks[0]["times"] = 1
    assert pull(NAME, out).added == ("a",)
    assert files_of(out) == {"a/task.toml": b"# A", "a/p.gz": PROJECT}


def test_a_pull_that_was_stopped_fetches_nothing_twice(hub, tasks, out, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    push(tasks, NAME)
    hub.on("resolve", lambda *_: (503, "", {}), skip=7, times=1000)
    with pytest.raises(TransferError):
        pull(NAME, out)
    hub.hooks.clear()
    pull(NAME, out)
    assert state(out) == state(tasks)
    assert max(hub.served.values()) == 1
    assert not (out / ".boatyard/pull").exists()


def test_names_from_the_hub_cannot_leave_the_folder(hub, tmp_path, out):
    files = {"tasks/../task.toml": "", "tasks/.boatyard/task.toml": "", "tasks/good/task.toml": ""}
    for name, path in {"up": "../../../x", "git": ".git/config", "empty": "a//b"}.items():
        files |= {f"tasks/{name}/task.toml": "", f"tasks/{name}/{path}": "x"}
    hub.publish(NAME, files)
    result = pull(NAME, out)
    assert (result.added, set(result.failed)) == (("good",), {"..", "up", "git", "empty"})
    assert files_of(tmp_path / "deep") == {"out/good/task.toml": b""}


@pytest.mark.parametrize(
    "change",
    [
        {"name": "../a"},
        {"name": "_corpus_manifest.json"},
        {"links": {"out": "../.."}},
        {"links": {"here": ".", "out": "here/.."}},
        {"links": {"solution": "..", "solution/x": "y"}},
        {"links": {"../out": "a"}},
        {"empty_folders": ["../../../made"]},
    ],
    ids=str,
)
def test_names_in_the_index_cannot_leave_the_folder(hub, tmp_path, out, change):
    def edit(index):
        record = index["tasks"].pop("a") | change
        index["tasks"][record["name"]] = record
        index["manifests"][".."] = index["manifests"][""]

    push(make(tmp_path / "tasks", "a"), NAME)
    edit_index(hub, edit)
    (why,) = pull(NAME, out).failed.values()
    assert "not safe" in why
    assert [path.name for path in out.parent.glob("*")] in ([], ["out"])


@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [
        ("../../../x", tarfile.REGTYPE, ""),
        ("x", tarfile.SYMTYPE, "../../.."),
        ("x", tarfile.LNKTYPE, "../../../tasks/a/task.toml"),
        ("x", tarfile.FIFOTYPE, ""),
    ],
)
def test_names_in_an_archive_cannot_leave_the_folder(hub, tmp_path, out, name, kind, target):
    push(make(tmp_path / "tasks", "a"), NAME, layout="archives")
    (path,) = (path for path in hub.datasets[NAME].paths if path.startswith("archives/"))
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        info = tarfile.TarInfo(f"tasks/a/{name}")
        info.type, info.linkname = kind, target
        tar.addfile(tarfile.TarInfo("tasks/a/task.toml"))
        tar.addfile(info)
    hub.publish(NAME, {path: packed.getvalue()})
    why = pull(NAME, out).failed["a"]
    assert "not safe" in why or "archive is damaged" in why
    assert not out.parent.exists()


def test_a_newer_or_damaged_index_is_refused(hub, tasks, out):
    push(tasks, NAME)
    edit_index(hub, lambda index: index.update(format_version=2, tasks=None))
    assert "Upgrade Boatyard" in refused(NAME, out)
    hub.publish(NAME, {INDEX: b"text"})
    assert "is damaged" in refused(NAME, out)


def test_what_cannot_be_found_is_said_and_leaves_no_folder(hub, tasks, out, monkeypatch):
    push(tasks, NAME)
    hub.publish("acme/words", {"words.txt": ""})
    assert "holds no tasks" in refused("acme/words", out)
    assert "no branch, tag or commit 'v9'" in refused(f"{NAME}@v9", out)
    monkeypatch.setenv("HF_TOKEN", "")
    assert "If it is private" in refused(NAME, out)
    assert not out.parent.exists()
    with locked_folder(out / ".boatyard/pull"):
        assert "Another run is pulling" in refused(NAME, out)


def test_a_git_repository_gives_its_tasks_with_their_lists(tasks, tmp_path, out):
    rate(tasks / "a", "1", (1,))
    shutil.rmtree(tasks / ".boatyard")
    (chore(tasks / "d") / "link").symlink_to("task.toml")
    (chore(tasks / "e") / "link").symlink_to("../../outside")
    first = commit(tasks, {"README.md": "Ours."})
    git(tasks, "tag", "release/1")
    commit(tasks, {"b/instruction.md": "Changed."})

    result = pull(f"file://{tasks}@release/1", out)
    assert (result.revision, result.added, [*result.failed]) == (first, (*"abcd",), ["e"])
    assert read_label(out / "b").status == "verified"
    assert programs(out / "a") == programs(tasks / "a")
    assert (out / "d/link").is_symlink()
    assert read_manifest(out) == read_manifest(tasks)
    assert read_pass_rates(out / "a") == read_pass_rates(tasks / "a")
    later = pull(f"file://{tasks}", out, force=True)
    assert (later.replaced, later.unchanged) == (("b",), (*"acd",))
    assert "labels of b do not match" in later.notes[0]
    assert read_manifest(out).tasks[1].status == "unverified"


def test_a_repository_that_is_one_task_and_an_unfetched_large_file(tmp_path, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commit(chore(tmp_path / "there/one.git"), {})
    assert pull(f"file://{tmp_path}/there/one.git").added == ("one",)
    assert (tmp_path / "one/one/task.toml").is_file()

    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 9\n"
    commit(chore(tmp_path / "large"), {".gitattributes": "*.bin filter=lfs", "a.bin": pointer})
    assert "Install git-lfs" in pull(f"file://{tmp_path}/large", out).failed["large"]
