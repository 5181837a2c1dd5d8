import re
from pathlib import Path

from boatyard import Reason


def test_each_reason_is_documented_once():
    page = (Path(__file__).parents[2] / "docs/reasons.md").read_text()
    assert sorted(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == sorted(Reason)
