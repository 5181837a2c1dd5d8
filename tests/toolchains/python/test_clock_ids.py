from datetime import UTC, datetime

import pytest

from boatyard.toolchains.python.clock_ids import clock_ids

NOW = datetime(2031, 1, 1, 0, 1, 40, tzinfo=UTC)


@pytest.mark.parametrize(
    ("case", "is_found"),
    [
        ("00:01:38 2031-01-01", True),
        ("20310101", True),
        ("2030-12-31", True),
        ("23:59", True),
        (str(NOW.timestamp()), True),
        ("2013-11-10T01:23:45", False),
        ("12031", False),
        ("07:00:01", False),
        ("2032-02-29", False),
    ],
)
def test_ids_that_the_clock_wrote(case, is_found):
    files = {"test_2031.py": b"LEAP = '2032-02-29'"}
    test = f"test_2031.py::test_parse[{case}]"
    assert clock_ids([test], files.get, NOW) == ({test} if is_found else set())
