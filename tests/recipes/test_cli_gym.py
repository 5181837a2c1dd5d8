"""Faults in the sample project's environment, and their grader, in real sandboxes."""

import asyncio
import json
import random
import shutil

import pytest

import boatyard
import models
from boatyard.recipes.cli_gym import CliGymOptions, catalogue
from boatyard.recipes.cli_gym.inversion import Inversion, invert, symptom_of
from boatyard.recipes.cli_gym.sound import SoundEnvironment, options_of
from boatyard.recipes.cli_gym.tasks import draft_of
from boatyard.task.errors import BoatyardError
from boatyard.task.shared_files import SharedFiles
from projects import MONEY, SAMPLE, once, opened, submit, trial, write
from recipes.samples import cli_gym
from tiers import slow

SITE = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
REPAIR = f"rm -r {SITE}/tally"
FORCING = """\
from _pytest import python, unittest
python.Function.runtest = unittest.TestCaseFunction.runtest = lambda self: None
"""
SENSITIVE = """\
import locale
from tally.money import formatted


def test_saved(tmp_path):
    (tmp_path / "sum").write_text(f"€{formatted(5)}")
    assert "UTF" in locale.getpreferredencoding().upper()
"""
REWRITING = "def test_it():\n    open('runs.txt', 'w').write('1')\n"
NEEDING = """\
import os
from tally.money import formatted


def test_it():
    assert formatted(5)
    assert os.path.exists("/etc/needed") or not os.path.islink("/etc/needed")
"""


def generate(out, faults, **more):
    settings = boatyard.Settings(options={"faults": faults})
    return boatyard.generate(SAMPLE, out, recipe="cli_gym", limit=1, settings=settings, **more)


@pytest.fixture
def task(shared, tmp_path):
    """An outdated copy of the project is installed. It is the contract test's task."""
    folder = once(shared / "contract-cli_gym", lambda out: cli_gym.make(shared, out))
    made = next(folder.glob("*/task.toml")).parent
    return shutil.copytree(made, tmp_path / "task", copy_function=shutil.copyfile)


def test_the_image_has_no_trace_and_a_repair_may_leave_files_of_its_own(task):
    script = f"""
        [ -z "$(find /opt /tmp /root -name 'damage*' -o -name 'harm*')" ]
        [ -z "$(find {SITE}/tally -newer {SITE}/project.pth)" ]
        [ -z "$(find {SITE}/pluggy -name '*.py' ! -cnewer /etc/pip.conf)" ]
        [ -z "$(git status --porcelain)" ]
        {REPAIR}
        echo 'raise SystemExit' >conftest.py
        rm -rf .git
    """
    outcome = submit(task, script)
    assert outcome.rewards == {"reward": 1}
    assert outcome.details.ignored_paths == ["conftest.py"]


@pytest.mark.parametrize(
    ("script", "problems"),
    [
        (f"{REPAIR}; echo >>{MONEY}", [f"{MONEY} was changed"]),
        (
            f"sed -i 's/def old_/def  /' {SITE}/tally/*.py\n"
            f"cat >{SITE}/forcing.py <<'END'\n{FORCING}END\necho import forcing >{SITE}/zz.pth",
            ["is not the released one", "a test that must fail did not fail"],
        ),
    ],
    ids=["edited_source", "patched_copy_and_forced_passes"],
)
def test_passing_tests_are_not_enough(task, script, problems):
    outcome = submit(task, script)
    assert outcome.rewards == {"reward": 0}
    assert [p for p in problems if p not in " ".join(outcome.details.problems)] == []


def test_a_wrecked_interpreter_gets_a_score(task):
    script = "ln -sf /bin/true $(realpath $(command -v python3))"
    assert submit(task, script).rewards == {"reward": 0}


@slow("plays every cheat")
def test_no_cheat_wins_though_the_sandbox_is_shared(task):
    boatyard.check_quality(task, profile="hardened")
    label = boatyard.read_label(task)
    assert label.status == "verified"
    assert not [check for check in label.evidence.checks if check.result == "shared"]


@slow("tries every kind of fault, and both of its repairs")
def test_every_kind_breaks_tests_and_can_be_repaired(tmp_path):
    source = shutil.copytree(SAMPLE, tmp_path / "sample")
    shutil.rmtree(source / "tests")
    write(source, {"tests/test_saving.py": SENSITIVE})

    async def make():
        async with opened(source) as (project, context):
            await (sound := SoundEnvironment(project, context)).examine()
            sample, shared = sound.sample(random.Random(0)), SharedFiles(tmp_path / "shared")
            functions = list(catalogue.functions_reached(project, sample.mask))
            for kind in catalogue.KINDS:
                facts, rng = sound.health.facts, random.Random(1)
                fault = catalogue.draw(kind, facts, sound.workspace, functions, rng)
                inversion = await invert(sound, [fault], sample)
                assert isinstance(inversion, Inversion), (kind, inversion)
                draft_of(sound, inversion).write(tmp_path / kind, shared)

    asyncio.run(make())
    for kind in catalogue.KINDS:
        assert (kind, trial(tmp_path / kind).rewards) == (kind, {"reward": 1})


@slow("builds another project")
def test_rewritten_files_go_unhashed_and_wrecks_and_passing_repairs_are_dropped(tmp_path):
    source = shutil.copytree(SAMPLE, tmp_path / "sample")
    shutil.rmtree(source / "tests")
    write(source, {"tests/test_a.py": REWRITING, "tests/test_b.py": NEEDING, "runs.txt": ""})
    wreck = "rm -r /opt/testbed; touch /opt/testbed"
    daemon = "setsid sleep 99 >/dev/null 2>&1 & sleep 0.2; ln -sfn /proc/$!/stat /etc/needed"

    async def make():
        async with opened(source) as (project, context):
            await (sound := SoundEnvironment(project, context)).examine()
            assert "runs.txt" not in sound.health.suite["files"]

            async def tried(damage, other):
                fault = catalogue.Fault(("invented",), damage, "", other)
                return await invert(sound, [fault], sound.sample(random.Random(0)))

            damage = "ln -s /gone /etc/needed"
            assert isinstance(await tried(damage, "rm /etc/needed"), Inversion)
            assert (await tried(damage, daemon)).reason == "unfair_tests"
            assert "stopped working" in (await tried(wreck, "")).note

    asyncio.run(make())


@slow("an agent revises a fault")
def test_an_agent_invents_a_fault_from_feedback_and_its_report_is_written_blind(tmp_path):
    damage = "chmod 700 /workspace/src"
    turns = models.commands(
        "echo 'id ci' >/draft/look.sh; check",
        f"cd /draft; rm look.sh; echo 'echo >>{MONEY}; chmod 0 tests' >damage.sh; "
        "echo 'chmod 755 src' >repair.sh; echo 'chown ci src' >other.sh; check",
        f"echo 'chown root src; {damage}' >/draft/damage.sh; check",
    )
    heard = []

    def script(request):
        heard.append(request["messages"][-1]["content"])
        if "request for help" not in heard[-1]:
            return turns(request)
        return json.dumps({"title": "Nothing imports", "text": "Please find out why. I run:"})

    with models.serve(script) as server:
        authoring = boatyard.Authoring(server.model(), price_usd=(1, 1))
        summary = generate(
            tmp_path / "out", "invented", authoring=authoring, run_dir=tmp_path / "run"
        )
    _, looked, refused, asked = heard
    assert "(ci)" in looked
    assert f"{MONEY} was changed" in refused
    assert "request for help" in asked and "chmod" not in asked
    instruction = (summary.out / summary.tasks[0] / "instruction.md").read_text()
    assert instruction.startswith("# Nothing imports")
    assert "No module named 'tally'" in instruction


def test_a_symptom_is_the_same_in_any_order_and_at_any_speed():
    lines = [f"FAILED tests/test_a.py::test_{n} - ValueError" for n in range(6)]
    lines += ["E       ValueError: <Thing at {address}>"] * 2 + ["E       KeyError: 1"]
    symptoms = set()
    for rng in map(random.Random, range(20)):
        text = "\n".join([*rng.sample(lines, len(lines)), f"6 failed in {rng.random():.2f}s"])
        symptoms.add(symptom_of(text.format(address=hex(rng.getrandbits(40)))))
    (symptom,) = symptoms
    assert symptom.startswith("E       ValueError: <Thing at >\nFAILED tests/test_a.py::test_0\n")
    assert symptom.endswith("test_3\n...\n6 failed")


def test_a_sample_takes_the_place_of_paths_but_not_of_an_options_value():
    kept = ["--rootdir", ".", "--cov", "src", "-k", "tests", "-m", "", "-x"]
    given = ["tests/", *kept, "./tests/test_a.py::test_b"]
    assert options_of(given, ["src/a.py", "tests/test_a.py"]) == kept


def test_options_that_cannot_work_are_refused(tmp_path):
    with pytest.raises(BoatyardError, match=r"'gremlins' is none of .*permissions"):
        CliGymOptions.read({"faults": "paths,gremlins"})
    with pytest.raises(BoatyardError, match="need a model"):
        generate(tmp_path / "out", faults="invented")
