import asyncio
import json
import random
import re
import tomllib

import pytest

from boatyard import Runtime
from boatyard.recipes.swe_smith.instruction import write_instruction
from boatyard.recipes.swe_smith.judging import aids_among, needs_erased_literal
from boatyard.toolchains.python.mutations import Kind, apply, find_mutations
from boatyard.toolchains.python.screening import Example, Outcome
from projects import MONEY, digests, discount_draft, opened, submit


@pytest.fixture
def tasks(dataset):
    return [dataset / name for name in sorted(digests(dataset))]


def edits(task):
    metadata = tomllib.loads((task / "task.toml").read_text())["metadata"]
    return metadata["boatyard"]["details"]["edits"]


def test_tasks_are_spread(tasks):
    found = [edit for task in tasks for edit in edits(task)]
    spread = {key: len({edit[key] for edit in found}) for key in ("file", "function", "kind")}
    assert spread["file"] == 2
    assert min(spread["function"], spread["kind"]) >= 5


def test_the_instruction_is_true_and_the_failing_tests_are_gone(tasks):
    async def look(task):
        text = (task / "instruction.md").read_text()
        assert not re.search(r"assert|test_|\.py\b|Traceback", text)
        blocks = re.findall(r"```(python)?\n(.*?)```", text, re.DOTALL)
        (_, script), (_, observed), (_, expected) = blocks[:3]
        hidden = json.loads((task / "tests/spec.json").read_text())["fail_to_pass"]
        async with Runtime().open(task / "environment") as sandbox:

            async def run(command):
                return (await sandbox.exec(command, env={"SCRIPT": script})).stdout or ""

            assert (await run('python3 -B -c "$SCRIPT" 2>&1')).endswith(observed)
            visible = await run("cat tests/*.py")
            for test in hidden:
                assert f"def {test.partition('[')[0].rpartition('::')[2]}(" not in visible
            assert await run("git log --format=%s --all") == "Initial commit\n"
            await sandbox.upload_file(task / "solution/fix.patch", "/tmp/fix")
            assert await run('git apply /tmp/fix; python3 -B -c "$SCRIPT" 2>&1') == expected

    for task in tasks:
        asyncio.run(look(task))


def test_nothing_in_the_sandbox_marks_the_edited_file(known_task):
    async def look():
        async with Runtime().open(known_task / "environment") as sandbox:
            times = await sandbox.exec("find . -type f -printf '%T@\\n' | sort -u")
            index = await sandbox.exec("git ls-files --debug | grep -E 'mtime|ino' | sort -u")
            notes = await sandbox.exec("ls /opt/boatyard")
            return [len(found.stdout.splitlines()) for found in (times, index, notes)]

    assert asyncio.run(look()) == [1, 2, 1]


def test_collecting_the_work_need_read_no_untouched_file(known_task):
    async def look():
        async with Runtime().open(known_task / "environment") as sandbox:
            return await sandbox.exec("git --git-dir=/opt/boatyard/baseline.git diff-files")

    done = asyncio.run(look())
    assert (done.return_code, done.stdout) == (0, None)


def test_an_edit_that_keeps_the_size_and_the_time_is_collected(task):
    edit = f"sed 's/price + saving/price - saving/' {MONEY} >/tmp/new; cat /tmp/new >{MONEY}"
    outcome = submit(task, f"sleep 1; cp -p {MONEY} /tmp/old; {edit}; touch -r /tmp/old {MONEY}")
    assert outcome.rewards == {"reward": 1}


def test_each_task_adds_little_to_the_folder(tasks):
    for task in tasks:
        own = [path.stat() for path in task.rglob("*") if path.is_file()]
        assert sum(stat.st_size for stat in own if stat.st_nlink == 1) < 20_000
        assert (task / "environment/project.tar.gz").samefile(
            tasks[0] / "environment/project.tar.gz"
        )


@pytest.mark.parametrize(
    ("settings", "graded"),
    [
        ({}, {"tests/test_money.py", "tests/test_awkward.py"}),
        ({"regression_seconds": 0}, set()),
        (
            {"regression": "all"},
            {"tests/test_money.py", "tests/test_awkward.py", "tests/test_spans.py"},
        ),
    ],
)
def test_regression(settings, graded):
    async def files():
        async with opened(**settings) as (project, context):
            files = discount_draft(project, context).files
            suite = json.loads(files["tests/suite.json"].read_text())["tests"]
            chosen = json.loads(files["tests/spec.json"])["pass_to_pass"]
            return {suite[index].partition("::")[0] for index in chosen}

    assert asyncio.run(files()) == graded


@pytest.mark.parametrize(
    ("guard", "test", "unfair"),
    [
        (
            "raise ValueError('too far left')",
            "with raises(ValueError, match='far left'): f(1)",
            True,
        ),
        ("raise ValueError('too far left')", "with raises(ValueError): f(1)", False),
        ("return 7919", "assert f(1)", True),
        ("return None", "assert not f(1)", False),
    ],
)
def test_a_bug_may_not_erase_what_the_tests_need(guard, test, unfair):
    data = f"def f(x):\n    if x:\n        {guard}\n    return x\n".encode()
    (removal,) = (m for m in find_mutations("m.py", data) if m.kind == Kind.REMOVED_GUARD)
    assert needs_erased_literal(removal, apply(data, [removal]).decode(), [test]) == unfair
    assert not needs_erased_literal(removal, guard, [test])


def test_wording_varies_and_output_stays_text():
    odd = "```\n{{ 1 + 1 }}\n"
    outcomes = Outcome(printed=odd, raised=""), Outcome(printed="", raised="KeyError: 1")
    example = Example(script="f()\n", observed=outcomes[0], expected=outcomes[1], hidden_case=True)
    texts = {write_instruction("p", "/w", [example], random.Random(seed)) for seed in range(20)}
    assert len(texts) > 15
    assert all(f"````\n{odd}````" in text and "KeyError: 1" in text for text in texts)


def test_graded_rewards_credit_the_broken_tests():
    async def spec():
        async with opened(reward="graded") as (project, context):
            return json.loads(discount_draft(project, context).files["tests/spec.json"])

    graded = asyncio.run(spec())
    assert graded["credited"] == graded["fail_to_pass"] != []


@pytest.mark.parametrize(
    ("product", "aids"),
    [
        ({"src/shop/tools/a.py"}, {"fake_server/app.py", "scripts/release.py"}),
        ({"shop/a.py", "other.py"}, {"scripts/release.py", "tools/lint.py"}),
        ({"scripts/only.py"}, set()),
    ],
)
def test_no_bug_goes_where_users_never_come(product, aids):
    assert aids_among(frozenset(product | aids)) == aids
