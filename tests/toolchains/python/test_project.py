"""Building and surveying real projects."""

import asyncio
import dataclasses
import os
import re

import pytest

from boatyard import BoatyardError
from boatyard.toolchains.python import screening
from boatyard.toolchains.python.mutations import find_mutations
from boatyard.toolchains.python.survey import members
from projects import MONEY, SAMPLE, discount_draft, opened, tests_named, write
from tiers import slow


def survey_of(source, **settings):
    async def look():
        async with opened(source, **settings) as (project, _):
            return project.survey, project.image.files(project.pins)["Dockerfile"].decode()

    return asyncio.run(look())


def test_survey_of_the_sample():
    survey, dockerfile = survey_of(SAMPLE)
    awkward = {
        test.id.partition("[")[0].rpartition("::")[2]
        for test in (survey.tests[index] for index in members(survey.sound))
        if "awkward" in test.id
    }
    assert awkward == {"test_odd_ids", "test_noise", "test_subtests", "test_goes_first"}
    assert survey.left_out == {"failing": 2, "flaky": 4, "skipped": 2}
    assert survey.protected == ("tests",)
    line = (SAMPLE / MONEY).read_text().split("\n").index("        cost += cost // 2") + 1
    assert survey.reaching(MONEY, [line]) == tests_named(survey, "express_postage")
    assert re.search(r"^    pytest==\d", dockerfile, re.MULTILINE)


def test_a_test_named_after_today_is_left_out(tmp_path):
    test = (
        "import datetime, pytest, calc\n"
        "@pytest.mark.parametrize('day', ['1999-12-31', str(datetime.date.today())])\n"
        "def test(day):\n    assert calc.double(day) == day + day\n"
    )
    survey, _ = survey_of(write(tmp_path, {"calc.py": LOOSE["calc.py"], "test_a.py": test}))
    assert [survey.tests[i].id for i in members(survey.sound)] == ["test_a.py::test[1999-12-31]"]
    assert survey.left_out == {"flaky": 1}


def test_a_wild_mutant_costs_only_itself():
    wild = {
        "[0 for _ in iter(int, 1) if 0]": "hung",
        "__import__('time').sleep(999)": "hung",
        "bytearray(8 << 30)": "done",
        "__import__('os')._exit(0)": "died",
        "[__import__('os').fork() for _ in range(99)]": None,
        "__import__('os').kill(__import__('os').getppid(), 9)": None,
        "open('/workspace/src/tally/money.py', 'w')": None,
    }

    async def run():
        async with opened() as (project, _), project.probe() as probe:
            data = project.read(MONEY)
            start = data.index(b"price - saving")
            base = next(m for m in find_mutations(MONEY, data) if m.place.name == "discounted")
            tests = tests_named(project.survey, "discount", "no_discount")

            async def screen(text):
                edit = dataclasses.replace(base, start=start, end=start + 14, text=text.encode())
                return await screening.screen(probe, [edit], tests, 9)

            tame = await screen("price + saving")
            assert [failure.error for failure in tame.failures] == ["AssertionError"]
            for text, ending in wild.items():
                if ending or os.geteuid() == 0:  # With one user id, the fork can reach its parent.
                    result = await screen(text)
                    assert result.ending == (ending or result.ending)
                    assert result.ending != "done" or result.failures
                    assert await screen("price + saving") == tame

    asyncio.run(run())


LOOSE = {
    "calc.py": "def double(x):\n    return x * 2\n",
    "checks/verify_calc.py": (
        "import os, unittest, calc\n"
        "class T(unittest.TestCase):\n"
        "    def test_it(self):\n"
        "        assert calc.double(2) == 4 and os.environ['WORD'] == 'a $b'\n"
        "        assert open('/marker').read() == 'it\\'s \"$HOME\"\\n'\n"
        "    def test_exits(self):\n"
        "        os._exit(1)\n"
    ),
}


@slow("builds an image of its own")
def test_overrides(tmp_path):
    survey, dockerfile = survey_of(
        write(tmp_path, LOOSE),
        base_image="debian:bookworm-slim",
        install_command="cat >/marker <<'END'\nit's \"$HOME\"\nEND",
        test_command="WORD='a $b' python -m unittest discover -s checks -p 'verify_*.py'",
    )
    assert [survey.tests[i].id for i in members(survey.sound)] == [
        "checks/verify_calc.py::T::test_it"
    ]
    assert survey.left_out == {"failing": 1}
    assert dockerfile.startswith("FROM debian:bookworm-slim\n")


def test_a_failed_install_says_why(tmp_path):
    files = {"setup.py": "raise RuntimeError('libfoo is missing')", "test_a.py": ""}
    with pytest.raises(
        BoatyardError, match=r"(?s)not be installed.*libfoo.*--install-command"
    ) as e:
        survey_of(write(tmp_path, files))
    assert len(str(e.value)) < 800


def test_tests_that_import_another_copy_are_refused(tmp_path):
    files = {
        "src/calc.py": LOOSE["calc.py"],
        "test_a.py": "import calc\ndef test(): calc.double(1)",
    }
    with pytest.raises(BoatyardError, match=r"import calc from /.*not from the repository"):
        survey_of(
            write(tmp_path, files), install_command="cp src/calc.py /opt/venv/lib/*/site-packages"
        )


@slow("builds an image of its own")
def test_a_dockerfile_of_the_users(tmp_path):
    steps = "FROM debian:bookworm-slim\nWORKDIR /app\nCOPY . .\nRUN mv calc.py.in /marker\n"
    test = "import calc\ndef test():\n    assert calc.double(2) == int(open('/marker').read())\n"
    files = {"calc.py": LOOSE["calc.py"], "calc.py.in": "4", "test_a.py": test, "D": steps}
    survey, dockerfile = survey_of(write(tmp_path, files), dockerfile=tmp_path / "D")
    assert (survey.sound, "/workspace" in dockerfile) == (1, False)


THREADS = """
import queue, threading, pytest, jobs
go, asked, answered = threading.Event(), queue.Queue(), queue.Queue()

@pytest.fixture(scope="session")
def server():
    serve = lambda: [jobs.serve(answered) for _ in iter(asked.get, 0)]
    threading.Thread(target=serve, daemon=True).start()

def test_own():
    (thread := threading.Thread(target=jobs.own)).start()
    thread.join()
    threading.Thread(target=lambda: go.wait() and jobs.late(), daemon=True).start()

def test_first(server):
    go.set()
    asked.put(1), answered.get()

def test_second(server):
    asked.put(1), answered.get()
    threading.Event().wait(0.05)
"""


@slow("builds an image of its own")
def test_a_thread_that_outlives_its_test_reaches_nothing_for_a_later_one(tmp_path):
    jobs = "def own():\n    pass\ndef late():\n    pass\ndef serve(to):\n    to.put(1)\n"
    survey, _ = survey_of(write(tmp_path, {"jobs.py": jobs, "test_jobs.py": THREADS}))
    assert [survey.reaching("jobs.py", [line]) for line in (2, 4, 6)] == [
        tests_named(survey, *names) for names in (["own"], [], ["first", "second"])
    ]


@slow("builds an image of its own")
def test_a_service_is_up_for_the_survey_of_a_project_in_a_folder(tmp_path):
    files = {
        "ping.py": "import socket\ndef ping(): socket.create_connection(('localhost', 8123))\n",
        "test_ping.py": "import ping\ndef test_it():\n    ping.ping()\n",
    }
    write(tmp_path / "inner", files)
    service = "web:8123=cd /tmp && python3 -m http.server -b 127.0.0.1 8123"
    survey, _ = survey_of(tmp_path, subdir="inner", services=(service,))
    assert [survey.tests[index].id for index in members(survey.sound)] == ["test_ping.py::test_it"]


def test_a_task_asks_for_the_build_secrets_that_it_was_made_with():
    async def dockerfiles():
        async with opened() as (project, context):
            runtime = dataclasses.replace(context.runtime, build_secrets=["extra-index=INDEX"])
            contexts = (context, dataclasses.replace(context, runtime=runtime))
            return [discount_draft(project, c).files["environment/Dockerfile"] for c in contexts]

    plain, mounted = asyncio.run(dockerfiles())
    assert b"--mount=type=secret" in mounted and b"--mount" not in plain
