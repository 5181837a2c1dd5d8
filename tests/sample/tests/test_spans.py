import pytest
from tally import spans


@pytest.fixture
def week():
    return (1, 7)


def test_length(week):
    assert spans.length(week) == 7


def test_length_of_a_point():
    assert spans.length((4, 4)) == 1


def test_overlap(week):
    assert spans.overlap(week, (5, 9)) == (5, 7)
    assert spans.overlap((0, 3), (2, 8)) == (2, 3)


def test_no_overlap(week):
    assert spans.overlap(week, (8, 9)) is None


def test_merging():
    assert spans.merged([(5, 6), (1, 2), (2, 3)]) == [(1, 3), (5, 6)]


def test_merging_neighbours():
    assert spans.merged([(3, 4), (1, 2)]) == [(1, 4)]
    assert spans.merged([(1, 9), (2, 3)]) == [(1, 9)]


@pytest.mark.parametrize(("number", "count"), [(1, 0), (8, 3), (100, 6)])
def test_halvings(number, count):
    assert spans.halvings(number) == count


@pytest.mark.parametrize(("name", "letters"), [("red green", "RG"), (" blue ", "B")])
def test_initials(name, letters):
    assert spans.initials(name) == letters
