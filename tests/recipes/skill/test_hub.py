"""A hub through the command line, with a scripted model and real builds and checks."""

import asyncio
import json
import shutil
import subprocess
import threading
import tomllib

import pytest

import models
from boatyard import Authoring, BoatyardError, Model, Settings, generate, read_label, read_manifest
from boatyard.dataset.folder import open_dataset
from boatyard.dataset.manifest import RunEntry
from boatyard.dataset.relabel import refresh_manifests
from boatyard.dataset.walk import find_tasks
from boatyard.engine.attempts import attempt_entries
from boatyard.engine.journal import Verdict
from boatyard.quality.examine import Examiner
from boatyard.recipes.contract import Drop
from boatyard.recipes.registry import recipe_for
from boatyard.task.label import Label, Status
from projects import BOATYARD, boatyard, write
from skill_tasks import DRAFT, hand_in, is_planning, plan, script, skill
from tiers import slow

SKIP = json.dumps({"skip": {"reason": "needs_hardware", "note": "It needs a battery."}})


@pytest.fixture
def hub(tmp_path):
    skill(tmp_path / "hub/money/ledgers")
    skill(tmp_path / "hub/.claude/skills/tills", "Tills & Café")
    skill(tmp_path / "hub/batteries", "batteries")
    skill(tmp_path / "hub/closed", "closed", "Proprietary")
    return write(tmp_path / "hub", {"broken/SKILL.md": "No front matter."})


def answer(request):
    return SKIP if "Name: batteries" in str(request["messages"]) else script()(request)


def command(hub, server):
    model = ("--model", "scripted", "--llm-endpoint", server.url, "--llm-price", "1,100")
    more = ("--profile", "controls", "--resume", "--json")
    return ("generate", "--input-root", hub, "--out", hub.with_name("out"), *model, *more)


def places(out):
    found = {task.relative_to(out).as_posix(): read_label(task).digest for task in find_tasks(out)}
    assert found == {task.name: task.digest for task in read_manifest(out).tasks}
    return found


def test_budget_then_kill_then_a_changed_skill(hub, tmp_path):
    out, reached, answered = tmp_path / "out", threading.Event(), []

    async def stalling(request):
        """The second author to begin is never answered."""
        if not is_planning(request) and not reached.is_set() and "author" in answered:
            reached.set()
            await asyncio.Event().wait()
        answered.append("plan" if is_planning(request) else "author")
        return answer(request)

    with models.serve(stalling) as server:
        alone = (*command(hub, server), "--max-parallel-workers", 1)
        done = boatyard(*alone, "--max-spend-usd", 0.22, "--run-dir", tmp_path / "private")
        spent = json.loads(done.stdout)
        assert (done.returncode, spent["retained_tasks"]) == (1, 0), done.stderr
        assert "budget is spent" in spent["stopped"] and 0 < spent["cost_usd"] <= 0.22
        assert done.stderr.startswith(f"Run folder: {tmp_path / 'private'}\n")
        assert (tmp_path / "private").stat().st_mode & 0o077 == 0
        assert not read_manifest(out).runs[0].complete

        with subprocess.Popen([BOATYARD, *map(str, alone)], stderr=subprocess.DEVNULL) as run:
            while not (reached.wait(0.05) and read_manifest(out).tasks):
                assert run.poll() is None
            run.kill()
        first = places(out)
        assert len(first) == 1

        summary = json.loads(boatyard(*command(hub, server)).stdout)
        assert sorted(answered) == ["author"] * 2 + ["plan"] * 3, "a reply was paid for twice"
        both = places(out)
        assert first.items() < both.items()
        assert_accounts(out, summary)

        write(hub, {"money/ledgers/notes.txt": "New.", "broken/SKILL.md": "Still none."})
        with models.serve(answer) as second:
            model = Authoring(second.model())
            again = generate(
                hub, out, recipe="skill", profile="controls", resume=True, authoring=model
            )
    till, ledger = sorted(both)
    assert len(second.requests) == 2
    assert places(out).keys() & both.keys() == {till} and again.retained_tasks == 2
    assert read_label(out / ".boatyard/superseded" / ledger).digest == both[ledger]
    assert (len(read_manifest(out).attempts), again.dropped) == (5, summary["dropped"])
    assert again.cost.unpriced_calls == 2 and "no known price" in again.notes[-1]

    label = read_label(out / till).model_copy(update={"status": Status.NEEDS_REPAIR})
    assert refresh_manifests({out / till: label}) == []
    assert {t.name: t.status for t in read_manifest(out).tasks}[till] == "needs_repair"


def assert_accounts(out, summary):
    manifest = read_manifest(out)
    till, ledger = sorted(summary["tasks"])
    assert till.startswith("_claude/skills/tills/task_tills-cafe_")
    assert ledger.startswith("money/ledgers/task_ledgers_")
    assert summary["dropped"] == {"unreadable_skill": 1, "licence_excluded": 1, "needs_hardware": 1}
    assert (summary["candidates"], summary["cost"]["calls"], manifest.runs[0].complete) == (
        5,
        5,
        True,
    )
    assert sum(a.cost.cost_usd for a in manifest.attempts) == pytest.approx(summary["cost_usd"])
    [attempt] = [a for a in manifest.attempts if a.path == ledger]
    assert (attempt.status, attempt.cost.calls) == ("retained", 2)
    assert summary["task_costs"][ledger] == attempt.cost.model_dump()
    assert {a.note for a in manifest.attempts if a.status == "skipped"} > {"It needs a battery."}

    origin = tomllib.loads((out / ledger / "task.toml").read_text())["metadata"]["boatyard"]
    assert (origin["source"], origin["licence"]) == ("skills:hub/money/ledgers", "MIT")
    assert (origin["details"]["axes"], origin["transfer"]) == (attempt.axes, "files")
    source = out.with_name("hub") / "money/ledgers/SKILL.md"
    assert (out / ledger / "skill/ledgers/SKILL.md").read_text() == source.read_text()


def test_an_author_mends_its_draft_from_the_evidence(tmp_path, monkeypatch):
    studied, study = [], Examiner.study
    monkeypatch.setattr(Examiner, "study", lambda *given: studied.append(1) or study(*given))
    drafts = (
        DRAFT | {"tests/rubric.md": "Be good."},
        DRAFT | {"solution/total.py": "print('{}')", "tests/test_sum.py": "def test_a(): pass"},
        DRAFT,
    )
    source = skill(tmp_path / "ledgers")
    with models.serve(script(*drafts, workflows=3)) as server:
        options = {"authoring": Authoring(server.model()), "profile": "controls", "limit": 1}
        summary = generate(source, source / "tasks", **options)
        shown = [message["content"] for message in server.requests[-1]["messages"][3::2]]
        assert "needs `## Must do`" in shown[0]
        assert "KeyError: 'payments'" in shown[1] and "Doing nothing gets 0.5" in shown[1]
        # Nobody was paid for a task past the limit, and the last draft was checked once.
        assert (summary.retained_tasks, len(server.requests), len(studied)) == (1, 4, 2)

        # The output is no change to the skill that holds it.
        assert generate(source, source / "tasks", resume=True, **options).tasks == summary.tasks
        with pytest.raises(BoatyardError, match="another source, seed or settings"):
            generate(source, source / "tasks", resume=True, seed=1, **options)
        assert len(server.requests) == 4


def test_no_failed_attempt_ends_the_run(tmp_path):
    replies = {
        "0": models.bash("skip needs_gui 'It takes a screen.'"),
        "1": hand_in(DRAFT | {"big": "x" * 9000}),
        "2": models.Reply("", "content_filter"),
        "3": models.bash("rm -rf /usr /bin /tmp"),
    }

    def failing(request):
        if is_planning(request):
            return plan(4) if "Name: ledgers" in str(request["messages"]) else "{"
        number = request["messages"][1]["content"].partition("Total ledger ")[2][0]
        return "I give up." if models.turn_of(request) else replies[number]

    skill(tmp_path / "hub/a"), skill(tmp_path / "hub/b", "other")
    with models.serve(failing) as server:
        summary = generate(
            tmp_path / "hub",
            tmp_path / "out",
            recipe="skill",
            authoring=Authoring(server.model()),
            settings=Settings(max_task_size_mib=0.005),
        )
    assert summary.dropped == {"needs_gui": 1, "author_gave_up": 2, "no_usable_reply": 2}
    notes = " ".join(attempt.note for attempt in read_manifest(tmp_path / "out").attempts)
    assert "It takes a screen." in notes and "larger than 0.005 MiB" in notes


def test_a_breakdown_stops_the_run_once(tmp_path, monkeypatch):
    async def broken(*_):
        raise RuntimeError("The host is unwell.")

    monkeypatch.setattr("boatyard.quality.examine.run_controls", broken)
    source, out = skill(tmp_path / "ledgers"), tmp_path / "out"
    with models.serve(script()) as server:
        options = {"authoring": Authoring(server.model()), "resume": True}
        with pytest.raises(BoatyardError, match="The host is unwell"):
            generate(source, out, **options)
        assert read_manifest(out).attempts == ()
        assert generate(source, out, **options).dropped == {"trial_failed": 1}


def test_a_model_that_makes_nothing_is_not_paid_for_ever(tmp_path):
    for number in range(14):
        skill(tmp_path / f"hub/{number}", f"skill-{number}")
    with models.serve(lambda _: "{") as server, pytest.raises(BoatyardError, match="first 12"):
        generate(
            tmp_path / "hub", tmp_path / "out", recipe="skill", authoring=Authoring(server.model())
        )
    assert len(read_manifest(tmp_path / "out").attempts) == 12


def test_a_project_is_not_taken_for_its_skills(hub, tmp_path):
    assert recipe_for(hub, is_input_root=True) == recipe_for(hub / "batteries") == "skill"
    with open_dataset(tmp_path / "out") as dataset:
        dataset.record(
            RunEntry(id="", recipe="swe_smith", source="", seed=0, complete=False, dropped={})
        )
    assert recipe_for(hub / "batteries", resumed=tmp_path / "out") == "swe_smith"
    write(hub, {"setup.cfg": "", "batteries/pyproject.toml": ""})
    assert recipe_for(hub, is_input_root=True) == recipe_for(hub / "batteries") == "swe_smith"


def test_each_review_counts_once_in_an_attempts_cost():
    spend = {"calls": 2, "cost_usd": 0.5}
    evidence = {"review": {"model": "m", "spend": spend}}
    labels = tuple(Label(digest=digest, evidence=evidence) for digest in "aab")
    [entry] = attempt_entries("", Verdict("key", "leak"), Drop("leak", labels=labels), None)
    assert (entry.cost.calls, entry.cost.cost_usd) == (4, 1)


@slow("takes minutes")
def test_tasks_depend_on_neither_place_nor_workers_nor_cap(hub, tmp_path):
    moved = shutil.copytree(hub, tmp_path / "elsewhere/hub")
    with models.serve(script(workflows=2)) as server:
        options = {"recipe": "skill", "authoring": Authoring(server.model()), "profile": "controls"}
        generate(hub, tmp_path / "one", max_parallel_workers=5, **options)
        generate(moved, tmp_path / "two", settings=Settings(max_tasks_per_skill=1), **options)
        assert len(places(tmp_path / "two")) == 3
        generate(moved, tmp_path / "two", resume=True, max_parallel_workers=1, **options)
    assert places(tmp_path / "one") == places(tmp_path / "two")
    assert len(places(tmp_path / "one")) == 6


def test_dry_run_needs_no_model_and_writes_nothing(hub):
    write(hub, {"batteries/.env": "KEY=1"})
    done = boatyard("generate", "--input-root", hub, "--dry-run", "--json", cwd=hub.parent)
    listed = json.loads(done.stdout)
    assert [each["name"] for each in listed["read"]] == ["Tills & Café", "batteries", "ledgers"]
    assert {each["path"]: each["reason_code"] for each in listed["skipped"]} == {
        "broken/SKILL.md": "unreadable_skill",
        "closed/SKILL.md": "licence_excluded",
    }
    assert listed["read"][1]["note"] == "Left out: .env."
    assert [path.name for path in hub.parent.iterdir()] == ["hub"]
    done = boatyard("generate", hub / "batteries", "--dry-run", "--licenses", "Apache-2.0,ISC")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "0 read, 1 skipped")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": Settings(max_tasks_per_skill=9)}, "from 1 to 8"),
        ({"settings": Settings(max_task_size_mib=float("nan"))}, "--max-task-size-mib"),
        ({"settings": Settings(licenses="MIT")}, "one string"),
        ({"max_parallel_workers": 0}, "--max-parallel-workers"),
        (
            {"run_dir": "/dev/null/x", "authoring": Authoring(Model("m", "http://127.0.0.1:1"))},
            "--run-dir",
        ),
        ({}, "needs a model"),
    ],
)
def test_bad_input(hub, tmp_path, monkeypatch, options, cause):
    for name in ("OPENAI_API_KEY", "CODEX_AUTH_JSON_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    with pytest.raises(BoatyardError, match=cause):
        generate(hub / "batteries", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
