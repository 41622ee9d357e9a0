import numpy as np
import pytest
from oracle import check
from samples import uniform, whole


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "f8", "c8"])
def test_each_dtype(dtype):
    check(lambda a: (a.mean(), np.mean(a, 0), a.var(1), np.std(a)), whole((5, 19), dtype), ulps=8)


def test_keywords():
    def f(a, ddof, out):
        centre = a.mean(1, keepdims=True)
        return (
            (a.var(ddof=ddof), np.std(a, 0, correction=1), np.var(a, 1, mean=centre)),
            (a.mean(1, where=a > 1), a.var(1, where=a > 1), a.mean(0, "f8"), a.std(0, out=out)),
        )

    check(f, uniform((5, 19), "f4"), 2, np.zeros(19, "f4"), rtol=1e-6)


def test_integer_dtype_truncates():
    check(lambda a: (a.mean(0, int), a.var(dtype=int)), 7 * whole((5, 9), "i4"))


def test_variance_does_not_cancel():
    check(lambda a: a.var(), 1e9 + whole(64), rtol=1e-12)


def test_too_few_items():
    check(lambda a: (a[:0].mean(), a[:0].var(0), a.var(0, ddof=5), a[a > 9].mean()), whole((3, 4)))


def test_run_time_count():
    check(lambda a: (a[a > 1].mean(), a[a > 1].std(ddof=1)), uniform(50, "f4"), ulps=8)


def test_average():
    def f(a, w):
        return (
            (np.average(a), np.average(a, 1, returned=True), np.average(a, weights=a + 4)),
            (np.average(a, 2, w[0], True, keepdims=True), np.average(a, (2, 0), w.T)),
        )

    check(f, whole((3, 4, 5), "i2"), uniform((3, 5), "f4"), rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: np.average(a, weights=a * 0), ZeroDivisionError),
        (lambda a: np.average(a, weights=a[0]), TypeError),
        (lambda a: np.average(a, 0, a[0]), ValueError),
        (lambda a: np.var(a, ddof=1, correction=1), ValueError),
    ],
)
def test_errors(f, error):
    check(f, whole((3, 4)), raises=error)
