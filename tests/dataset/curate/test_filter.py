import hashlib
import json
import tomllib

import pytest

from boatyard import BoatyardError, read_tasks
from boatyard.dataset.curate.filter import filter_tasks
from boatyard.dataset.curate.stats import dataset_stats
from dataset.curate.made import job, metadata, rate, reasons
from dataset.labelled import label, mixed_folder


def kept(folder, **conditions) -> str:
    return " ".join(filter_tasks(folder, **conditions).kept)


def test_only_a_label_that_holds_counts(tmp_path):
    label(job(mixed_folder(tmp_path) / "controls"), profile="controls")
    result = filter_tasks(tmp_path, status="verified")
    assert list(result.kept) == ["controls", "good", "shared"]
    notes = {each.path.name: each.note for each in result.dropped}
    assert "stale_label" in notes["stale"] and "edited_label" in notes["forged"]
    assert reasons(result)["broken"] == "unreadable" and "--trust-repo2rlenv" in result.notes[0]
    assert kept(tmp_path, status="verified", trust_repo2rlenv=True) == "controls good shared theirs"
    assert kept(tmp_path, profile="controls") == "controls good shared"
    assert kept(tmp_path, profile="hardened", status="needs_repair,verified") == "good shared weak"


def test_stats_agree_with_quality_show_and_a_quick_count_trusts_only_digests(tmp_path):
    found = dataset_stats(mixed_folder(tmp_path))
    assert found.statuses == {"unverified": 3, "verified": 2, "needs_repair": 1}
    assert sum(row.label.status == "verified" for row in read_tasks(tmp_path)) == 2
    assert found.reason_codes == {"edited_label": 1, "stale_label": 1, "weak_tests": 1}
    assert (found.repo2rlenv, found.recipes) == ({"verified": 1}, {"swe_smith": 4, "": 2})
    assert [each.path.name for each in found.unreadable] == ["broken"]
    quick = dataset_stats(tmp_path, quick=True)
    assert (quick.hashed, quick.statuses["verified"]) == (False, 3)
    assert quick.reason_codes["edited_label"] == 1


def test_repo2rlenvs_label_goes_stale_too(tmp_path):
    config = '[metadata.repo2env]\nrecipe = "r2e"\ntracked_files = ["tests/test.sh"]\n'
    task = job(tmp_path / "a", config=config)
    files = {
        name: {"sha256": hashlib.sha256((task / name).read_bytes()).hexdigest(), "mode": 0o644}
        for name in (
            "environment/Dockerfile",
            "instruction.md",
            "solution/solve.sh",
            "tests/test.sh",
        )
    }
    del files["tests/test.sh"]["mode"]
    record = {"configuration": tomllib.loads(config), "files": files}
    text = json.dumps(record, sort_keys=True, separators=(",", ":"))
    subject = f'subject_bundle_hash = "sha256:{hashlib.sha256(text.encode()).hexdigest()}"'
    (task / "task.toml").write_text(
        f'{config}[metadata.repo2env.evaluation]\nstatus = "verified"\n{subject}'
    )
    assert kept(tmp_path, status="verified", recipe="r2e", trust_repo2rlenv=True) == "a"
    (task / "tests/test.sh").write_text("true")
    assert kept(tmp_path, status="verified", trust_repo2rlenv=True) == ""


def test_facts_are_matched_whoever_recorded_them(tmp_path):
    job(tmp_path / "a", config=metadata(language="python", licence="MIT", tags=["easy", "rust"]))
    job(tmp_path / "b", config=metadata("git:b", recipe="r2e", licence="MIT AND GPL-3.0-only"))
    job(tmp_path / "c", config='[metadata]\nlicense = "Apache License 2.0"\ntags = ["Rust"]')
    job(tmp_path / "d", config="[metadata]\ntags = 3\nrepo2env = [1]\nboatyard = {details = 2}")
    assert kept(tmp_path, recipe=["R2E", "swe_smith"]) == "a b"
    assert kept(tmp_path, language="rust") == "c"
    assert kept(tmp_path, licence="mit, apache-2.0") == "a c"
    assert kept(tmp_path, licence=["MIT", "GPL-3.0-only"], recipe="r2e") == "b"
    assert kept(tmp_path, licence="NOASSERTION") == "d"
    assert kept(tmp_path, source="https://github.com/o/shop") == kept(tmp_path, tag="easy") == "a"


def test_pass_rates_are_of_the_task_as_it_is_now(tmp_path):
    rate(job(tmp_path / "never"), 0, 0)
    rate(rate(job(tmp_path / "half"), 1, 1), 0, 0, run="later", model="large")
    (rate(job(tmp_path / "edited"), 1, 0) / "instruction.md").write_text("Changed.")
    assert kept(tmp_path, min_pass_rate=0.5, max_pass_rate=0.5) == "half"
    assert kept(tmp_path, max_pass_rate=0) == "never"
    assert kept(tmp_path, max_pass_rate=0, model="large") == "half"
    assert kept(tmp_path, min_pass_rate=0.1, keep_unmeasured=True) == "edited half"
    for quick in (False, True):
        bands = dataset_stats(tmp_path, quick=quick).pass_rates["bash with small"]
        assert list(bands.values()) == [1, 0, 0, 0, 1]


def test_a_limit_takes_a_seeded_sample_that_a_larger_one_holds(tmp_path):
    for number in range(12):
        job(tmp_path / f"{number}")
    three, five = (set(filter_tasks(tmp_path, limit=n).kept) for n in (3, 5))
    assert (len(three), len(five)) == (3, 5) and three < five
    assert five != set(filter_tasks(tmp_path, limit=5, seed=1).kept)


@pytest.mark.parametrize(
    "conditions",
    [
        {"status": "good"},
        {"profile": "strict"},
        {"min_pass_rate": 50},
        {"min_pass_rate": 0.6, "max_pass_rate": 0.4},
        {"max_pass_rate": float("nan")},
        {"model": "small"},
        {"limit": 0},
    ],
)
def test_a_senseless_condition_is_refused(tmp_path, conditions):
    with pytest.raises(BoatyardError):
        filter_tasks(job(tmp_path / "a"), **conditions)


def test_a_folder_large_enough_for_several_processes_gives_the_same(tmp_path):
    for number in range(260):
        (tmp_path / f"{number:03}").mkdir()
        (tmp_path / f"{number:03}/task.toml").write_text(metadata(recipe="ab"[number % 2]))
    assert kept(tmp_path, recipe="b").split() == [f"{n:03}" for n in range(1, 260, 2)]
