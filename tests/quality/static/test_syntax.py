import pytest

from boatyard.quality.static import syntax
from boatyard.quality.static.validation import validate

SOLVE = "solution/solve.sh"
TESTS = "tests/test_outputs.py"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("#!/bin/bash\nif true; then\n  echo a\n", "script_syntax {}:3"),
        ("echo a\nfi\n", "script_syntax {}:2"),
        ("echo 'a\necho b\n", "script_syntax {}:1"),
        ("if a; then\nexit 0\nb\n", "script_syntax {}:3"),
        ("cat <<EOF\na\n  EOF\necho b\n", "script_syntax {}:1"),
        ("python3 - <<'EOF'\nx = 1\nif x\nEOF\n", "script_syntax {}:3"),
        ("#!/usr/bin/env python3\nprint 'a'\n", "script_syntax {}:2"),
        ("#!/bin/bash\r\nif a; then\r\nb\r\nfi\r\n", "crlf_script {}:1"),
        ("#!/bin/bash\recho a\r", "crlf_script {}:1"),
        ("#!/bin/bash\necho a\ncd /app\r\n", "crlf_script {}:3"),
        ("#!/usr/bin/env python3\r\nprint(1)\r\n", "crlf_script {}:1"),
        ("\ufeff#!/bin/bash\necho a\n", "byte_order_mark {}:1"),
        ("#!/bin/bash\necho a\n".encode("utf-16"), "byte_order_mark {}:1"),
    ],
)
def test_flawed_scripts(found, content, expected):
    assert found({SOLVE: content}) == [expected.format(SOLVE)]


@pytest.mark.parametrize(
    "content",
    [
        "shopt -s extglob\nrm !(keep)\n",
        "case a in a) b ;& c) d ;;& esac\necho ${x@Q} &>>log\n",
        "tail -n +3 $0 | tar x\nexit 0\n)(payload'\n",
        "patch -p1 <<'EOF'\n-a\r\n+b\r\nEOF\n",
        "cat >a <<EOF\nno end\n",
        "cat >broken.py <<'EOF'\ndef (\nEOF\n",
        "#!/usr/bin/env node\nconsole.log((1))\n",
        b"# caf\xe9\npip install a==1\n",
    ],
)
def test_sound_scripts(found, content):
    assert found({SOLVE: content}) == []


def test_python_that_the_tests_run(found):
    assert found({TESTS: "def test_a(:\n"}) == [f"script_syntax {TESTS}:1"]
    assert found({"tests/conftest.py": "\nreturn\n"}) == ["script_syntax tests/conftest.py:2"]
    imported = {TESTS: "import oracle\n", "tests/oracle.py": "x = = 1\n"}
    assert found(imported) == ["script_syntax tests/oracle.py:1"]


@pytest.mark.parametrize(
    "content",
    [
        "x = t'{a}'\n",
        "try: pass\nexcept A, B: pass\n",
        "def f[T = int](): pass\n",
        "lazy import json\n",
        "x = [*a for a in b]\n",
        "\ufeffx = '\\d'\r\n",
        "x = " + "(" * 5000 + ")" * 5000,
    ],
    ids=range(7),
)
@pytest.mark.filterwarnings("error")
def test_python_that_another_version_reads(found, content):
    assert found({TESTS: content}) == []


def test_files_that_nothing_runs_may_be_broken(found):
    names = ("tests/fixtures/a.py", "tests/input.sh", "environment/app.py", "environment/deploy.sh")
    assert found(dict.fromkeys(names, "def (\r\n")) == []


def test_scripts_that_the_build_runs(found):
    copied = "FROM debian:12\nCOPY setup.sh /\n"
    files = {"environment/setup.sh": "#!/bin/sh\r\nls\r\n"}
    assert found(files | {"environment/Dockerfile": copied}) == []
    assert (
        found(files | {"environment/Dockerfile": copied + "RUN dos2unix /setup.sh && /setup.sh"})
        == []
    )
    run = {"environment/Dockerfile": copied + "RUN sh /setup.sh"}
    assert found(files | run) == ["crlf_script environment/setup.sh:1"]


def test_nothing_is_run(make, found, tmp_path, monkeypatch):
    (tmp_path / "rc").write_text(f"touch {tmp_path}/ran")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "rc"))
    assert found({SOLVE: f"set +n\ntouch {tmp_path}/ran\necho $(touch {tmp_path}/ran)\n"}) == []
    assert not (tmp_path / "ran").exists()


def test_a_machine_without_bash_is_told(make, monkeypatch):
    monkeypatch.setattr(syntax, "_bash", lambda: None)
    assert any("Shell syntax was not checked" in note for note in validate(make()).notes)
