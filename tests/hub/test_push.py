import asyncio
import hashlib
import json
import os
import random
import shutil
import string
import subprocess

import pytest
import yaml
from harbor.registry.client.json import JsonRegistryClient

import published
from boatyard import BoatyardError, read_label, read_manifest, read_pass_rates
from boatyard.dataset.curate.merge import merge_datasets
from boatyard.dataset.manifest import AttemptEntry
from boatyard.hub import calls, limits
from boatyard.hub.errors import TransferError
from boatyard.hub.incoming.pull import pull
from boatyard.hub.outgoing.push import push
from boatyard.task.usage import Usage
from chores import chore
from projects import digests, write
from published import NAME, PROJECT, make, rate, state

LAYOUTS = pytest.mark.parametrize("layout", ["folders", "archives"])
hub = published.hub
pytestmark = pytest.mark.usefixtures("hub")


@pytest.fixture
def tasks(tmp_path):
    return make(tmp_path / "tasks")


def pulled(tmp_path, name=NAME):
    result = pull(name, tmp_path / f"pulled-{len(list(tmp_path.iterdir()))}")
    assert not result.failed
    return result.folder


def rows(hub):
    return [json.loads(row) for row in hub.datasets[NAME].read("data/tasks.jsonl").splitlines()]


def card(hub):
    _, front, text = hub.datasets[NAME].read("README.md").decode().split("---\n", 2)
    return yaml.safe_load(front), text


def refused(*arguments, **options):
    with pytest.raises(BoatyardError) as error:
        push(*arguments, **options)
    return str(error.value)


@LAYOUTS
def test_everything_survives_a_round_trip_and_nothing_local_changes(hub, tmp_path, layout):
    tasks = make(tmp_path / "tasks", ["b", "a", "hub/deep/c"])
    odd = write(chore(tasks / "odd"), {"environment/bin/run": "x", "environment/é #?%.txt": ""})
    (odd / "environment/bin/run").chmod(0o755)
    (odd / "environment/empty/inner").mkdir(parents=True)
    for name, target in {"file": "bin/run", "folder": "bin", "dangling": "nowhere"}.items():
        (odd / "environment" / name).symlink_to(target)
    for task, run, rewards in [("a", "1", (1, 0)), ("a", "2", (1,)), ("hub/deep/c", "1", (0,))]:
        rate(tasks / task, run, rewards)
    before = state(tasks)
    result = push(tasks, NAME, layout=layout)
    copy = pulled(tmp_path)

    assert result.added == ("a", "b", "hub/deep/c", "odd")
    assert state(tasks) == before
    assert state(copy) == before
    assert read_label(copy / "hub/deep/c").status == "verified"
    assert read_pass_rates(copy / "a")[0].attempts == 3
    assert (copy / "a/environment/project.tar.gz").samefile(copy / "b/environment/project.tar.gz")
    assert max(hub.served.values()) == 1
    assert hub.sent[hashlib.sha256(PROJECT).hexdigest()] == (layout == "folders")
    assert not any(".boatyard" in path for path in hub.datasets[NAME].paths)
    assert "harbor run -p flat" in card(hub)[1]


def test_the_listings_and_the_card_describe_the_tasks(hub, tasks, tmp_path):
    make(tasks, "d", source="x|<b>[y](z)\n# w", revision="abc123", licence="Odd licence")
    chore(tasks / "e", config='[metadata]\nlicense = "GPL-3.0-only"')
    chore(tasks / "f")
    rate(tasks / "a", "1", (1, 0))
    result = push(tasks, "tasks")
    (front, text), dataset = card(hub), hub.datasets[NAME]

    assert front["license"] == ["gpl-3.0", "mit", "other", "unknown"]
    assert front["configs"][0]["data_files"] == [{"split": "train", "path": "data/tasks.jsonl"}]
    assert [feature["name"] for feature in front["dataset_info"]["features"]] == [*rows(hub)[0]]
    assert "| verified | controls | 4 |" in text
    assert "| oracle | Its solution gets the full reward. | 4 |" in text
    assert "| x&#124;&#60;b&#62;&#91;y&#93;(z) &#35; w | abc123 | Odd licence | 1 |" in text
    first = rows(hub)[0]
    assert (first["instruction"], first["pass_rate"], first["path"]) == ("Do a.", 0.5, "tasks/a")
    assert {row["task_id"]: row["digest"] for row in rows(hub)} == digests(tasks)
    assert json.loads(dataset.read("manifest.json"))["task_count"] == 6
    assert "2 unverified" in result.notes[0]


def test_stock_harbor_fetches_the_registrys_tasks_by_git(hub, tmp_path):
    task = chore(tmp_path / "tasks/a")
    (task / "environment/Other").symlink_to("Dockerfile")
    push(task.parent, NAME, public=True)
    client = JsonRegistryClient(url=f"{hub.origin}/datasets/{NAME}/resolve/main/registry.json")
    (item,) = asyncio.run(client.download_dataset("tasks", output_dir=tmp_path / "harbor"))

    assert item.id.git_commit_id in hub.datasets[NAME].commits
    files = [path.relative_to(task) for path in task.rglob("*") if path.is_file()]
    assert all((item.downloaded_path / f).read_bytes() == (task / f).read_bytes() for f in files)


def test_a_dataset_is_private_unless_asked_and_keeps_its_visibility(hub, tasks):
    assert push(tasks, NAME).private
    again = push(tasks, NAME, public=True)
    assert again.private
    assert "stays private" in again.notes[0]
    assert hub.datasets[NAME].is_private

    commits = len(hub.publish("acme/open", {}).commits)
    assert "is public" in refused(tasks, "acme/open")
    assert len(hub.datasets["acme/open"].commits) == commits
    assert not push(tasks, "acme/open", public=True).private


def test_a_dry_run_plans_what_a_push_does_and_writes_nothing(hub, tasks):
    plan = push(tasks, NAME, dry_run=True)
    assert set(hub.calls) == {"info"}
    done = push(tasks, NAME)
    assert (plan.added, plan.commits, plan.card) == (done.added, done.commits, done.card)
    hub.on("info", lambda *_: None, times=9)
    assert "for a new dataset" in push(tasks, NAME, dry_run=True).notes[0]


@LAYOUTS
def test_a_second_push_of_the_same_tasks_makes_no_commit(hub, tasks, tmp_path, layout):
    first = push(tasks, NAME, layout=layout)
    for folder in (tasks, pulled(tmp_path)):
        again = push(folder, NAME)
        assert (again.unchanged, again.commits, again.revision) == (
            ("a", "b", "c"),
            0,
            first.revision,
        )


@LAYOUTS
def test_later_pushes_add_and_only_flags_replace_or_delete(hub, tasks, tmp_path, layout):
    first = push(tasks, NAME, layout=layout)
    more = make(tmp_path / "more", "de")
    push(more, NAME, layout=layout)
    assert [row["task_id"] for row in rows(hub)] == [*"abcde"]
    assert [task.name for task in read_manifest(pulled(tmp_path)).tasks] == [*"abcde"]

    write(tasks, {"a/instruction.md": "Other."})
    (tasks / "a/solution/solve.sh").unlink()
    (tasks / "b/instruction.md").chmod(0o755)
    assert "other versions of a, b" in refused(tasks, NAME)
    result = push(tasks, NAME, replace=True, prune=True, layout=layout)
    assert (result.replaced, result.removed, result.unchanged) == (("a", "b"), ("d", "e"), ("c",))
    assert state(pulled(tmp_path)) == state(tasks)
    archives = [path for path in hub.datasets[NAME].paths if path.startswith("archives/")]
    assert len(archives) == (2 if layout == "archives" else 0)
    assert read_label(pulled(tmp_path, f"{NAME}@{first.revision}") / "a").status == "verified"


def test_new_pass_rates_are_added_to_those_published(tasks, tmp_path):
    rate(tasks / "a", "1", (1,))
    push(tasks, NAME)
    (tasks / "_pass_rates.json").unlink()
    rate(tasks / "a", "2", (0,))
    assert push(tasks, NAME).commits == 1
    assert read_pass_rates(pulled(tmp_path) / "a")[0].pass_rate == 0.5


def test_the_pass_rates_of_a_renamed_task_are_neither_doubled_nor_lost(hub, tmp_path):
    for name in ("one", "two"):
        rate(make(tmp_path / name, "a", source=name) / "a", "1", (1, 0))
    merge_datasets([tmp_path / "one", tmp_path / "two"], tmp_path / "both")
    push(tmp_path / "both", NAME)
    copy = pulled(tmp_path)
    assert push(copy, NAME).commits == 0
    assert [row["attempts"] for row in rows(hub)] == [2, 2]
    pull(NAME, tmp_path / "two", force=True)
    tallies = json.loads((tmp_path / "two/_pass_rates.json").read_text())["tallies"]
    assert sorted(tally["digest"] for tally in tallies) == sorted(digests(copy).values())


def test_what_others_put_in_the_dataset_stays(hub, tasks, tmp_path):
    theirs = {"tasks/old/task.toml": "", "tasks/a/notes.txt": "Mine.", ".gitignore": "*.sh\n"}
    own_card = "\ufeff---\r\nlicense: apache-2.0\r\npretty_name: Ours\r\n---\r\n# Ours\r\n"
    hub.publish(NAME, theirs | {"README.md": own_card, "registry.json": "[]"}, is_private=True)
    assert "other versions of a, registry.json" in refused(tasks, NAME)
    push(tasks, NAME, replace=True)
    hub.publish(NAME, {"README.md": hub.datasets[NAME].read("README.md") + b"\nThe end."})
    push(make(tmp_path / "more", "d"), NAME)
    front, text = card(hub)

    assert (front["license"], front["pretty_name"]) == ("apache-2.0", "Ours")
    assert text.startswith("# Ours")
    assert text.endswith("The end.")
    assert text.count("in all") == text.count("5 in all") == 1
    assert digests(pulled(tmp_path)).keys() == {*"abcd", "old"}


def test_the_manifest_goes_without_replies_or_what_was_not_pushed(hub, tmp_path):
    failed = {"run": "run", "status": "failed"}
    attempts = [
        AttemptEntry(**failed, candidate="1", note="The model said so.", cost=Usage(calls=1)),
        AttemptEntry(**failed, candidate="2", note="It changes no test."),
    ]
    tasks = make(tmp_path / "tasks", attempts=attempts)
    push(tasks, NAME)
    assert [a.note for a in read_manifest(pulled(tmp_path)).attempts] == ["", "It changes no test."]
    push(tasks / "b", "acme/one")
    one = read_manifest(pulled(tmp_path, "acme/one"))
    assert ([task.name for task in one.tasks], one.attempts) == (["b"], ())


def test_a_secret_stops_the_push_before_the_dataset_is_made(hub, tasks):
    token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters, k=36))
    write(tasks, {"c/environment/key": token})
    for dry_run in (True, False):
        assert "c/environment/key:1" in refused(tasks, NAME, dry_run=dry_run)
    assert not hub.datasets
    assert push(tasks, NAME, allow_secrets=["environment/key"]).added


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda task: (task / "link").symlink_to("../b/task.toml"), "leads out of it"),
        (lambda task: (task / "link").symlink_to(task / "task.toml"), "leads out of it"),
        (lambda task: write(task, {".boatyard/replies": ""}), "a model's replies"),
        (lambda task: write(task, {"task.toml": "["}), "cannot be published"),
        (lambda task: os.mkfifo(task / "pipe"), "a pipe"),
        (lambda task: task.rename(task.with_name("a\nb")), "names cannot be published"),
        (lambda task: [chore(task.parent / name) for name in ("x/y", "x__y")], "share a folder"),
    ],
)
def test_a_task_that_cannot_be_published_stops_the_push(hub, tasks, spoil, message):
    spoil(tasks / "a")
    assert message in refused(tasks, NAME)
    assert not hub.datasets


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "not logged in"), ("hf_unknown", "refused your token"), ("hf_reader", "refused your")],
)
def test_a_missing_or_weak_token_is_named_as_the_cause(tasks, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    assert message in refused(tasks, NAME)


def test_a_task_that_no_folder_can_hold_goes_in_an_archive(hub, tasks, tmp_path):
    write(tasks, {"a/environment/repo/.git/HEAD": "ref", os.fsdecode(b"b/\xff"): ""})
    (chore(tasks / "d") / "environment/up").symlink_to("..")
    (chore(tasks / "e") / ".gitattributes").symlink_to("task.toml")
    assert "No folder can hold a, b, d, e" in refused(tasks, NAME, layout="folders")
    assert push(tasks, NAME).archived == 4
    assert state(pulled(tmp_path)) == state(tasks)
    (listed,) = json.loads(hub.datasets[NAME].read("registry.json"))
    assert [task["name"] for task in listed["tasks"]] == ["c"]


@pytest.mark.parametrize("limit", ["files", "entries"])
def test_tasks_past_the_hubs_limits_go_in_archives_that_tar_reads(
    hub, tmp_path, monkeypatch, limit
):
    if limit == "files":
        monkeypatch.setattr(limits, "FILES_A_REPO", 540)
    else:
        monkeypatch.setattr(limits, "ENTRIES_A_FOLDER", 9)
    hub.most_files, hub.most_entries = 40, 9
    monkeypatch.setattr(limits, "TASKS_AN_ARCHIVE", 4)
    push(tasks := make(tmp_path / "tasks", "ab"), NAME)
    make(tasks, "cdefghij")
    assert "The Hub takes" in refused(tasks, NAME, layout="folders")
    assert push(tasks, NAME).archived == 8
    assert state(pulled(tmp_path)) == state(tasks)

    archive = hub.datasets[NAME].read(rows(hub)[-1]["archive"])
    (plain := tmp_path / "plain").mkdir()
    subprocess.run(["tar", "-xzC", plain], input=archive, check=True)
    assert state(plain / "tasks/j") == state(tasks / "j")


def test_commits_grow_only_when_there_would_be_too_many(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COMMIT_SIZES", (7, 13, 100))
    tasks = make(tmp_path / "tasks", "abcd")
    assert push(tasks, NAME, dry_run=True).commits == 4 + 1
    monkeypatch.setattr(limits, "COMMITS_A_PUSH", 3)
    push(tasks, NAME)
    assert hub.commit_sizes[:-1] == [13, 13]


def test_every_commit_is_a_whole_dataset_even_while_a_large_task_is_replaced(
    hub, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "COMMIT_SIZES", (8,))
    hub.most_operations = 8
    versions = []
    for text in (b"old", b"new"):
        folder = make(tmp_path / text.decode(), "a", source=text.decode())
        make(folder, "b", files={f"data/{n + text[0]}": text for n in range(9)})
        push(folder, NAME, replace=True)
        versions += [state(folder / name) for name in "ab"]

    dataset = hub.datasets[NAME]
    assert len(dataset.commits) == 8
    for commit, paths in list(dataset.commits.items())[1:]:
        copy = pulled(tmp_path, f"{NAME}@{commit}")
        # Repo2RLEnv takes every folder that has a task.toml.
        assert digests(copy).keys() == {p.split("/")[1] for p in paths if p.endswith("task.toml")}
        assert all(state(copy / name) in versions for name in digests(copy))


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("commit", lambda _, answer: (503, "", {})),
        ("commit", lambda _, answer: None),
        ("commit", lambda _, answer: answer() and None),
        ("commit", lambda _, answer: answer() and (504, "", {})),
        ("object", lambda _, answer: None),
        ("card", lambda _, answer: (502, "<html>", {})),
        ("tree", lambda _, answer: (500, "", {})),
    ],
)
def test_a_passing_fault_costs_no_task_and_doubles_none(
    hub, tasks, tmp_path, monkeypatch, route, fault
):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.on(route, fault, times=2)
    assert push(tasks, NAME).added == ("a", "b", "c")
    assert len(hub.commit_sizes) == 2
    assert state(pulled(tmp_path)) == state(tasks)


def test_commits_shrink_when_the_hub_times_out(hub, tmp_path):
    hub.most_operations = 40
    push(tasks := make(tmp_path / "tasks", "abcdefghij"), NAME)
    assert len(hub.commit_sizes) > 2
    assert state(pulled(tmp_path)) == state(tasks)


def test_the_rate_limit_is_waited_out_for_as_long_as_the_hub_says(hub, tasks, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    for headers in (
        {"RateLimit": '"api";r=0;t=17'},
        {"Retry-After": 5},
        {"RateLimit": '"api";r=9;t=1'},
    ):
        hub.on("commit", lambda *_, headers=headers: (429, "", headers))
    push(tasks, NAME)
    assert waits == [18, 5, 60]

    hub.on("commit", lambda *_: (429, "", {}), times=1000)
    waits.clear()
    with pytest.raises(TransferError, match="has not lifted"):
        push(tasks, "acme/other")
    assert sum(waits) <= calls.MAX_WAIT


def test_a_hub_that_stays_down_ends_the_push_and_the_next_one_finishes(hub, tasks, tmp_path):
    hub.on("commit", lambda *_: (503, "", {}), skip=1, times=1000)
    with pytest.raises(TransferError, match="Run the same command again"):
        push(tasks, NAME)
    hub.hooks.clear()
    assert push(tasks, NAME).commits == 1
    assert state(pulled(tmp_path)) == state(tasks)


def test_another_push_that_gets_in_first_is_kept(hub, tasks, tmp_path):
    push(make(tmp_path / "theirs", "x"), NAME)
    dataset = hub.datasets[NAME]
    theirs, dataset.refs["main"] = dataset.head, next(iter(dataset.commits))
    hub.on("commit", lambda _, answer: dataset.refs.update(main=theirs) or answer())
    push(tasks, NAME)
    assert [row["task_id"] for row in rows(hub)] == [*"abcx"]


@LAYOUTS
@pytest.mark.parametrize("change", [lambda path: path.write_text("Unscanned"), os.unlink])
def test_a_task_that_changes_during_the_push_is_not_sent(hub, tasks, layout, change):
    hub.on("create", lambda _, answer: (change(tasks / "b/instruction.md"), answer())[1])
    assert "changed" in refused(tasks, NAME, layout=layout)
    assert not hub.commit_sizes


def test_a_task_that_was_deleted_on_the_hub_is_sent_again_or_unlisted(hub, tasks, tmp_path):
    push(tasks, NAME)
    gone = [path for path in hub.datasets[NAME].paths if path.startswith("tasks/a/")]
    hub.publish(NAME, dict.fromkeys([*gone, "tasks/b/instruction.md"]))
    shutil.rmtree(tasks / "a")
    assert push(tasks, NAME).added == ("b",)
    assert digests(pulled(tmp_path)) == digests(tasks)


def test_the_registry_is_pinned_again_once_its_commit_is_squashed_away(hub, tasks):
    def pin():
        return json.loads(dataset.read("registry.json"))[0]["tasks"][0]["git_commit_id"]

    push(tasks, NAME)
    dataset = hub.datasets[NAME]
    del dataset.commits[pin()]
    assert push(tasks, NAME).commits == 1
    assert pin() in dataset.commits


def test_a_file_too_large_for_a_commit_goes_once_however_many_tasks_hold_it(hub, tmp_path):
    data = b"large" * (3 << 20)
    large = write(tmp_path, {"large": data}) / "large"
    push(tasks := make(tmp_path / "tasks", "ab", files={"environment/large": large}), NAME)
    assert state(pulled(tmp_path)) == state(tasks)
    digest = hashlib.sha256(data).hexdigest()
    assert (hub.sent[digest], hub.served[digest]) == (1, 1)
