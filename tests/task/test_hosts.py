import pytest

from boatyard.task.hosts import is_loopback


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "127.0.1.1", "::1"])
def test_this_machine(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", [None, "", "10.0.0.1", "localhost.example", "127.0.0.1.example"])
def test_others(host):
    assert not is_loopback(host)
