import json

import pytest

import contests
from boatyard.recipes.frontiersmith.ranking import rank
from boatyard.recipes.frontiersmith.records import unfit
from contests import GENERATOR, IN_TURN, SCORER, author, generate, program
from tiers import slow


def test_the_agent_is_shown_no_hidden_case_and_no_solver(shared):
    task = contests.task(shared)
    shown = [path.read_text() for path in (task / "environment").rglob("*") if path.is_file()]
    hidden = [*task.glob("tests/cases/*"), *task.glob("solution/**/*.py"), task / "tests/scorer.py"]
    assert len(hidden) == 8 + 3 + 1
    assert not {path.read_text() for path in hidden} & set(shown)
    assert (task / "solution/solution.py").read_text() == IN_TURN
    cases = json.loads((task / "tests/spec.json").read_text())["cases"]
    assert all(case["reference"] < case["baseline"] for case in cases)


def test_the_reference_is_the_best_solver_and_cases_it_does_not_win_are_left_out():
    baseline, weak, strong = [100] * 10, [110] * 10, [120] * 8 + [100.05, 90]
    ranking = rank(baseline, [weak, strong], maximise=True)
    assert (ranking.reference, ranking.cases, ranking.rewards) == (1, (*range(8),), (0.5, 1))
    flipped = [[-value for value in each] for each in (baseline, weak, strong)]
    assert rank(flipped[0], flipped[1:], maximise=False) == ranking
    assert rank(baseline, [weak, strong], maximise=False) is None


@pytest.mark.parametrize("code", ["from time import time", "import os, numpy.linalg", "def f(:"])
def test_code_that_reads_a_clock_or_cannot_run_is_sent_back(code):
    assert unfit(code) and not unfit(GENERATOR)


def test_a_lax_scorer_is_mended_and_solvers_with_one_idea_are_dropped(tmp_path):
    lax = SCORER.replace("set(shelves) != {0, 1, 2}", "max(shelves) > 2")
    harnesses = [{"generator": GENERATOR, "scorer": scorer} for scorer in (lax, SCORER)]
    script = author(harness=harnesses, review=[{"ideas": [1, 1, 1], "faults": []}])
    summary, prompts = generate(tmp_path, script)
    assert summary.dropped == {"no_spread": 1}
    assert "break these rules: every shelf is used; shelves are from 0 to 2" in prompts[2]
    assert not any("def objective" in prompt for prompt in prompts if "entrant" in prompt)


def test_a_seed_that_is_no_problem_is_skipped(tmp_path):
    summary, prompts = generate(tmp_path, author(design=[{"problem": None, "why_not": "A poem."}]))
    assert (summary.dropped, len(prompts)) == ({"thin_seed": 1}, 1)


@slow("it runs six programs on every case")
def test_unsound_solvers_are_mended_and_equal_scores_are_dropped(tmp_path):
    unseeded = "import random\nprint(0, 1, 2, *random.choices(range(3), k=27))"
    script = author(
        entrant1=[program(unseeded), program(IN_TURN)],
        entrant3=[program("print(0)"), program(IN_TURN)],
    )
    summary, prompts = generate(tmp_path, script)
    assert summary.dropped == {"no_spread": 1}
    assert "gave different results" in prompts[-2]
    assert "each weight needs a shelf" in prompts[-1]


def test_the_contest_goes_on_without_a_solver_that_gives_no_program(tmp_path):
    script = author(entrant1=[{}], review=[{"ideas": [1, 1], "faults": []}])
    assert generate(tmp_path, script)[0].dropped == {"no_spread": 1}


@slow("it runs four programs on every case")
def test_the_contest_goes_on_without_a_solver_that_gives_no_mended_program(tmp_path):
    summary, _ = generate(tmp_path, author(entrant3=[program("print(0)"), {}]))
    assert (summary.retained_tasks, summary.dropped) == (1, {})
