import ml_dtypes
import numpy as np
import pytest
from oracle import check, check_fresh
from samples import uniform, whole

from ngjit import ngjit

DTYPES = ["?", "i1", "u1", "i8", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8", "c16"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype(dtype):
    def f(a):
        positions = a.argmax(1), np.argmin(a)
        return a.sum(), a[:3].prod(0) + 0, a.max(1), np.min(a), a.any(0), np.all(a), positions

    check(f, whole((5, 19), dtype))


def test_axes_keepdims_and_memory_order():
    def f(a):
        b = a.transpose(2, 0, 3, 1)
        return (
            (b.sum(1), b.max((0, -1), keepdims=True), np.sum(a, ()), a.min(keepdims=True)),
            (b.argmax(1), b.argmax(), b.argmin(-1, keepdims=True), a[::-1, ::2].argmin(0)),
        )

    check(f, whole((3, 4, 5, 6)))


def test_scalars_and_zero_dimensions():
    def f(a, k):
        return a.sum(), a.max(0), a.argmax(), a[()].sum(keepdims=True), np.sum(k), np.any(k)

    check(f, np.array(3, np.int8), 2.5)


def test_axis_as_an_argument():
    compiled = ngjit(lambda a, axis: a.sum(axis))
    a = whole((3, 4))
    for axis in (0, 1, -2):
        np.testing.assert_array_equal(compiled(a, axis), a.sum(axis))


def test_dtype_initial_and_where():
    def f(a, k):
        return (
            (a.sum(dtype=np.int8), a.sum(0, np.float32), a.sum(initial=2.7), a.max(1, initial=k)),
            (a.sum(0, where=a > 0), a.min(1, initial=9, where=a[0] > 0), a.all(1, where=a > 0)),
        )

    check(f, 50 * whole((4, 9), "i4"), 120)


def test_out():
    def f(a, totals, cell, places):
        given = a.sum(0, out=totals) is totals
        return given, np.max(a, out=cell), a.argmax(0, out=places), a.sum(1, out=a[:, 0])

    check(f, whole((4, 9), "i2"), np.zeros(9, "f4"), np.zeros(()), np.zeros(9, "i4"))


def test_extremes_of_each_range():
    def f(u, i, x):
        return u.max(), u.min(), u.argmax(), i.max(), i.argmax(), x.max(), x.argmax(), (-x).min()

    check(f, np.array([1, 2**63, 7], "u8"), np.full(9, -128, "i1"), np.full(19, -np.inf))


@pytest.mark.parametrize("dtype", ["f2", "f4", "c8"])
def test_first_nan_wins(dtype):
    a = whole((3, 37), dtype)
    a[1, [20, 33]] = np.nan
    check(lambda a: (a.max(1), a.min(), a.argmax(1), a.argmin(), a.argmin(0)), a)


def test_sign_of_a_zero_sum():
    check(lambda a: (a.sum(), a.sum(0), a.sum(initial=None), a.sum(())), np.full((3, 21), -0.0))


def test_bools_that_are_not_one():
    def f(a):
        return a.sum(), a.argmax(), a.all(), np.logical_xor.reduce(a)

    check_fresh(f, lambda: (np.array([1, 2, 4, 255], "u1").view(bool),))


def test_empty_arrays():
    def f(a):
        return a.sum(), a.prod(0), a.max(1), a.max(initial=2), a.all(0), a.argmax(1), a.sum(1)

    check(f, np.zeros((0, 3)))


def test_run_time_extents():
    def f(a, out):
        for i in range(1, len(a)):
            out[i] = a[:i].sum() + a[i, i:].max() + a[:i, 0].argmin() + a[:i].min(0).sum()

    check(f, whole((30, 30)), np.zeros(30))


@pytest.mark.parametrize("function", [np.max, np.argmin])
def test_extreme_of_nothing_at_run_time(function):
    check(lambda a: function(a[a > 9]), whole(5), raises=ValueError)


def test_long_float32_sum_is_accurate():
    a = uniform((1 << 18, 4), "f4")
    total, columns = ngjit(lambda a: (a.sum(), a.sum(0)))(a)
    np.testing.assert_allclose(total, a.sum(dtype="f8"), rtol=1e-6)
    np.testing.assert_allclose(columns, a.sum(0, dtype="f8"), rtol=1e-6)


def test_float16_is_added_in_float32():
    check(lambda a: (a.sum(), a.mean()), np.ones(5000, "f2"))


def test_ptp_count_nonzero_and_trace():
    def f(a):
        counts = np.count_nonzero(a), np.count_nonzero(a, (0, 2), keepdims=True)
        return np.ptp(a, 1), counts, a.trace(1), np.trace(a[0]), np.linalg.trace(a, dtype="f4")

    check(f, whole((3, 4, 5), "i1"))


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: a.sum(2), np.exceptions.AxisError),
        (lambda a: a.sum((0, -2)), ValueError),
        (lambda a: a.sum([0]), TypeError),
        (lambda a: a.sum(1.0), TypeError),
        (lambda a: a.argmax((0,)), TypeError),
        (lambda a: a[:0].max(), ValueError),
        (lambda a: a[:0].argmax(0), ValueError),
        (lambda a: a.max(where=a > 0), ValueError),
        (lambda a: a.sum(where=a), TypeError),
        (lambda a: a.sum(0, out=a), ValueError),
        (lambda a: a.argmax(0, out=a[0]), TypeError),
        (lambda a: a.astype("u1").max(initial=300), OverflowError),
    ],
)
def test_errors(f, error):
    check(f, whole((3, 4)), raises=error)
