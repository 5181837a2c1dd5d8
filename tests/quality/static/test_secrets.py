import random
import string

import pytest

from boatyard.quality.static.checks import check_task


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp" + "_" + noise(36)
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{noise(64)}\n{noise(63)}\n"


@pytest.mark.parametrize(
    "secret",
    [
        TOKEN,
        "AK" + "IA" + noise(16, string.ascii_uppercase),
        "sk-" + "ant-api03-" + noise(93),
        "sk-" + "proj-" + noise(120),
        "hf" + "_" + noise(34, string.ascii_letters),
        "xox" + f"b-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
        "aws_secret" + f"_access_key = {noise(19)}/{noise(20)}",
        "${KEY:-" + TOKEN + "}",
        KEY,
        KEY.replace("\n", "\\n"),
    ],
    ids=range(10),
)
def test_a_secret_is_found_and_not_shown(make, secret):
    (finding,) = check_task(make({"environment/.env": f"A=1\nB={secret}\n"}))
    assert (finding.code, finding.place, finding.severity) == (
        "secret",
        "environment/.env:2",
        "error",
    )
    assert secret[-14:-2] not in finding.model_dump_json()


@pytest.mark.parametrize(
    "text",
    [
        "AK" + "IAIOSFODNN7EXAMPLE",
        "ghp" + "_" + "x" * 36,
        "ghp" + "_" + "ab12" * 9,
        "sk-" + "ant-api03-your-key-goes-here-" + noise(20),
        "sk-" + "1234567890abcdef" * 3,
        "${OPENAI_API_KEY}",
        "task-" + noise(48),
        noise(30) + "/AK" + "IA" + noise(16, string.ascii_uppercase) + "=",
        "-----BEGIN PRIVATE" + " KEY-----\n...\n",
    ],
    ids=range(9),
)
def test_no_alarm(found, text):
    assert found({"environment/.env": f"KEY={text}\n"}) == []


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("environment/app/tests/key.pem", KEY, 1),
        ("environment/app/auth.test.js", TOKEN, 1),
        ("tests/unit/auth.js", TOKEN, 1),
        ("solution/fix.patch", f"--- a/tls/key.pem\n+++ /dev/null\n{KEY}", 3),
        ("environment/bug.patch", f"--- a/test/a.js\n+++ b/test/a.js\n+{TOKEN}\n", 3),
    ],
    ids=range(5),
)
def test_a_projects_test_keys_are_advice(found, name, content, line):
    assert found({name: content}) == [f"secret {name}:{line} (warning)"]


def test_the_verifiers_own_key_is_an_error(found):
    assert found({"tests/judge.py": f"KEY = '{TOKEN}'"}) == ["secret tests/judge.py:1"]


def test_no_other_finding_shows_it(make):
    findings = check_task(make({"task.toml": f'[task]\nname = "{TOKEN}"\n'}))
    assert [finding.code for finding in findings] == ["invalid_config", "secret"]
    assert TOKEN not in repr(findings)
