"""A real head and two nodes. They cannot see the driver's files, and it has the only key."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import boatyard
from chores import chore, word_in
from models import bash, serve, turn_of
from projects import SAMPLE, digests, write
from ray_rig import ADDRESS, finished, open_rig, until
from reviewers import LAX, STRICT, kind_of, quote, ruling, script_of, two_words, with_tests
from tiers import slow

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="makes a network namespace")
KEY = "only-the-driver-has-this"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with open_rig(tmp_path_factory.mktemp("ray")) as rig:
        rig.start_head()
        rig.nodes = [rig.add_node(), rig.add_node()]
        yield rig


def lose_a_node(rig):
    rig.nodes.pop(0).kill()
    rig.nodes.append(rig.add_node())


def on(server):
    model = ("--model", "scripted", "--llm-endpoint", server.url, "--llm-key-env", "MY_KEY")
    return (*model, "--ray", ADDRESS, "--json")


def result(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_it_makes_the_same_tasks_whoever_is_killed(rig, dataset):
    shutil.copytree(SAMPLE, rig.hidden / "sample")
    command = ("generate", "sample", "--out", "made", "--limit", 8, "--ray", ADDRESS, "--json")
    out, driver = rig.hidden / "made", rig.driver(*command)
    until(lambda: len(list(out.glob("*/task.toml"))) >= 2, driver)
    driver.kill()
    driver.wait()
    before, driver = len(digests(out)), rig.driver(*command, "--resume")
    until(lambda: len(list(out.glob("*/task.toml"))) > before, driver)
    lose_a_node(rig)
    done = finished(driver)
    assert result(done)["retained_tasks"] == 8
    assert "A worker was lost" in done.stderr
    assert digests(out) == digests(dataset)
    made, alone = (boatyard.read_manifest(folder) for folder in (out, dataset))
    assert [task.name for task in made.tasks] == [task.name for task in alone.tasks]
    assert made.runs[0].dropped == alone.runs[0].dropped


def test_rollouts_call_the_model_through_the_driver(rig):
    for word in ("hull", "keel", "mast"):
        chore(rig.hidden / "chores" / word, word)

    def script(request):
        return "Done." if turn_of(request) else bash(f"echo {word_in(request)} >/app/word")

    with rig.entered(serve(script)) as server:
        done = rig.run("rollout", "chores", "--out", "played", "-k", 2, *on(server), MY_KEY=KEY)
    assert (result(done)["episodes"], result(done)["mean_reward"]) == (6, 1)
    assert {request["headers"]["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    for episode in boatyard.read_episodes(rig.hidden / "played"):
        assert (len(episode.segments), episode.turns) == (1, 2)
        reward = rig.hidden / "played/trials" / episode.trial / "verifier/reward.txt"
        assert reward.read_text() == "1\n"


def test_quality_labels_the_drivers_tasks(rig):
    sound, free = chore(rig.hidden / "two/sound"), rig.hidden / "two/free"
    chore(free, tests="echo 1 >/logs/verifier/reward.txt")
    done = rig.run("quality", "run", "two", "--profile", "controls", "--ray", ADDRESS)
    assert done.returncode == 1, done.stderr
    assert boatyard.read_label(sound).status == "verified"
    assert "nop_passed" in boatyard.read_label(free).reason_codes


@slow("reviews and repairs a task")
def test_a_repair_comes_back_and_a_lost_nodes_calls_are_not_paid_again(rig):
    task = two_words(rig.hidden / "lax/words", LAX)
    answer = script_of(passed=ruling("wrong", quote()), repair=with_tests(STRICT))

    async def script(request):
        if kind_of(request) == "audit":
            for node in list(rig.nodes):
                node.kill()
            rig.nodes = [await asyncio.to_thread(rig.add_node) for _ in range(2)]
        return answer(request)

    flags = ("--profile", "reviewed", "--repair", "--repeats", 1, "--rollouts", 0)
    with rig.entered(serve(script)) as server:
        done = rig.run("quality", "run", "lax", *flags, *on(server), MY_KEY=KEY)
    assert result(done)["tasks"][0]["repair"] == "repaired"
    assert list(map(kind_of, server.requests)) == ["review", "passed", "repair", "audit", "review"]
    assert STRICT in (task / "tests/test.sh").read_text()
    assert boatyard.read_label(task).status == "verified"


@slow("opens three sources")
def test_one_budget_holds_across_nodes_and_sources(rig):
    config = "limit: 4\nsources: [{recipe: tmax}, ./missing, {recipe: tmax, seed: 1}]"
    write(rig.hidden, {"many.yaml": config})
    flags = ("--out", "paid", "--max-spend-usd", 0.3, "--llm-price", "5,0")
    with rig.entered(serve(lambda _: "No idea.")) as server:
        done = rig.run("generate", "--config", "many.yaml", *flags, *on(server), MY_KEY=KEY)
    summary = json.loads(done.stdout)
    first, missing, second = summary["sources"]
    assert "no folder" in missing["error"]
    for row in (first, second):
        assert "The budget is spent" in row["stopped"]
    assert 0.2 < summary["cost_usd"] <= 0.3


@slow("starts a cluster of its own")
def test_ray_local(rig):
    flags = ("--recipe", "starter", "--limit", 3, "--out", "own", "--ray", "local", "--json")
    done = rig.run("generate", *flags, BOATYARD_CACHE=rig.env["BOATYARD_CACHE"])
    assert result(done)["retained_tasks"] == 3


@slow("waits for workers")
def test_what_no_node_can_do_is_said_once(rig):
    flags = ("generate", "--recipe", "starter", "--out", "none")
    done = rig.run(*flags, "--ray", ADDRESS, "--env", "nowhere")
    assert (done.returncode, "No node can do the work" in done.stderr) == (2, True)
    done = rig.run(*flags, "--ray", "127.0.0.2:6380")
    assert (done.returncode, "Nothing answers" in done.stderr) == (2, True)
    assert not (rig.hidden / "none").exists()


@slow("runs each recipe twice")
@pytest.mark.parametrize("recipe", [recipe.name for recipe in boatyard.list_recipes()])
def test_every_recipe_gives_the_same_tasks(rig, recipe):
    def made(where):
        command = [sys.executable, Path(__file__).with_name("make.py"), recipe, rig.hidden, where]
        rig.inside(subprocess.run, command, env=rig.env, check=True)
        return digests(rig.hidden / f"{recipe}-{where}")

    assert made(ADDRESS) == made("here") != {}
