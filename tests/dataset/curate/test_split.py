import random
from collections import Counter

import pytest

from boatyard import BoatyardError, read_manifest, task_digest
from boatyard.dataset.curate.relatives import grouped
from boatyard.dataset.curate.split import split_tasks
from dataset.curate.made import bug, job, metadata


def sides(folder, **options) -> dict:
    return {
        path.name: n.partition("/")[0] for n, path in split_tasks(folder, **options).kept.items()
    }


def strangers(folder, count=6):
    for number in range(count):
        job(folder / f"s{number}", config=metadata(f"pypi:s{number}"))


def stay_together(folder, names, **options) -> bool:
    dealt = [sides(folder, seed=seed, test=0.5, **options) for seed in range(8)]
    return all(len({each[name] for name in names}) == 1 for each in dealt)


def test_the_shares_are_met_and_follow_from_the_seed(tmp_path):
    strangers(tmp_path / "in", 20)
    first, again, other = (sides(tmp_path / "in", validation=0.1, seed=n) for n in (0, 0, 1))
    assert Counter(first.values()) == {"train": 14, "test": 4, "validation": 2}
    assert first == again != other
    split_tasks(tmp_path / "in", tmp_path / "out", validation=0.1)
    for part in ("train", "test", "validation"):
        listed = {task.name for task in read_manifest(tmp_path / "out" / part).tasks}
        assert listed == {name for name, side in first.items() if side == part}
        assert all((tmp_path / "out" / part / name / "task.toml").exists() for name in listed)


def test_a_project_stays_together_under_all_its_names(tmp_path):
    strangers(tmp_path)
    sources = ["pypi:shop", "git:Shop", "https://github.com/o/shop.git", "git@host:fork/shop"]
    for number, source in enumerate(sources):
        job(tmp_path / f"{number}", config=metadata(source))
    job(tmp_path / "4", config='[metadata.repo2env]\nrepository = "o/shop"')
    assert stay_together(tmp_path, "01234")
    assert not stay_together(tmp_path, "01234", by="parent")


@pytest.mark.parametrize("by", ["parent", "repository"])
def test_a_line_stays_together_through_renamed_and_missing_members(tmp_path, by):
    strangers(tmp_path)
    digest = task_digest(job(tmp_path / "a"))
    job(tmp_path / "b", config=metadata("task:x", {"parent": "renamed", "parent_digest": digest}))
    job(tmp_path / "c", config=metadata("task:b", {"parent": "b"}))
    job(tmp_path / "d", config=metadata("task:gone", {"parent": "gone", "ancestor": "renamed"}))
    job(tmp_path / "e", config=metadata("task:gone", {"parent": "gone"}))
    job(tmp_path / "f", (tmp_path / "e/instruction.md").read_text() + "Please.", "e")
    assert stay_together(tmp_path, "abcdef", by=by)


@pytest.mark.parametrize(
    "configs",
    [
        (metadata("skills:hub/pdf", revision="sha256:1"), metadata("skills:hub/pdf")),
        (metadata("skills:hub/pdf"), metadata("task:x", {"ancestor_source": "skills:hub/pdf"})),
        (metadata("seeds:a", revision="sha256:1"), metadata("seeds:b", revision="sha256:1")),
        (metadata("families:a", {"family": "sums"}),) * 2,
        tuple(f'[metadata.repo2env]\n{key} = "h"' for key in ("bundle_hash", "parent_bundle_hash")),
    ],
)
def test_tasks_of_one_skill_seed_or_family_stay_together(tmp_path, configs):
    for number in range(4):
        job(tmp_path / f"s{number}", config=metadata("seeds:a", revision=f"sha256:s{number}"))
    for name, config in zip("ab", configs, strict=True):
        job(tmp_path / name, config=config)
    assert stay_together(tmp_path, "ab")


def test_one_fix_stays_together_and_a_tagged_task_is_tested(tmp_path):
    strangers(tmp_path)
    bug(tmp_path / "a")
    bug(tmp_path / "b", report="other()", config=metadata(tags=["held-out"]))
    for seed in range(4):
        dealt = sides(tmp_path, by="parent", seed=seed)
        assert [name for name in dealt if dealt[name] == "test"] == ["a", "b"]


def test_a_split_that_cannot_be_made_or_met_says_so(tmp_path):
    for number in range(9):
        job(tmp_path / f"{number}", config=metadata())
    with pytest.raises(BoatyardError, match="--by parent"):
        split_tasks(tmp_path)
    job(tmp_path / "other", config=metadata("pypi:other"))
    assert "test has 10% of the tasks, not 40%" in split_tasks(tmp_path, test=0.4).notes[0]
    for options in ({"test": 0}, {"test": 20}, {"validation": 0.8}, {"by": "colour"}):
        with pytest.raises(BoatyardError):
            split_tasks(tmp_path, **options)


def test_groups_are_the_connected_parts():
    rng = random.Random(0)
    for _ in range(100):
        keys = [set(rng.sample(range(30), rng.randrange(3))) for _ in range(20)]
        groups = grouped(keys)
        held = [set().union(*(keys[number] for number in group)) for group in groups]
        assert sorted(number for group in groups for number in group) == list(range(20))
        assert sum(map(len, held)) == len(set().union(*keys))
        for group, all_keys in zip(groups, held, strict=True):
            reached = set(keys[group[0]])
            for _ in group:
                reached.update(*(keys[n] for n in group if keys[n] & reached))
            assert reached == all_keys
