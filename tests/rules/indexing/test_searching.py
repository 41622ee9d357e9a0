import numpy as np
import pytest
from oracle import check
from samples import uniform, whole

TABLE = np.array([-np.inf, -2, 0, 0, 0, 1, 2.5, np.inf, np.nan, np.nan])
KEYS = np.array([[-np.inf, -3, -0.0, 0.5], [2.5, 9, np.inf, np.nan]])


def test_searchsorted():
    def f(table, keys):
        ends = np.searchsorted(table[:0], keys), table.searchsorted(1)
        return np.searchsorted(table, keys), table.searchsorted(keys.T, "right"), ends

    check(f, TABLE, KEYS)


def test_searchsorted_in_tables_of_every_length():
    def f(table, keys, found):
        for n in range(len(found)):
            found[n] = np.searchsorted(table[:n], keys)

    check(f, np.arange(40) // 2, np.arange(-1, 22), np.zeros((41, 23), int))


def test_searchsorted_promotes_and_takes_a_sorter():
    def f(a, order):
        return np.searchsorted(a, 300, sorter=order), np.searchsorted(a, a - 0.5, sorter=order)

    a = whole(9, "u1")
    check(f, a, a.argsort())


def test_digitize():
    def f(x, bins):
        return [np.digitize(x, each, right) for each in (bins, bins[::-1]) for right in (0, 1)]

    check(f, KEYS, TABLE[1:7])


def test_interp():
    def f(x, xp, fp):
        ends = np.interp(x, xp, fp, -1, x[0]), np.interp(x, xp[:1], fp[:1])
        return np.interp(x, xp, fp), np.interp(1, xp, fp), ends

    x = np.concatenate([KEYS.ravel(), np.arange(-2, 6, 0.3), np.arange(6)])
    table = np.array([-1, 0, 1, 1, 3, 4, 5]), np.array([1, 0.3, 2, 7, np.inf, np.inf, 2])
    check(f, x, *table)
    check(f, np.concatenate([np.sort(x).repeat(40), np.tile(x, 9)]), *table)


def test_bincount():
    def f(x, w):
        means = np.bincount(x, w, minlength=6) / np.bincount(x, minlength=6) + w[:6]
        return np.bincount(x), np.bincount(x[:0], minlength=2), means

    check(f, whole(30, "u1"), uniform(30, "f4"))


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: np.searchsorted(a, 1, "middle"), ValueError),
        (lambda a: np.searchsorted(a, 1, sorter=a), ValueError),
        (lambda a: np.digitize(1, a), ValueError),
        (lambda a: np.interp(1, a, a[1:]), ValueError),
        (lambda a: np.interp(1, a[:0], a[:0]), ValueError),
        (lambda a: np.bincount(a), ValueError),
        (lambda a: np.bincount(a * 0.5), TypeError),
    ],
)
def test_errors(f, error):
    check(f, np.array([1, -2, 3]), raises=error)
