import itertools

import pytest

from boatyard.quality.static.checks import check_task

SOUND = {
    "task.toml": 'schema_version = "1.4"\n\n[verifier]\ntimeout_sec = 60.0\n',
    "instruction.md": "Write the sum of the numbers in /app/input.txt to /app/out.txt.\n",
    "environment/Dockerfile": "FROM python:3.12-slim\nWORKDIR /app\nCOPY input.txt .\n",
    "environment/input.txt": "1\n2\n3\n",
    "solution/solve.sh": "#!/bin/bash\npaste -sd+ /app/input.txt | bc >/app/out.txt\n",
    "tests/test.sh": """#!/bin/bash
pytest /tests/test_outputs.py
if [ $? -eq 0 ]; then
  echo 1 >/logs/verifier/reward.txt
else
  echo 0 >/logs/verifier/reward.txt
fi
""",
    "tests/test_outputs.py": "def test_sum():\n    assert open('/app/out.txt').read() == '6\\n'\n",
}


@pytest.fixture
def sound():
    return dict(SOUND)


@pytest.fixture
def make(tmp_path):
    """Writes the sound task with some files changed. None removes one."""
    numbers = itertools.count()

    def make(changes=None):
        task = tmp_path / f"task-{next(numbers):03}"
        task.mkdir()
        for name, content in (SOUND | (changes or {})).items():
            if content is not None:
                (task / name).parent.mkdir(parents=True, exist_ok=True)
                (task / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return task

    return make


@pytest.fixture
def found(make):
    """The findings of a task, or of changes to the sound one, each as `code place`."""

    def found(task):
        findings = check_task(make(task) if isinstance(task, dict) else task)
        assert all(finding.message and finding.fix for finding in findings)
        return [f"{f.code} {f.place}" + " (warning)" * (f.severity == "warning") for f in findings]

    return found
