"""Runs one task's graded tests with plain pytest, inside the untouched project's sandbox."""

import json
import sys
from pathlib import Path

import pytest

suite, spec = (json.loads(Path(f"/tmp/{name}.json").read_text()) for name in ("suite", "spec"))
graded = {*spec["fail_to_pass"], *(suite["tests"][index] for index in spec["pass_to_pass"])}


class Graded:
    """Naming hundreds of tests on the command line would make pytest slower than it need be."""

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if item.nodeid in graded]


sys.path[0] = suite["workspace"]
files = sorted({test.partition("::")[0] for test in graded})
sys.exit(pytest.main(["-q", "--assert=plain", *files], [Graded()]))
