"""`Recent` computes each result once, and stays small."""

import pytest

from pywebppl.runtime.recent import Recent


def test_a_result_is_computed_once():
    asked = []
    squares = Recent(lambda x: asked.append(x) or x * x)
    assert [squares[x] for x in (3, 4, 3, 3)] == [9, 16, 9, 9]
    assert asked == [3, 4]


def test_it_holds_no_more_than_its_capacity():
    squares = Recent(lambda x: x * x, 10)
    assert all(squares[x] == x * x and len(squares) <= 10 for x in [*range(50), *range(50)])


def test_an_error_is_not_kept():
    inverses = Recent(lambda x: 1 / x)
    with pytest.raises(ZeroDivisionError):
        inverses[0]
    assert not inverses
