import pytest
from harbor.lint import LintRule, lint_task

from boatyard.quality.static.checks import check_task
from boatyard.quality.static.harbor_rules import REPLACED
from boatyard.quality.static.image.compose import _compose_works

IN_NOTES = {LintRule.SHARED_VERIFIER, LintRule.ROOT_AGENT}


def rules(task):
    findings = check_task(task)
    assert {(f.code, f.severity) for f in findings} == {("harbor_lint", "warning")}
    return [(f.place, f.message.removesuffix(").").rpartition(" ")[2]) for f in findings]


def test_the_warnings_are_those_of_harbors_lint(make, sound):
    downloads = "pip install pytest==8\nwget https://example.com/a\n"
    task = make(
        {
            "task.toml": 'artifacts = ["/logs", "/a", "/a/b"]\n'
            '[verifier]\nenvironment_mode = "separate"\ntimout_sec = 1\n',
            "environment/Dockerfile": "FROM debian:12\nRUN uv tool install ruff\n",
            "environment/.harborignore": "a\n",
            "solution/solve.sh": "python3 -m pip install numpy\n",
            "tests/test.sh": sound["tests/test.sh"].replace("\n", f"\n{downloads}", 1),
        }
    )
    theirs = [f for f in lint_task(task) if f.rule not in REPLACED | IN_NOTES]
    ours = rules(task)
    assert sorted(rule for _, rule in ours) == sorted(f.rule for f in theirs)
    assert ("task.toml:4", "unknown-config-field") in ours
    assert ("environment/Dockerfile:2", "unpinned-python-dependency") in ours
    # A rule that Harbor adds must be given a place here.
    others = {rule for rule in LintRule if not rule.startswith("compose")} - REPLACED - IN_NOTES
    assert {f.rule for f in theirs} == others


def test_compose_rules(make):
    if not _compose_works():
        pytest.skip("Harbor's Compose rules need Docker Compose")
    task = make({"environment/docker-compose.yaml": "services: {main: {privileged: true}}"})
    assert rules(task) == [("environment/docker-compose.yaml", "compose-privileged")]


def test_ignore_rules_that_harbor_cannot_read(found):
    assert found({"tests/.harborignore": b"\xff\n"}) == ["invalid_config tests/.harborignore"]
