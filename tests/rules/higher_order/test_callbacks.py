"""NumPy functions that take a Python function."""

import numpy as np
import pytest
from oracle import check

X = np.random.default_rng(0).normal(size=(3, 5))


@np.vectorize
def clipped(value, limit=0.5):
    return limit if value > limit else value * 0.1


def test_vectorize_computes_in_python_numbers_and_takes_dtypes_from_numpy_scalars():
    def f(x, small):
        triple = np.vectorize(lambda value: value * 0.3 + 0.1)
        return triple(x), np.vectorize(lambda n: n * 100 // 100)(small), triple(x[0, 0])

    compiled = check(f, X.astype(np.float32), np.arange(5, dtype=np.int8))
    assert not compiled.explain(X.astype(np.float32), np.arange(5, dtype=np.int8)).host_calls


def test_vectorize_made_outside_with_keywords_otypes_and_exclusions():
    halves = np.vectorize(lambda a: (a / 2, a * 3), otypes=[np.float32, np.int16])
    lookup = np.vectorize(lambda i, table: table[i], excluded=["table"])

    def f(x):
        inner = clipped(x.T), clipped(x, limit=x[0])
        return inner, halves(x), halves(x[:0]), lookup(np.arange(3), table=x[1])

    check(f, X)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: clipped(x[:0]), ValueError),
        (lambda x: np.vectorize(lambda a: 1 / (a - a))(x), ZeroDivisionError),
        (lambda x: np.vectorize(lambda a: a * 1000, otypes="b")(x), OverflowError),
    ],
)
def test_vectorize_raises_as_numpy_does(call, error):
    check(call, X, raises=error)


def test_vectorize_makes_numpys_extra_first_call():
    check(lambda x, rng: np.vectorize(lambda a: a + rng.random())(x), X, np.random.default_rng(0))


def test_fromfunction_is_computed_from_indices():
    def f(k):
        return np.fromfunction(lambda i, j, by: i * by + j, (300, 400), dtype=np.int32, by=k)

    report = check(f, 3).explain(3)
    assert (len(report.kernels), report.scratch_bytes) == (1, 0)


def test_apply_along_and_over_axes():
    def f(x, k):
        return (
            np.apply_along_axis(lambda row: row.max() - k, 1, x),
            np.apply_along_axis(np.sort, 0, x),
            np.apply_along_axis(lambda row, by: np.outer(row, row[:2]) * by, 0, x, k),
            np.apply_over_axes(np.max, x, [0, -1]),
        )

    check(f, X, 2.0)


def test_piecewise():
    check(lambda x: np.piecewise(x, [x < -1, x > 1], [lambda v: -v, 7.0, np.square]), X)
