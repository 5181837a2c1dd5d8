import json
import shutil

import pytest

from boatyard import check_quality
from boatyard.toolchains.grader import GRADERS, grader_files, packed_grader
from projects import MONEY, write


def test_only_the_same_tests_on_the_same_tree_in_the_same_image_are_recalled(task, tmp_path):
    def copy(name, file="instruction.md", more=""):
        folder = shutil.copytree(task, tmp_path / "all" / name)
        write(folder, {file: (folder / file).read_text() + more})
        return folder

    copy("a first")
    copy("b same", more="Please.\n")
    copy("c other tree", "solution/solve.sh", f"echo 'raise SystemExit' >>{MONEY}\n")
    copy("d other image", "environment/Dockerfile", "ENV PYTEST_ADDOPTS=--no-such-flag\n")
    spec = json.loads((task / "tests/spec.json").read_text())
    spec["fail_to_pass"].append("tests/test_money.py::test_missing")
    write(copy("e other tests"), {"tests/spec.json": json.dumps(spec)})

    found = check_quality(tmp_path / "all", profile="controls", workers=1).tasks
    notes = [next(c.note for c in each.evidence.checks if c.kind == "oracle") for each in found]
    assert ["byte-identical tree" in note for note in notes] == [False, True, False, False, False]
    assert ["oracle_failed" in each.reason_codes for each in found] == [False] * 2 + [True] * 3
    assert found[1].status == "verified"


@pytest.mark.parametrize(
    "adapter", sorted(GRADERS.glob("*/adapter.py")), ids=lambda a: a.parent.name
)
def test_the_packed_grader_holds_each_file_exactly(adapter):
    names = {}
    exec(packed_grader(adapter.parent.name)["grader.py"].read_text(), names)
    files = grader_files(adapter.parent.name)
    assert names["FILES"] == {name: path.read_text() for name, path in files.items()}
