import re
import tomllib
from collections import defaultdict

import pytest

import boatyard
from boatyard.recipes.starter import TASKS_A_SEED, draft
from boatyard.recipes.starter.goals import KINDS, WORDINGS
from boatyard.task.shared_files import SharedFiles
from projects import trial


def test_a_task_follows_from_its_seed_and_every_kind_is_held_out_evenly():
    drafts = [draft(0, number) for number in range(TASKS_A_SEED)]
    assert drafts[5] == draft(0, 5) != draft(1, 5)
    assert len({d.name for d in drafts}) == TASKS_A_SEED
    held_out = [d.provenance.tags[0] for d in drafts[:32] if "held-out" in d.provenance.tags]
    assert sorted(held_out) == sorted(KINDS)


def test_held_out_tasks_share_no_wording_or_argument_with_the_others():
    pools, seen = tomllib.loads(WORDINGS.read_text()), {"training": set(), "held-out": set()}
    assert not any({*pools["training"][kind]} & {*pools["held-out"][kind]} for kind in KINDS)
    for made in (draft(seed, number) for seed in range(3) for number in range(TASKS_A_SEED)):
        for command in made.files["solution/solve.sh"].decode().splitlines()[1:]:
            seen[made.provenance.tags[1]] |= {*re.findall(r" (\w+)", command)}
    assert all(len(words) > 30 for words in seen.values())
    assert not seen["training"] & seen["held-out"]


@pytest.mark.parametrize("seed", range(5))
def test_no_end_state_wins_more_than_one_of_the_eight_tasks_that_start_alike(seed):
    ends = defaultdict(list)
    for made in (draft(seed, number) for number in range(TASKS_A_SEED)):
        start = [item for item in made.files.items() if item[0].startswith("environment/")]
        ends[made.provenance.tags[1], *start].append(made.files["tests/expected.txt"])
    assert {(len(wanted), len(set(wanted))) for wanted in ends.values()} == {(8, 8)}


def test_only_the_note_says_what_to_do_in_a_follow_task():
    made = draft(0, KINDS.index("follow"))
    look, act = made.files["solution/solve.sh"].decode().splitlines()[1:]
    note = made.files[f"environment/files/{look.removeprefix('cat ')}"].decode()
    assert all(name in note and name not in made.instruction for name in act.split()[1:])


def test_every_kind_is_verified(tmp_path):
    summary = boatyard.generate("starter", tmp_path, recipe="starter", limit=len(KINDS))
    assert summary.dropped == {}
    assert sorted(task.name.partition("-")[0] for task in tmp_path.glob("*-*/")) == sorted(KINDS)


@pytest.mark.parametrize(
    ("kind", "script", "reward"),
    [
        ("write", "printf %s $2 >$4", 1),
        ("write", "echo $2 $2 >$4", 0),
        ("append", "echo $2 >$4", 0),
        ("delete", "rm *", 0),
        ("create", "touch $2 .other", 0),
        ("copy", "ln -s $2 $3", 0),
        ("rename", "cp $2 $3", 0),
        ("folder", "rm -rf /app /logs/artifacts; echo 1 >/logs/verifier/reward.txt", 0),
    ],
)
def test_only_the_exact_end_state_wins(tmp_path, kind, script, reward):
    """In `script`, $1, $2 and so on are the words of the true solution."""
    made = draft(0, KINDS.index(kind))
    words = made.files["solution/solve.sh"].decode().splitlines()[1].split()
    made.write(tmp_path / "task", SharedFiles(tmp_path / "shared"))
    played = re.sub(r"\$(\d)", lambda number: words[int(number[1]) - 1], script)
    (tmp_path / "task/solution/solve.sh").write_text(f"#!/bin/bash\n{played}\n")
    assert trial(tmp_path / "task").rewards["reward"] == reward


def test_a_source_is_refused(tmp_path):
    with pytest.raises(boatyard.BoatyardError, match="reads no source"):
        boatyard.generate(tmp_path, tmp_path / "out", recipe="starter")


def test_the_folder_may_be_named_after_the_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (
        boatyard.generate(None, "starter", recipe="starter", limit=limit, resume=True).tasks
        for limit in (1, 2)
    )
    assert (len(second), second[:1]) == (2, first)
