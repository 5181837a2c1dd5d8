"""What sets each recipe apart, on one history. test_contract.py has what they share."""

import json
import shutil
import tarfile
from datetime import date

import pytest

import forges
import shop
from boatyard import Settings, generate, preview, read_manifest
from boatyard.task.errors import ProjectError
from boatyard.toolchains.python.toolchain import Python
from histories import File
from projects import digests, submit
from shop import Shop, commit_of, dataset, origin, tasks_by_commit
from tiers import slow


@pytest.fixture
def source(shared):
    return shop.repository(shared)


def task_of(shared, recipe, tag):
    return tasks_by_commit(dataset(shared, recipe))[commit_of(shop.repository(shared), tag)]


def dropped(folder):
    return read_manifest(folder).runs[0].dropped


def spec(task):
    return json.loads((task / "tests/spec.json").read_text())


def test_commits_become_tasks_on_one_image(shared):
    folder = dataset(shared, "commit_runtime")
    assert dropped(folder) == {
        "missing_commit": 1,
        "no_source_change": 1,
        "no_test_change": 1,
        "no_fail_to_pass": 1,
        "revert": 1,
    }
    tasks = list(tasks_by_commit(folder).values())
    assert len(tasks) == 4
    for name in ("Dockerfile", "project.tar.gz"):
        assert len({(task / "environment" / name).read_bytes() for task in tasks}) == 1
    assert {origin(task)["details"]["versions_as_of"] for task in tasks} == {"2024-01-02"}
    assert "pytest==7.4.4" in (tasks[0] / "environment/Dockerfile").read_text()


def test_the_solver_has_no_later_file_and_no_history(shared, tmp_path):
    """The image holds the commit that fixes `total`, and this task goes back from it."""
    task = shutil.copytree(task_of(shared, "commit_runtime", "total"), tmp_path / "task")
    assert spec(task)["fail_to_pass"] == [f"{shop.TESTS}::test_total_{n}" for n in range(3)]
    script = """
        [ "$(git rev-list --all --count)" = 1 ] && [ -z "$(git status --porcelain)" ] || exit
        git cat-file --batch-all-objects --batch | grep -a test_total && exit
        grep -rs test_total /workspace /opt/boatyard && exit
        fix
    """
    assert submit(task, script).rewards == {"reward": 1}


def test_a_new_name_is_stated_and_an_awkward_patch_is_whole(shared):
    task = task_of(shared, "commit_runtime", "refund")
    text, patch = (task / "instruction.md").read_text(), (task / "solution/fix.patch").read_bytes()
    assert ("refund(price, fee)" in text, "#8" in text, "max(" in text) == (True, False, False)
    for part in (b"GIT binary patch", b"new file mode 100755", b"there\r\n", b"a/shop/old name"):
        assert part in patch
    assert b"test_refunds" not in patch
    assert f"{shop.TESTS}::test_total_0" in (task / "tests/suite.json").read_text()


def test_pull_requests(shared):
    assert origin(task_of(shared, "pr_runtime", "refund"))["details"]["pull_request"] == 8


def test_swe_next_needs_the_same_tests_on_both_sides(shared):
    assert origin(task_of(shared, "swe_next", "average"))["details"]["kind"] == "merge"
    assert dropped(dataset(shared, "swe_next")) == {"no_test_change": 1, "test_ids_differ": 1}


def test_r2e_gym_needs_an_edited_function_that_a_test_names(shared):
    assert task_of(shared, "r2e_gym", "receipt")
    assert dropped(dataset(shared, "r2e_gym"))["wrong_shape"] == 1


def test_swe_gen_starts_from_the_head(shared, source):
    task = task_of(shared, "swe_gen", "refund")
    assert origin(task)["details"]["onto"] == commit_of(source, "revert")
    with tarfile.open(task / "environment/project.tar.gz") as archive:
        assert b".title()" in archive.extractfile(shop.SOURCE).read()
    assert shop.SOURCE.encode() not in (task / "environment/task.patch").read_bytes()


def test_an_advisory_leads_to_its_fix(shared):
    task = task_of(shared, "cve_patches", "receipt")
    text = (task / "instruction.md").read_text()
    assert ("out of the shop's folder" in text, "CVE-" in text) == (True, False)
    assert origin(task)["details"]["advisory"] == "GHSA-cccc"
    assert dropped(dataset(shared, "cve_patches")) == {"no_fix_commit": 2}


def test_tasksmith_takes_a_pull_request_with_no_test_and_must_map_every_test(shared):
    task = task_of(shared, "tasksmith", "share")
    assert len(spec(task)["fail_to_pass"]) == 3
    assert (
        json.loads((task / "tests/requirements.json").read_text())[0]["tests"][2] == "test_share_2"
    )
    told = json.loads((task.parent / "requests.json").read_text())[1]["messages"][-1]["content"]
    assert "test_share_1 fails before the change and passes after, but no requirement" in told


def test_a_private_pull_request_by_url_with_its_issue_and_partial_credit(
    source, tmp_path, monkeypatch
):
    with forges.github(source) as hub:
        hub.use(monkeypatch)
        merge = commit_of(source, "average")
        hub.add_pull(7, "Use true division", "Fixes #3", merge_commit=merge, closes=[3])
        hub.add_issue(3, "Averages are cut short", "Two teas at 1 and 2 average 1 on my bill.")
        hub.throttle()
        hub.fail()
        summary = generate(hub.pull_url(7), tmp_path / "out", settings=Settings(reward="graded"))
    assert (summary.recipe, summary.candidates) == ("pr_runtime", 1)
    task = tmp_path / "out" / summary.tasks[0]
    assert "Two teas" in (task / "instruction.md").read_text()
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not [path for path in files if forges.TOKEN.encode() in path.read_bytes()]
    halves = "sed -i 's|sum(prices) // len(prices)|2 * sum(prices) // len(prices) / 2|' shop/*.py"
    assert submit(task, halves).rewards["reward"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("forge", [forges.github, forges.gitlab])
def test_a_forge_names_pull_requests_that_git_does_not(source, monkeypatch, forge):
    with forge(source) as hub:
        hub.use(monkeypatch)
        for number, tag in {5: "total", 7: "average", 8: "refund", 9: "share"}.items():
            hub.add_pull(number, f"Title {number}", merge_commit=commit_of(source, tag))
        listed = preview(hub.url, recipe="pr_runtime", settings=Settings(forge=forge.__name__))
    tags = ("share", "refund", "average", "total")
    assert [each.path for each in listed] == [commit_of(source, tag) for tag in tags]


@pytest.mark.parametrize(
    ("settings", "tags"),
    [
        ({"since": date(2024, 1, 6), "until": date(2024, 1, 7)}, ["receipt", "refund"]),
        ({"since": date(2024, 1, 6), "max_files": 2}, ["idle", "receipt"]),
        ({"exclude_authors": ("Test",)}, []),
        ({"exclude_authors": ("test@localhost",)}, []),
    ],
)
def test_selection(source, settings, tags):
    listed = preview(source, recipe="commit_runtime", settings=Settings(**settings))
    taken = [each.path for each in listed if not each.reason_code]
    assert taken == [commit_of(source, tag) for tag in tags]


@pytest.mark.parametrize(
    ("title", "reason"),
    [
        ('Revert "Round prices"', "revert"),
        ("Release 1.2.0", "not_a_fix"),
        ("chore(deps): tidy", "not_a_fix"),
        ("Revert to the default when unset", ""),
        ("Format all dates in UTC", ""),
        ("Start 1-based line numbers", ""),
        ("Merge tag attributes when nested", ""),
    ],
)
def test_titles(tmp_path, title, reason):
    repo = Shop(tmp_path)
    repo.commit(repo.fix("total"), title)
    assert preview(tmp_path, recipe="commit_runtime")[0].reason_code == reason


def test_a_test_named_after_today_is_not_graded_but_one_that_spells_the_year_is(tmp_path):
    year = date.today().year
    repo = Shop(tmp_path / "shop")
    repo.tests += (
        "\n\nimport datetime, pytest\n\n"
        f"@pytest.mark.parametrize('day', [str(datetime.date.today().year + 1), '{year}'])\n"
        "def test_day(day):\n    pass\n"
    ) + "\n" * 9
    repo.commit({shop.TESTS: repo.tests}, "Test the days")
    repo.commit(repo.fix("total"), "The total of a basket misses its first price")
    [name] = generate(tmp_path / "shop", tmp_path / "out", recipe="commit_runtime").tasks
    tests = json.loads((tmp_path / "out" / name / "tests/suite.json").read_text())["tests"]
    assert [test for test in tests if "test_day" in test] == [f"{shop.TESTS}::test_day[{year}]"]


def test_a_resume_tries_a_failed_build_again(tmp_path, monkeypatch):
    async def outage(*_):
        raise ProjectError("The index is down.")

    repo = Shop(tmp_path / "shop")
    repo.commit(repo.fix("total"), "The total of a basket misses its first price")
    options = {"recipe": "commit_runtime", "resume": True}
    with monkeypatch.context() as patch:
        patch.setattr(Python, "prepare", outage)
        assert "index is down" in generate(repo.path, tmp_path / "out", **options).notes[0]
    summary = generate(repo.path, tmp_path / "out", **options)
    assert (summary.retained_tasks, summary.dropped) == (1, {"missing_commit": 1})


def test_what_cannot_be_a_task_is_dropped_before_anything_is_built(tmp_path):
    repo, pointer = Shop(tmp_path / "shop"), "version https://git-lfs.github.com/spec/v1\n"
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"
    extras = {
        "total": {"vendor/lib": File("160000", "1" * 40)},
        "average": {"shop/big.bin": f"{pointer}oid sha256:{'0' * 64}\nsize 9\n"},
        "label": {"shop/link": File("120000", "/etc/passwd")},
        "share": {"shop/keys.py": f'TOKEN = "{key}"\n'},
        "receipt": {"shop/long.py": "x = 1\n" * 2001},
    }
    for name, files in extras.items():
        repo.commit(repo.fix(name) | files, f"Mend {name}")
    summary = generate(repo.path, tmp_path / "out", recipe="commit_runtime")
    reasons = ("submodule", "lfs_pointer", "unsafe_path", "committed_secret", "change_too_large")
    assert summary.dropped == dict.fromkeys((*reasons, "missing_commit"), 1)


def test_a_test_that_does_not_repeat_is_not_graded(tmp_path):
    repo = Shop(tmp_path / "shop")
    repo.tests += (
        "\n\ndef test_once():\n    assert prices.total([1]) == 1\n"
        "    import time\n    open('/tmp/seen', 'x').write(time.ctime())\n"
    )
    repo.commit(repo.fix("total"), "The total of a basket misses its first price")
    summary = generate(repo.path, tmp_path / "out", recipe="commit_runtime")
    graded = spec(tmp_path / "out" / summary.tasks[0])["fail_to_pass"]
    assert graded == [f"{shop.TESTS}::test_total_{n}" for n in range(3)]


@slow("makes every task again")
def test_a_resumed_run_ends_as_an_unbroken_one(shared, source, tmp_path):
    generate(source, tmp_path, recipe="commit_runtime", limit=1, workers=1)
    generate(source, tmp_path, recipe="commit_runtime", resume=True, workers=3)
    whole = dataset(shared, "commit_runtime")
    assert (digests(tmp_path), dropped(tmp_path)) == (digests(whole), dropped(whole))
