import json
import random
import tomllib
from typing import get_args

import pytest

import models
from boatyard import Authoring, BoatyardError, generate
from boatyard.dataset.pass_rates import Tally, record
from boatyard.quality.trial import Outcome
from boatyard.recipes.contract import Settings
from boatyard.recipes.evolving.dataarc import DataArc
from boatyard.recipes.evolving.likeness import NEAR_COPY, likeness, wording
from boatyard.recipes.evolving.parents import read_parents, shown
from boatyard.recipes.evolving.seta_evol import SetaEvol
from boatyard.recipes.evolving.strategies import Band, strategies_of
from boatyard.task.config import task_digest
from boatyard.task.reasons import Reason
from ledger_tasks import design, ledger, ledger_solution, ledger_task, replying
from projects import write
from tiers import slow

FOREIGN = {
    "task.toml": 'version = "1.0"\n',
    "instruction.md": "Make /app/a.\n",
    "environment/Dockerfile": "FROM debian:bookworm-slim\n",
    "solution/solve.sh": "#!/bin/bash\ntouch /app/a\n",
    "tests/test.sh": "#!/bin/bash\nls /app/a | wc -l >/logs/verifier/reward.txt\n",
}


def evolve(recipe, source, out, script, resume=False, limit=None, **options):
    with models.serve(script) as server:
        settings, authoring = Settings(options=options), Authoring(server.model())
        given = {"profile": "controls", "resume": resume, "limit": limit}
        return generate(source, out, recipe=recipe, settings=settings, authoring=authoring, **given)


def made(out):
    [task] = out.glob("task_*")
    return task, tomllib.loads((task / "task.toml").read_text())["metadata"]["boatyard"]


def assert_heard(script, *told):
    for words, said in zip(told, script.heard, strict=True):
        assert words in said


def measured(task, *rewards, agent="shell", model="small"):
    named = {"task": task.name, "digest": task_digest(task), "agent": agent, "model": model}
    record({task: Tally(**named, run=agent + model, passes=rewards.count(1), rewards=rewards)})


def renamed(files):
    return {name: text.replace("report.json", "sums.json") for name, text in files.items()}


@slow("the contract test makes a child, and the swap has a quicker test")
def test_a_task_that_is_often_solved_gets_a_child_that_its_solution_only_partly_solves(tmp_path):
    origin = {"licence": "MIT", "details": {"ancestor": "first"}}
    parent = ledger_task(tmp_path / "in/second", "rows", "cents", **origin)
    write(parent, {"LICENSE": "The notice."})
    measured(parent, 1, 1, 1, 0)
    child = ledger("rows", "cents", "low")
    idle = {**child, "tests/test_low.py": child["tests/test_rows.py"]}
    script = replying([design("rows", "cents", "low")], [idle, renamed(child), child])
    evolve("seta_evol", parent, tmp_path / "out", script)
    assert_heard(script, "gets 1, and must get half", "gets 0, and must get half")
    task, origin = made(tmp_path / "out")
    assert (origin["licence"], (task / "LICENSE").read_text()) == ("MIT", "The notice.")
    assert origin["details"].items() >= {
        ("strategy", "slightly_harder"),
        ("parent", "second"),
        ("parent_digest", task_digest(parent)),
        ("ancestor", "first"),
        ("parent_pass_rate", 0.75),
        ("parent_solution_reward", 0.667),
    }


@slow("the contract test makes an easier child")
def test_an_easier_child_must_ask_less_than_its_parent(tmp_path):
    parent, child = ledger_task(tmp_path / "in", "rows", "cents", "low"), ledger("rows", "cents")
    whole = {**child, "solution/solve.sh": ledger_solution("rows", "cents", "low")}
    script = replying([design("rows", "cents")], [whole, child])
    evolve("seta_evol", parent, tmp_path / "out", script, strategies="easier")
    assert_heard(script, "Your solution, run on the parent, gets 1")
    details = made(tmp_path / "out")[1]["details"]
    assert (details["parent_solution_reward"], details["reward_on_parent"]) == (1, 0.667)


def test_a_parent_that_its_own_solution_fails_costs_nothing(tmp_path):
    broken = {"solution/solve.sh": ledger_solution("rows")}
    parent = ledger_task(tmp_path / "in", "rows", "cents", changed=broken)
    summary = evolve("dataarc", parent, tmp_path / "out", replying([], []), strategies="deeper")
    assert summary.dropped == {"oracle_failed": 1}


def test_a_child_that_the_parents_solution_solves_is_dropped(tmp_path):
    parent = ledger_task(tmp_path / "in", "rows", "cents", "low")
    script = replying([], [ledger("rows", "low", story="Our auditor comes on Monday morning.")])
    summary = evolve("dataarc", parent, tmp_path / "out", script, strategies="deeper")
    assert summary.dropped == {"like_parent": 1}
    assert "The parent's solution, run on your task, gets 1" in script.heard[0]


def test_a_near_copy_of_the_parent_is_dropped(tmp_path):
    parent = ledger_task(tmp_path / "in", "rows", "cents")
    script = replying([], [renamed(ledger("rows", "cents"))])
    summary = evolve("dataarc", parent, tmp_path / "out", script, strategies="few_shot")
    assert summary.dropped == {"like_parent": 1}


@slow("two whole runs")
def test_a_resume_remembers_siblings_and_takes_none_for_a_parent(tmp_path):
    ledger_task(tmp_path / "in/one", "rows", "cents")
    script, out = replying([], [ledger("rows", "cents", "low")]), tmp_path / "in/out"
    evolve("dataarc", tmp_path / "in", out, script, limit=1, strategies="deeper", variants=2)
    summary = evolve("dataarc", tmp_path / "in", out, script, True, strategies="deeper", variants=2)
    assert (summary.retained_tasks, summary.dropped) == (1, {"duplicate": 1})


@slow("the shortcut and the swap each have a quicker test")
def test_a_harder_port_of_a_foreign_task_defeats_the_plain_port(tmp_path):
    parent = write(tmp_path / "in", {**FOREIGN, "task.toml": '[metadata]\nlicense = "ISC"\n'})
    child = ledger("rows", "cents")
    drafts = [child, {"solution/shortcut.sh": ledger_solution("rows")}]
    script = replying([design("rows", "cents")], drafts)
    evolve("seta_evol", parent, tmp_path / "out", script, strategies="harder_new_context")
    assert_heard(script, "shortcut.sh is missing")
    origin = made(tmp_path / "out")[1]
    assert (origin["licence"], origin["details"]["shortcut_reward"]) == ("ISC", 0.5)


@pytest.mark.parametrize(
    ("rewards", "strategies"),
    [
        ((1, 1), "harder, harder_new_context."),
        ((1, 0), "new_context."),
        ((0.8, 0.6), "slightly_easier."),
        ((0.2, 0), "easier."),
        ((1,), "harder, slightly_harder, new_context, harder_new_context, slightly_easier,"),
    ],
)
def test_the_learners_pass_rate_chooses_the_strategy(tmp_path, rewards, strategies):
    parent = write(tmp_path / "in", FOREIGN)
    measured(parent, *rewards)
    measured(parent, 1, 1, 1, 1, agent="oracle")
    measured(parent, 1, 1, 1, 1, model="large")
    [listed] = SetaEvol().preview(str(parent), Settings(options={"learner": "small"}))
    assert f"Strategies: {strategies}" in listed.note


@pytest.mark.parametrize(
    ("options", "said"),
    [({"learner": "other"}, "pass rate for other"), ({"strategies": "deeper"}, "'harder'")],
)
def test_bad_options_are_explained(tmp_path, options, said):
    parent = write(tmp_path / "in", FOREIGN)
    with pytest.raises(BoatyardError, match=said):
        evolve("seta_evol", parent, tmp_path / "out", replying([], []), **options)


@pytest.mark.parametrize("recipe", [SetaEvol, DataArc])
def test_the_strategies_are_those_on_offer_and_suit_every_pass_rate(recipe):
    known, field = strategies_of(recipe.name), recipe.options.model_fields["strategies"]
    assert set(get_args(get_args(field.annotation)[0])) == set(known)
    assert {band for each in known.values() for band in each.suits} == set(get_args(Band.__value__))


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({}, "duplicate"),
        ({"task.toml": "["}, "invalid_config"),
        ({"task.toml": '[solution.env]\nA = "${PATH}"\n'}, "host_variable"),
        ({"task.toml": "[environment]\ngpus = 1\n"}, "unsupported"),
        ({"solution/solve.sh": None}, "no_solution"),
        ({"LICENSE": "Proprietary. All rights reserved."}, "licence_excluded"),
        ({"task.toml": '[metadata]\nlicense = "Proprietary"\n'}, "licence_excluded"),
        ({"tests/note": "# It should never appear in training corpora."}, "licence_excluded"),
        ({"environment/big": "x" * 20_000}, "too_large"),
    ],
)
def test_an_unfit_parent_is_named_and_the_rest_go_on(tmp_path, changed, reason):
    write(tmp_path / "a", FOREIGN)
    write(tmp_path / "b", {name: text for name, text in {**FOREIGN, **changed}.items() if text})
    listed = DataArc().preview(str(tmp_path), Settings(max_task_size_mib=0.01))
    assert [(each.path, each.reason_code) for each in listed] == [("a", ""), ("b", reason)]


@pytest.mark.parametrize(("said", "licence"), [("Apache 2.0", "Apache-2.0"), ("BSD", "BSD")])
def test_a_declared_licence_is_read_as_people_spell_it(tmp_path, said, licence):
    write(tmp_path, {**FOREIGN, "task.toml": f'[metadata]\nlicense = "{said}"\n'})
    [parent] = read_parents(str(tmp_path), Settings(licenses=(licence,)))
    assert parent.licence == licence


def test_a_model_is_shown_no_secret_and_no_more_than_fits(tmp_path):
    token = "ghp_" + "".join(random.Random(0).choices("abcdefghjkXYZ23456789", k=36))
    bulk = {f"environment/{n}.csv": "1,2\n" * 9000 for n in range(9)}
    write(tmp_path, {**FOREIGN, **bulk, "tests/login.json": json.dumps({"token": token})})
    [parent] = read_parents(str(tmp_path), Settings())
    text = shown(dict(parent.files()))
    assert token not in text
    assert "touch /app/a" in text
    assert "Not shown: environment/4.csv" in text
    assert len(text) < 40_000


@pytest.mark.parametrize("seed", range(20))
def test_likeness_sees_through_case_layout_and_numbers(seed):
    rng = random.Random(seed)

    def of(words, gap=" "):
        text = gap.join(word.replace("#", str(rng.randrange(999))) for word in words)
        return wording({"instruction.md": text.encode(), "tests/x": rng.randbytes(50)})

    words = ["".join(rng.choices("abcdeé#", k=5)) + "x" for _ in range(100)]
    words = [word.replace("#", "#q") for word in words]
    assert likeness(of(words), of(map(str.upper, words), ",\n ")) == 1
    assert likeness(of(words), of([*words[:90], "new", "words"])) >= NEAR_COPY
    assert likeness(of(words), of(rng.sample(words, len(words)))) < NEAR_COPY


def test_a_resume_vets_a_parent_again_if_its_trial_broke_down(tmp_path, monkeypatch):
    outcomes = [Outcome(fault=Reason.TRIAL_FAILED), Outcome({"reward": 0})]

    async def run_solution(*_):
        return outcomes.pop(0)

    monkeypatch.setattr("boatyard.recipes.evolving.proof.run_solution", run_solution)
    given = "dataarc", ledger_task(tmp_path / "in", "rows", "cents"), tmp_path / "out"
    runs = [evolve(*given, replying([], []), bool(n), strategies="deeper") for n in range(3)]
    assert [list(run.dropped) for run in runs] == [["trial_failed"], *[["oracle_failed"]] * 2]
