"""Promotion, operators, and the keywords of a ufunc."""

import operator

import numpy as np
import pytest
from edge_values import edge_arrays
from oracle import check, check_fresh

from ngjit import UnsupportedError, ngjit

BYTES = np.arange(200, 267).astype(np.uint8)
AS_ARRAY = ... if np.lib.NumpyVersion(np.__version__) >= "2.3.0" else None
GRID = np.arange(12.0).reshape(3, 4)


def test_python_numbers_are_weak_and_numpy_scalars_are_not():
    def mix(a, x, k, r, flag, z):
        small = a + k, a * r, a / 300, a + flag, a + np.int16(k), k - a, np.sqrt(a)
        return small, x * r, x + k, x * z, x * np.float64(2), a + x, np.add(k, 1), np.sqrt(k)

    check(mix, BYTES, np.linspace(0, 1, 67, dtype="f4"), 7, 0.1, True, 2j)


def test_int_that_does_not_fit_raises():
    check(lambda a: a + 300, BYTES, raises=OverflowError)
    add = check(lambda a, k: a + k, BYTES, 255)
    for k in (256, -1):
        with pytest.raises(OverflowError, match=f"{k} out of bounds for uint8"):
            add(BYTES, k)
    assert add.cache_info().misses == 1


@pytest.mark.parametrize("dtype", ["u1", "i4", "u8"])
def test_comparison_with_any_python_int(dtype):
    def compare(a, k):
        return a < k, k <= a, a == k, a[0] != k, a > -1, a >= 2**64, a < 2**70, a == -(2**70)

    (a,) = edge_arrays(dtype)
    compiled = check(compare, a, 7)
    for k in (-1, 255, 256, -(2**40), 2**63 - 1):
        np.testing.assert_equal(compiled(a, k), compare(a, k))


def test_scalars_and_zero_dimensional_arrays():
    def mix(s, a):
        return (
            s + 1,
            a + 1,
            s * a,
            -s,
            divmod(s, 2),
            s**2,
            np.add(s, s, out=AS_ARRAY),
            1j * np.float64(s),
        )

    check(mix, np.int8(100), np.array(2.5, np.float32))


def test_lists_are_arrays_but_repeat_by_scalars():
    check(lambda a, n: (a + [1, 2, 3, n], (1.0, 2, 3, 4) / a, [0] * n, n * (1,)), GRID + 1, 3)  # noqa: RUF005


class Point:
    def __init__(self, x):
        self.x = x

    def __rmul__(self, factor):
        return Point(factor * self.x)


def test_scalars_leave_operators_to_other_objects():
    check(lambda a, k: ((a[0, 1] * Point(3)).x, operator.mul(k, Point(a)).x), GRID, 2.5)
    check(lambda k: k + Point(1), 2.5, raises=TypeError)


def test_comparison_with_none():
    check(
        lambda a, k: (operator.eq(a, None), operator.ne(a, None), k == "a", a[0, 0] == "a"), GRID, 1
    )


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: (a > 0) - (a > 1), TypeError),
        (lambda a: -(a > 0), TypeError),
        (lambda a: a & 1, TypeError),
        (lambda a: a + a.T, ValueError),
        (lambda a: np.add(a, 1, out=a[0]), ValueError),
        (lambda a: np.add(a[None], 1, out=a), ValueError),
        (lambda a: np.add(a, 1j, out=a), TypeError),
        (lambda a: np.add(a, 1, out=a[0, 0]), TypeError),
        (lambda a: np.add(a, 1, out=(a, a)), ValueError),
        (lambda a: np.add(a, 1, out=np.broadcast_to(a, (3, 4))), ValueError),
        (lambda a: np.add(a, 1, out=a, where=a), TypeError),
        (lambda a: np.add(a, 1, dtype=int), TypeError),
        (lambda a: np.add(a, a, dtype="f4", casting="safe"), TypeError),
        (lambda a: np.add(a, 1, order="X"), ValueError),
        (lambda a: np.add(a, 1, colour=1), TypeError),
        (lambda a: operator.itruediv(a.astype(int), 2), TypeError),
        (lambda a: a.astype(int) ** -1, ValueError),
        (lambda a: 2 ** (a.astype(int) - 1), ValueError),
    ],
)
def test_numpy_errors(function, error):
    check(function, GRID, raises=error)


def test_out_is_written_and_returned():
    def write(a, wide, single):
        same = np.multiply(a[0], 2, wide) is wide, np.add(a, 0.1, out=(single,)) is single
        quotient, _ = np.divmod(a, 5, out=(None, a))
        return same, quotient, np.add(1, 2.5, out=np.empty(2))

    check(write, GRID, np.zeros((2, 4)), np.zeros((3, 4), "f4"))


def test_out_may_overlap_the_inputs():
    def shift(a):
        np.add(a[:-1], a[1:], out=a[1:])
        np.negative(a[::-1], out=a)
        np.modf(a / 3, out=(a, np.empty_like(a)))

    check(shift, np.arange(67.0))


def test_where_leaves_other_items_alone():
    def masked(a, out, n):
        np.divide(1, a, out=out, where=a != 0)
        np.power(2, n, out=n, where=n >= 0)
        return np.add(a, 1, out=a, where=[True, False, True, False]), np.exp(a, out=a, where=False)

    check(masked, GRID, np.full((3, 4), 9, "f4"), np.array([3, -1, 0]))


def test_dtype_casting_and_signature():
    def typed(a, x):
        cut = np.add(x, 0.75, dtype="i4", casting="unsafe")
        return (
            np.add(a, a, dtype="i2"),
            np.sqrt(a, dtype="f8"),
            cut,
            np.add(a, 1, signature="dd->d"),
        )

    check(typed, BYTES, GRID)


def test_memory_order():
    def orders(c, f):
        return [(np.add(f, 1, order=o), np.add(c, f, order=o)) for o in "KACF"], f * 2, np.gcd(f, 6)

    c = np.arange(12).reshape(3, 4)
    check_fresh(orders, lambda: (c, np.asfortranarray(c)))


def test_in_place_operators():
    def update(a, x, s):
        alias, before = a, s
        a += 3
        a *= a
        a //= 3
        a <<= 1
        a ^= 5
        x **= 2
        x -= np.float64(0.1)
        x %= 7
        s += 1
        return a is alias, before, s

    check(update, BYTES, GRID.astype("f4"), np.int8(4))


def test_write_to_an_array_outside_the_trace_is_refused():
    def leak(a):
        return np.add(a, 1, out=next(outside))

    outside = iter([np.zeros((3, 4))])
    with pytest.raises(UnsupportedError):
        ngjit(leak)(GRID)


def test_product_is_one_operation():
    text = ngjit(lambda a, b: a * b).lower(GRID, GRID.copy()).ir("traced")
    assert text.count("arith.mulf") == text.count("linalg.map") == 1
