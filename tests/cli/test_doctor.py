import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boatyard.sandbox import doctor as checks
from sandbox.driver import needs_root, write

BOATYARD = Path(sys.executable).with_name("boatyard")


@pytest.fixture
def doctor(tmp_path):
    """Runs it with no programs, keys or logins but those given."""

    def run(*arguments, launcher=(), **variables):
        env = {"HOME": str(tmp_path), "PATH": str(tmp_path), **variables}
        command = [*launcher, BOATYARD, "doctor", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def findings(result) -> dict[str, dict]:
    return {finding["name"]: finding for finding in json.loads(result.stdout)["findings"]}


def test_a_missing_program_comes_with_its_fix(doctor):
    result = doctor()
    assert result.returncode == 0
    assert "sudo apt-get install buildah" in result.stdout
    assert result.stdout.endswith("Tasks will run with `--env sandbox`.\n")


def test_it_fails_when_nothing_can_run(doctor, tmp_path):
    result = doctor("--json", BOATYARD_CACHE=str(write(tmp_path, {"file": ""}) / "file"))
    assert (result.returncode, json.loads(result.stdout)["environment"]) == (1, None)
    assert "BOATYARD_CACHE" in findings(result)["sandbox"]["fix"]


def test_credentials_are_named_and_never_shown(doctor, tmp_path):
    logins = json.dumps({"auths": {"images.example": {"auth": "hunter2"}}})
    write(tmp_path, {".docker/config.json": logins})
    result = doctor("--json", OPENAI_API_KEY="hunter2")
    assert findings(result)["registry logins"]["detail"] == "images.example"
    assert findings(result)["model key"]["detail"] == "OPENAI_API_KEY is set"
    assert "hunter2" not in result.stdout + result.stderr


@needs_root
def test_an_unprivileged_user_learns_how_to_get_ids_and_cgroups(doctor, tmp_path):
    as_user = Path(__file__).parents[1] / "sandbox/as_user.py"
    launcher = [sys.executable, as_user, "single", tmp_path / "home"]
    (tmp_path / "umount").symlink_to(shutil.which("umount"))
    found = findings(doctor("--json", launcher=launcher))
    assert "usermod --add-subuids 100000-165535" in found["user ids"]["fix"]
    assert (found["sandbox"]["status"], found["cgroups"]["status"]) == ("ok", "limited")
    assert found["cgroups"]["fix"]


@pytest.mark.parametrize(
    ("setuid_is_off", "fix"), [(True, "without no_new_privs"), (False, "install uidmap`.")]
)
def test_a_user_who_has_ids_is_not_told_to_add_more(monkeypatch, setuid_is_off, fix):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(checks, "setuid_is_off", lambda: setuid_is_off)
    monkeypatch.setattr(checks, "has_subordinates", lambda: True)
    monkeypatch.setenv("PATH", "")
    assert fix in checks._fix_for_ids()
