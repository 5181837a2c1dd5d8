from pathlib import Path

from boatyard.cli.summary import summary_text
from boatyard.engine.summary import Summary


def test_a_run_that_falls_short_names_the_main_cause():
    dropped = {"hangs": 50, "no_example": 30, "not_caught": 20}
    summary = Summary(Path("d"), "swe_smith", "s", 1, ("t",), 101, dropped, {"sound": 9}, (), 0, 1)
    assert "The main cause is no_example: the tests that catch bugs" in summary_text(summary, 20)
    assert "main cause" not in summary_text(summary, 1)


def test_a_step_that_no_bug_passes_is_the_cause_though_another_drops_more():
    dropped = {"not_caught": 90, "no_example": 60, "not_covered": 62, "easy_quota": 53}
    summary = Summary(Path("d"), "swe_smith", "s", 0, (), 265, dropped, {"sound": 9}, (), 0, 1)
    assert "The main cause is no_example" in summary_text(summary, 20)
