import numpy as np
import pytest
from oracle import check
from samples import uniform, whole


def test_reduce_in_any_order():
    def f(a):
        bits = np.bitwise_and.reduce(a | 5), np.bitwise_or.reduce(a, 1), np.bitwise_xor.reduce(a)
        return bits, np.logical_xor.reduce(a, None), np.gcd.reduce(6 * a, 1), np.fmax.reduce(a)

    check(f, whole((4, 11), "i2"))


def test_reduce_with_a_body():
    def f(a):
        return np.logaddexp.reduce(a, None), np.hypot.reduce(a, 1, initial=3, where=a > 1)

    check(f, uniform((4, 11)), rtol=1e-14)


def test_reduce_in_order():
    def f(a):
        masked = np.subtract.reduce(a, 1, initial=2, where=a > 1)
        return np.subtract.reduce(a), np.divide.reduce(a[0]), masked, np.subtract.reduce(a, ())

    check(f, uniform((4, 11)))


def test_outer():
    def f(a, b):
        return np.subtract.outer(a, b), np.less.outer(b, b), np.add.outer(b, 2, dtype="f4")

    check(f, whole((2, 3)), whole(5, "i1"))


def test_at_applies_every_repeat():
    def f(a, table, ids, values):
        np.add.at(a, ids, 1.5)
        np.negative.at(a, ids[:3])
        np.add.at(table, ids, values)
        np.maximum.at(table, (ids, ids % 3), values[:, 0])
        np.multiply.at(table, (slice(None), 1), 2)

    check(f, whole(4, "i4"), whole((4, 3)), np.array([0, 2, 2, -1, 2]), uniform((5, 3)))


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: np.subtract.reduce(a, None), ValueError),
        (lambda a: np.subtract.reduce(a[:0]), ValueError),
        (lambda a: np.bitwise_or.reduce(a), TypeError),
        (lambda a: np.sqrt.reduce(a), ValueError),
        (lambda a: np.add.at(a, [0, 7], 1), IndexError),
        (lambda a: np.add.at(a, [0]), ValueError),
    ],
)
def test_errors(f, error):
    check(f, whole((3, 4)), raises=error)
