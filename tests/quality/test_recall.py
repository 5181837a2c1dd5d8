import asyncio
import json
import re
import shutil

import pytest
from harbor.models.task.task import Task
from harbor.models.trial.config import AgentConfig

from boatyard import Runtime, check_quality
from boatyard.graders.patch import work
from boatyard.quality.recall import Recall, Runs
from boatyard.quality.trial import Outcome, run_trial
from boatyard.task.patch import adding
from boatyard.task.reasons import Reason
from boatyard.toolchains.grader import GRADERS, grader_files, packed_grader
from projects import MONEY, commit, write

ORACLE = AgentConfig(name="oracle")


def test_only_the_same_tests_on_the_same_tree_in_the_same_image_are_recalled(task, tmp_path):
    def copy(name, file="instruction.md", more=""):
        folder = shutil.copytree(task, tmp_path / "all" / name)
        write(folder, {file: (folder / file).read_text() + more})
        return folder

    copy("a first")
    copy("b same", more="Please.\n")
    copy("c other tree", "solution/solve.sh", f"echo 'raise SystemExit' >>{MONEY}\n")
    steps = (task / "environment/Dockerfile").read_text()
    steps = steps.replace("COPY task.patch", "ENV PYTEST_ADDOPTS=--no-such-flag\nCOPY task.patch")
    write(copy("d other image"), {"environment/Dockerfile": steps})
    spec = json.loads((task / "tests/spec.json").read_text())
    spec["fail_to_pass"].append("tests/test_money.py::test_missing")
    write(copy("e other tests"), {"tests/spec.json": json.dumps(spec)})

    found = check_quality(tmp_path / "all", profile="controls", workers=1).tasks
    notes = [next(c.note for c in each.evidence.checks if c.kind == "oracle") for each in found]
    assert ["byte-identical tree" in note for note in notes] == [False, True, False, False, False]
    assert ["oracle_failed" in each.reason_codes for each in found] == [False] * 2 + [True] * 3
    assert found[1].status == "verified"


def test_a_run_is_named_by_all_that_decides_it(task, tmp_path):
    def name(case, **changes):
        folder = shutil.copytree(task, tmp_path / case)
        write(folder, {"tests/spec.json": json.dumps(spec | changes)})
        seen = {"GRADER_SEEN": "none"}
        trial = run_trial(folder, ORACLE, Runtime("sandbox"), tmp_path, verifier_env=seen)
        return asyncio.run(trial)[0].run

    spec = json.loads((task / "tests/spec.json").read_text())
    tests = json.loads((task / "tests/suite.json").read_text())["tests"]
    fixed, kept = tests.index("tests/test_money.py::test_discount"), len(tests) - 1
    near = tests.index("tests/test_money.py::test_no_discount")
    assert not tests[kept].startswith("tests/test_money.py")
    spec |= {"fail_to_pass": [tests[fixed]], "pass_to_pass": [near, kept]}
    first = name("first")
    assert first == name("same file", fail_to_pass=[tests[near]], pass_to_pass=[fixed, kept])
    assert first != name("other file", fail_to_pass=[tests[kept]], pass_to_pass=[fixed, near])
    assert first != name("less time", seconds=30)


def test_a_run_that_may_stand_for_others_checks_comparisons_in_every_file(task, tmp_path):
    def reward(**variables):
        trial = run_trial(task, ORACLE, Runtime("sandbox"), tmp_path, verifier_env=variables)
        return asyncio.run(trial)[0].rewards["reward"]

    spec, suite = (json.loads((task / f"tests/{n}.json").read_text()) for n in ("spec", "suite"))
    spec["pass_to_pass"].append(len(suite["tests"]))
    suite["tests"].append("tests/test_any.py::test_any")
    loose = b"from unittest.mock import ANY\n\ndef test_any():\n    assert ANY == 1\n"
    hidden = (task / "tests/hidden.patch").read_bytes() + adding("tests/test_any.py", loose)
    files = {"spec.json": json.dumps(spec), "suite.json": json.dumps(suite)}
    write(task / "tests", files | {"hidden.patch": hidden.decode()})
    assert (reward(), reward(GRADER_SEEN="none")) == (1, 0)


def test_an_empty_folder_is_part_of_the_tree(tmp_path, monkeypatch):
    commit(tmp_path, {"src/a.py": ""})
    monkeypatch.setattr(work, "BASELINE", tmp_path / ".git")
    before = work.contents_of(tmp_path)
    (tmp_path / "src/plugin").mkdir()
    assert work.contents_of(tmp_path) != before


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("environment/Dockerfile", "RUN sh /opt/boatyard/plant.sh\n", "\\g<0>RUN pip install .\n"),
        ("environment/Dockerfile", "COPY project.tar.gz", "\\g<0> task.patch"),
        ("environment/plant.sh", "\\Z", "make install\n"),
        ("task.toml", '"separate"', '"shared"'),
        ("task.toml", "\\A", 'artifacts = ["/etc/tally"]\n'),
    ],
)
def test_nothing_is_recalled_where_a_bug_or_a_solution_can_go_round_the_tree(task, file, old, new):
    assert asyncio.run(Recall().runs_like(Task(task)))
    write(task, {file: re.sub(old, new, (task / file).read_text())})
    assert asyncio.run(Recall().runs_like(Task(task))) is None


def test_a_grader_that_broke_down_is_not_excused_by_a_run_that_passed_meanwhile():
    async def passes(_):
        return [Outcome(rewards={"reward": 1}, run="same")]

    async def breaks(_):
        await runs.recall_or_run(passes)
        return [Outcome(fault=Reason.NO_REWARD, run="same")]

    runs = Runs()
    assert asyncio.run(runs.recall_or_run(breaks))[0].fault == Reason.NO_REWARD


@pytest.mark.parametrize(
    "adapter", sorted(GRADERS.glob("*/adapter.py")), ids=lambda a: a.parent.name
)
def test_the_packed_grader_holds_each_file_exactly(adapter):
    names = {}
    exec(packed_grader(adapter.parent.name)["grader.py"].read_text(), names)
    files = grader_files(adapter.parent.name)
    assert names["FILES"] == {name: path.read_text() for name, path in files.items()}
