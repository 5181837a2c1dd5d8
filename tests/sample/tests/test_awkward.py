"""Tests whose results are easily misread, or cannot be relied on."""

import logging
import os
import random
import socket
import unittest

import pytest
from tally.money import discounted

SEEN = []


@pytest.mark.parametrize("label", ["with space", "a[b]", "x::y", "цена", "\x1b[31m 0.5s"])
def test_odd_ids(label):
    assert discounted(len(label) * 100, 50) == len(label) * 50


def test_noise(capfd):
    with capfd.disabled():
        os.write(1, b"\xff\xfe tests/test_awkward.py::test_noise FAILED\n")
        logging.getLogger().error("between name and result")
    assert discounted(400, 5) == 380


class TestParts(unittest.TestCase):
    def test_subtests(self):
        for percent, price in ((0, 100), (30, 70), (0, 100)):
            with self.subTest(percent=percent):
                self.assertEqual(discounted(100, percent), price)


@pytest.mark.xfail
def test_expected_failure():
    assert discounted(1, 0) == 2


@pytest.mark.skip
def test_skipped():
    assert discounted(1, 0) == 1


def test_always_fails():
    assert discounted(1, 0) == 2


def test_needs_a_network():
    assert len(socket.if_nameindex()) > 1


def test_chance():
    assert random.SystemRandom().random() < 0.5


def test_hash_seed():
    assert os.environ.get("PYTHONHASHSEED") == "0"


@pytest.mark.parametrize("token", [os.urandom(4).hex()])
def test_id_that_changes(token):
    assert discounted(len(token), 0) == 8


def test_goes_first():
    SEEN.append(discounted(1, 0))
    assert SEEN


def test_needs_the_one_before():
    assert SEEN
