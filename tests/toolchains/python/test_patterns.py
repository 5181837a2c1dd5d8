import json
import re

import pytest

from boatyard.toolchains.python.probe import patterns


def test_what_one_process_compiled_is_ready_in_another():
    re.compile("(?:tide|ebb)+", re.IGNORECASE), re.compile(b"bytes"), re.compile("\ud800")
    stored = json.dumps(patterns.compiled(), ensure_ascii=False).encode()
    re.purge()
    patterns.precompile(json.loads(stored))
    assert ("(?:tide|ebb)+", re.IGNORECASE) in patterns.compiled()


def test_a_pattern_that_warns_still_does():
    re.purge()
    patterns.precompile([("[[a]", 0), ("(", 0)])
    with pytest.warns(FutureWarning):
        re.compile("[[a]")
