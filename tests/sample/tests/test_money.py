import unittest

import pytest
from tally.money import Account, discounted, formatted, postage, split


def test_discount():
    assert discounted(1000, 25) == 750


def test_small_discount():
    assert discounted(300, 1) == 297


def test_no_discount():
    assert discounted(70, 0) == 70


@pytest.mark.parametrize(
    ("total", "people", "shares"), [(10, 3, [4, 3, 3]), (9, 3, [3, 3, 3]), (7, 2, [4, 3])]
)
def test_split(total, people, shares):
    assert split(total, people) == shares


def test_postage():
    assert postage(50) == 400
    assert postage(10) == 320


def test_express_postage():
    assert postage(50, express=True) == 600
    assert postage(0, express=True) == 450


def test_postage_is_capped():
    assert postage(5000) == 2000


def test_formatting():
    assert formatted(1205) == "12.05"
    assert formatted(7) == "0.07"


def test_formatting_debts():
    assert formatted(-250) == "-2.50"
    assert formatted(-1) == "-0.01"


class TestAccount(unittest.TestCase):
    def setUp(self):
        self.account = Account(100)

    def test_paying_in(self):
        self.account.pay_in(20)
        self.assertEqual(self.account.balance, 120)
        self.assertEqual(self.account.history, [20])

    def test_taking_out(self):
        self.assertTrue(self.account.take_out(30))
        self.assertEqual(self.account.balance, 70)
        self.assertEqual(self.account.history, [-30])

    def test_taking_too_much(self):
        self.assertFalse(self.account.take_out(101))
        self.assertEqual(self.account.balance, 100)
