"""What a release stored opens whole in every later one. Never make these archives again."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

import boatyard
import models
from boatyard.author.store import Store
from boatyard.engine.journal import Journal
from boatyard.train.folder import open_folder
from projects import commit, trial


def unpacked(name, place):
    shutil.unpack_archive(Path(__file__).parent / f"stored/{name}.tar.gz", place, filter="data")
    return place


@pytest.fixture
def folder(tmp_path):
    """One task from tests/sample, with task, manifest and journal formats 1."""
    return unpacked("format-1", tmp_path)


@pytest.fixture
def runs(tmp_path):
    """Two chores, with format 1 of a rollout, pass rates, a training run and kept replies."""
    return unpacked("runs-1", tmp_path)


def test_the_label_manifest_and_journal_open(folder):
    manifest = boatyard.read_manifest(folder)
    [entry], [run] = manifest.tasks, manifest.runs
    label = boatyard.read_label(folder / entry.name)
    assert (label.status, label.profile, label.digest) == ("verified", "controls", entry.digest)
    assert [check.kind for check in label.evidence.checks] == ["static", "oracle", "nop", "leaks"]
    with contextlib.closing(Journal(folder / ".boatyard/journal.sqlite", run.id)) as journal:
        verdicts = journal.verdicts({entry.name})
        assert len(journal) > 0
    assert [verdict.task for verdict in verdicts] == [""] * sum(run.dropped.values()) + [entry.name]
    assert boatyard.validate(folder).tasks[0].findings == ()


def test_the_task_runs(folder):
    task = folder / boatyard.read_manifest(folder).tasks[0].name
    assert [trial(task, agent).rewards["reward"] for agent in ("oracle", "nop")] == [1, 0]


def test_a_published_dataset_pulls_whole(tmp_path):
    """Format 1 of the Hub's files, after pushes as folders, as an archive, and one cut short."""
    commit(unpacked("published-1", tmp_path / "hub"), {})
    out = tmp_path / "out"
    result = boatyard.pull(f"file://{tmp_path}/hub", out)
    listed = ["archived", "folder", "skill/archived", "skill/folder"]
    assert (result.added, result.failed, result.notes) == ((*listed, "unlisted"), {}, ())
    for task in (out / name for name in result.added):
        assert boatyard.read_label(task).status == "verified"
        assert [(r.passes, r.attempts) for r in boatyard.read_pass_rates(task)] == [(1, 2)]
        data = task / "environment/data"
        assert (data / "shared").samefile(out / "folder/environment/data/shared")
        assert (data / "link").is_symlink() and (data / "empty").is_dir()
        assert (data / "program").stat().st_mode & 0o100
    digests = {task.name: task.digest for task in boatyard.read_manifest(out).tasks}
    assert digests == {name: boatyard.task_digest(out / name) for name in listed}


def test_a_rollout_resumes_with_nothing_left_to_ask(runs):
    episodes = list(boatyard.read_episodes(runs / "rollout"))
    assert sorted((e.task, e.reward) for e in episodes) == [("a", 1), ("a", 1), ("z", 0), ("z", 0)]
    with models.serve(lambda _: models.refusal(401, "no call is due")) as server:
        out = runs / "rollout"
        summary = boatyard.run_rollouts(runs / "tasks", out, model=server.model(), k=2, resume=True)
    assert (summary.episodes, summary.mean_reward) == (4, 0.5)
    assert list(boatyard.read_episodes(out)) == episodes


def test_pass_rates_open(runs):
    rates = [rate for name in "az" for rate in boatyard.read_pass_rates(runs / "tasks" / name)]
    assert [(r.model, r.attempts, r.passes) for r in rates] == [("scripted", 2, n) for n in (2, 0)]


def test_a_training_run_opens_at_its_checkpoint(runs):
    settings = json.loads((runs / "training/train.json").read_text())["settings"]
    with open_folder(runs / "training", settings, resume=True) as opened:
        assert opened.rewind(2) == (runs / "training/checkpoints/checkpoint-2", 2)
        assert [row.stage for row in opened.rows] == ["before", "step", "step", "after"]
    assert len(list(boatyard.read_episodes(runs / "training/episodes/after.jsonl"))) == 2


def test_a_kept_reply_is_given_again(runs):
    with contextlib.closing(Store(runs / "run")) as store:
        [(question, reply)] = store.answered()
        assert store.take(question).body == reply.body
        assert (store.spent().calls, store.spent().input_tokens) == (1, 7476)
