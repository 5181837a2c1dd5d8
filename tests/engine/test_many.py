import json

import pytest

from boatyard import Authoring, BoatyardError, Settings, Source, generate_many, read_manifest
from models import serve
from projects import SAMPLE, boatyard, digests, write
from tiers import slow

CONFIG = """
out: tasks
limit: 2
sources:
  - recipe: starter
  - ./missing
  - ./untested
  - {recipe: starter, seed: 1, limit: 1}
"""


def test_a_source_that_fails_costs_only_itself(tmp_path):
    write(tmp_path, {"c.yaml": CONFIG, "untested/a.py": ""})
    done = boatyard("generate", "--config", "c.yaml", "--json", cwd=tmp_path)
    summary, made = json.loads(done.stdout), digests(tmp_path / "tasks")
    assert (done.returncode, summary["retained_tasks"], len(made)) == (0, 3, 3)
    assert [(row["retained_tasks"], row["error"]) for row in summary["sources"]] == [
        (2, ""),
        (0, "There is no folder './missing'."),
        (0, "folder:untested has no tests."),
        (1, ""),
    ]
    assert "Failed: ./missing (swe_smith)" in done.stderr

    done = boatyard("generate", "--config", "c.yaml", "--resume", cwd=tmp_path)
    assert "3 verified tasks from 2 of 4 sources" in done.stdout
    assert "Making tasks" not in done.stderr
    assert digests(tmp_path / "tasks") == made
    with pytest.raises(BoatyardError, match=r"Source 1, .*already holds a run"):
        generate_many([Source(None, "starter", limit=2)], tmp_path / "tasks")


def test_one_budget_holds_for_all_sources_and_across_a_resume(tmp_path):
    def spend(*seeds):
        authoring = Authoring(server.model(), max_spend_usd=0.2, price_usd=(5, 0))
        sources = [Source(None, "tmax", limit=2, seed=seed, authoring=authoring) for seed in seeds]
        return generate_many(sources, tmp_path, resume=True)

    with serve(lambda _: "No idea.") as server:
        first = spend(1, 2)
        calls, again = len(server.requests), spend(3, 1, 2)
    assert 0.1 < first.cost_usd <= 0.2
    assert all("The budget is spent" in row.stopped for row in (*first.sources, *again.sources))
    assert (len(server.requests), again.cost_usd) == (calls, first.cost_usd)


@slow("makes the sample's tasks again")
def test_each_source_gives_what_it_gives_alone(dataset, tmp_path):
    flow = Source(SAMPLE, "swe_flow", limit=1, settings=Settings())
    generate_many([flow, Source(SAMPLE, limit=8)], tmp_path)
    assert digests(dataset).items() < digests(tmp_path).items()
    assert [run.complete for run in read_manifest(tmp_path).runs] == [True, True]
