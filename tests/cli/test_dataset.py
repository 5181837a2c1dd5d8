import json

from typer.testing import CliRunner

from boatyard.cli import app
from boatyard.dataset.walk import find_tasks
from boatyard.task.label import read_label
from dataset.curate.made import bug, job, metadata
from dataset.labelled import mixed_folder


def run(*arguments, code=0) -> str:
    result = CliRunner().invoke(app, ["dataset", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def test_stats_says_what_it_could_not_read_and_what_it_trusted(tmp_path):
    text = " ".join(run("stats", mixed_folder(tmp_path), code=1).split())
    assert "Status 3 unverified 2 verified 1 needs_repair" in text
    assert "Recipe 4 swe_smith 2 (not stated)" in text and "Language" not in text
    assert f"unreadable: 1 task left out {tmp_path}/broken It is not a readable task" in text
    assert "Files were not read" in run("stats", tmp_path / "good", "--quick")
    answer = json.loads(run("stats", tmp_path, "--json", code=1))
    assert (answer["tasks"], answer["hashed"], len(answer["unreadable"])) == (6, True, 1)


def test_dropped_tasks_are_listed_as_text_that_stays_short(tmp_path):
    for number in range(14):
        job(tmp_path / f"{number:02}", config=metadata(recipe="odd\x1b[2J"))
    text = run("filter", tmp_path, "--recipe", "r2e", "--dry-run", code=1)
    assert "Its recipe is odd\\x1b[2J." in text and "and 4 more, which --all lists" in text
    assert text.endswith("Kept 0 of 14 tasks. Nothing was written.\n")
    assert run("filter", tmp_path, "--limit", "1", "--dry-run", "--all").count("the seed") == 13
    run("filter", tmp_path, code=2)


def test_a_dry_run_answers_as_the_run_does(tmp_path):
    bug(tmp_path / "in/a")
    bug(tmp_path / "in/b", report="other()")
    command = ("dedupe", tmp_path / "in", "--out", tmp_path / "out", "--json")
    dry = json.loads(run(*command, "--dry-run"))
    assert not (tmp_path / "out").exists()
    assert json.loads(run(*command)) == {**dry, "out": str(tmp_path / "out")}
    assert (dry["retained_tasks"], dry["dropped"]) == (1, {"same_fix": 1})
    assert dry["dropped_tasks"][0]["like"] == dry["tasks"][0]["name"] == "a"


def test_generated_tasks_go_through_every_command_and_stay_verified(dataset, tmp_path):
    first = find_tasks(dataset)[0]
    steps = [
        ("merge", dataset),
        ("filter", "--status", "verified", "--language", "python"),
        ("dedupe",),
        ("decontaminate", "--against", first, "--repo", "o/other"),
        ("split", "--by", "parent"),
        ("flatten",),
    ]
    folder, counts = dataset, []
    for verb, *options in steps:
        answer = json.loads(run(verb, folder, *options, "--out", tmp_path / verb, "--json"))
        folder = tmp_path / verb
        counts.append(answer["retained_tasks"])
    assert counts == [8, 8, 8, 7, 7, 7]
    assert [read_label(task).status for task in folder.glob("*/")] == ["verified"] * 7
