import numpy as np
import pytest
from oracle import check, check_fresh
from samples import LAYOUTS, numbered

PICKS = np.array([[2, 0, -1, 1], [1, 1, 0, -3]], np.int16)


@pytest.mark.parametrize("layout", ["C", "Fortran", "byte-swapped"])
def test_take(layout):
    def f(a, picks, out):
        np.take(a, [3, 0], 1, out)
        plain = a.take(picks), np.take(a, picks, 0), a.take(picks.T, -1), a.take(5), a.take(1, 1)
        modes = a.take(picks * 7, 1, mode="wrap"), a.take(picks * 7, mode="clip")
        return plain, modes, a.take(picks > 0), a.take([], 1), np.take([4, 5, 6], picks)

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)), PICKS.copy(), np.zeros((3, 2))))


@pytest.mark.parametrize("layout", ["C", "Fortran"])
def test_along_an_axis(layout):
    def f(a, picks):
        taken = np.take_along_axis(a, picks, 0), np.take_along_axis(a, picks[:1], axis=1)
        flat = np.take_along_axis(a, picks[0], None)
        np.put_along_axis(a, a.argmax(1, keepdims=True), -1, 1)
        np.put_along_axis(a, picks, a[:2], 0)
        return taken, flat

    check_fresh(f, lambda: (LAYOUTS[layout](numbered(3, 4)), PICKS.copy()))


def test_repeat():
    def f(a, counts, n):
        evenly = a.repeat(2), np.repeat(a.T, n, 0), a.repeat([2], -1), np.repeat(a[0, 0], 3)
        unevenly = a.repeat([0, 2, 1], 0), a.repeat(counts, 1), a[0].repeat(counts * 0)
        return evenly, unevenly, a.repeat(0, 1), a[0].repeat(counts[1])

    check(f, numbered(3, 4), np.array([1, 3, 0, 2]), 3)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a, i: a.take(i + 1, 0), IndexError),
        (lambda a, i: a[:0].take(i, mode="wrap"), IndexError),
        (lambda a, i: a.take(a), TypeError),
        (lambda a, i: a.take(i, mode="nearest"), ValueError),
        (lambda a, i: np.take_along_axis(a, i[0], 0), ValueError),
        (lambda a, i: np.take_along_axis(a, i, 1), IndexError),
        (lambda a, i: a.repeat(-1), ValueError),
        (lambda a, i: a.repeat(i[0], 1), ValueError),
        (lambda a, i: a.repeat([1, 2], 0), ValueError),
    ],
)
def test_errors(function, error):
    check(function, numbered(3, 4), PICKS, raises=error)
