"""The compiled `ngjit.ops`, against their plain forms, which tests/test_ops.py vouches for."""

import math

import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit, ops

RNG = np.random.default_rng(0)
DTYPES = [*map(np.dtype, "?bhilBHILefd"), np.dtype(ml_dtypes.bfloat16)]


def whole(shape, dtype=float):
    """Small whole numbers, whose sums are exact in any order."""
    return RNG.integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_operation_in_every_dtype(dtype):
    def f(x, w):
        zero = x.dtype.type(0)
        return (
            ops.relu(x),
            ops.conv(x, w, padding=[(1, 0)]),
            ops.map(lambda a, b: a * b + a, x, x[0]),
            ops.reduce(lambda a, b: a + b, x, zero, axis=2),
            ops.reduce_window(np.maximum, x[0], x.min(), (1, 3), (1, 2), [(0, 0), (1, 1)]),
        )

    check(f, whole((2, 3, 19), dtype), whole((2, 3, 2), dtype))


def test_relu_at_the_edges():
    def f(x, k):
        halves = x.astype(np.float16)
        return ops.relu(x), ops.relu(x.T), ops.relu(halves), ops.relu(k), ops.relu(x[:0])

    check(f, np.array([[-0.0, np.nan, -np.inf], [np.inf, -1, 1e-310]]), -2)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv_with_every_option(rank):
    strides, padding, dilation = (2, 1, 3)[:rank], ((1, 2), (0, 1), (2, 0))[:rank], (1, 3, 2)[:rank]

    def f(x, w, groups):
        return ops.conv(x, w, strides, padding, dilation, groups), ops.conv(x[:, ::-2], w)

    check(f, whole((2, 4, 9, 8, 7)[: rank + 2]), whole((6, 2, 3, 2, 2)[: rank + 2], "f4"), 2)


def test_conv_of_complex_and_empty_arrays():
    def f(x, w):
        empty = ops.conv(x[..., :1], w), ops.conv(x[:, :0], w[:, :0]), ops.conv(x[:0], w)
        return ops.conv(x, w), *empty, ops.conv(x[..., :0], w, padding=[(2, 2)])

    check(f, whole((2, 2, 9)) + 1j * whole((2, 2, 9)), whole((3, 2, 3)) - 1j)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: ops.conv(x, x[0]), ValueError),
        (lambda x: ops.conv(x, x, groups=2), ValueError),
        (lambda x: ops.conv(x, x, strides=[0]), ValueError),
        (lambda x: ops.conv(x, x, padding=[(-1, 0)]), ValueError),
        (lambda x: ops.relu(x * 1j), TypeError),
        (lambda x: ops.map(lambda a, b: a, x, x.T), ValueError),
        (lambda x: ops.map(lambda a: x, x), TypeError),
        (lambda x: ops.reduce(max, x, 0.0, axis=3), np.exceptions.AxisError),
        (lambda x: ops.reduce(max, x, x), ValueError),
        (lambda x: ops.reduce(lambda a, b: a[0], (x, x), (0, 0)), TypeError),
        (lambda x: ops.reduce(max, x.astype(np.uint8), 300), OverflowError),
        (lambda x: ops.reduce_window(max, x, 0.0, (2, 2)), ValueError),
    ],
)
def test_bad_arguments_raise_the_same_in_both_worlds(call, error):
    check(call, np.ones((2, 3, 4)), raises=error)


def test_map_broadcasts_captures_and_returns_tuples():
    def f(a, b, table, k):
        return (
            ops.map(lambda p, q, r: p * q + r + k, a, b, 2.0),
            ops.map(lambda p: (p > 0, p * 1j), a.T),
            ops.map(lambda p: table[int(p)], a),
            ops.map(lambda p: p + k, k),
            ops.map(lambda p: p + k, np.arange(3)),
            ops.map(lambda p: p > 0, a[:0]),
        )

    check(f, whole((3, 4), "f4"), whole(4, "f4"), RNG.random(5), 1.5)


def test_a_body_may_branch_loop_and_raise():
    def collatz(n):
        if n < 1:
            raise ValueError("not positive")
        steps = 0
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
            steps += 1
        return steps

    compiled = check(lambda x: ops.map(collatz, x), np.arange(1, 30))
    with pytest.raises(ValueError, match="not positive"):
        compiled(np.arange(29))


def test_a_body_may_use_arrays_and_host_calls():
    def f(x, rng):
        noisy = ops.map(lambda p: p + rng.random(), x.T)
        return noisy, ops.map(lambda p: np.sort(x[0] * p)[1], x)

    check(f, whole((3, 4)), np.random.default_rng(1))


def test_a_map_fuses_with_its_neighbours_and_spares_its_operand():
    def f(x):
        return ops.map(lambda p: p * p + 1, x * 2) - x

    x = whole(1000)
    assert len(check(f, x).explain(x).kernels) == 1


def test_a_body_that_changes_python_objects_is_refused():
    def appends(x):
        seen = []
        return ops.map(lambda p: seen.append(p) or p, x)

    def counts(x):
        count = 0

        def body(p):
            nonlocal count
            count += 1
            return p

        return ops.map(body, x), count

    for f, cause in ((appends, "list"), (counts, "count")):
        with pytest.raises(UnsupportedError, match=cause):
            ngjit(f)(np.ones(3))


def test_reduce_keeps_the_order_of_a_body_that_does_not_commute():
    def compose(f, g):
        return f[0] * g[0], f[1] * g[0] + g[1]

    def f(a, b):
        return [ops.reduce(compose, (a, b), (1, 0), axis) for axis in (None, 0, -1, (2, 0))]

    odd = RNG.integers(0, 99, (5, 7, 67)) * 2 + 1
    check(f, np.asfortranarray(odd), RNG.integers(0, 99, 67))


def test_argmax_and_welford_written_by_the_user():
    def later_if_greater(a, b):
        return b if b[0] > a[0] else a

    def merge(a, b):
        count = a[0] + b[0]
        delta, share = b[1] - a[1], b[0] / max(count, 1.0)
        return count, a[1] + delta * share, a[2] + b[2] + delta * delta * a[0] * share

    @ngjit
    def f(x):
        _, at = ops.reduce(later_if_greater, (x, np.arange(x.shape[1])), (-math.inf, -1), axis=1)
        count, _, squares = ops.reduce(merge, (1.0, x, 0.0), (0.0, 0.0, 0.0))
        return at, squares / count

    x = whole((40, 3001))
    assert_same(f(x), (x.argmax(axis=1), x.var()), rtol=1e-12)


def test_reduce_of_nothing_of_complex_numbers_and_from_a_run_time_init():
    def f(x, start):
        return (
            ops.reduce(max, x[:0], start, axis=0),
            ops.reduce(max, x, start),
            ops.reduce(lambda a, b: a + b, x * 1j, 0, axis=1),
            ops.reduce(np.add, x > 0, 0),
            ops.reduce(np.add, x, 0.0, axis=()),
        )

    check(f, whole((3, 5)), -np.inf)


def test_reduce_window_with_every_option():
    def pick(a, b):
        return b if b[0] > a[0] else a

    def f(x):
        places = np.arange(x.size).reshape(x.shape)
        return (
            ops.reduce_window(np.add, x, 0.0, (2, 3), (2, 1), [(1, 0), (2, 3)], (2, 3), (3, 1)),
            ops.reduce_window(pick, (x, places), (-np.inf, -1), 2, 2),
            ops.reduce_window(max, x, -9.0, (9, 1)),
            ops.reduce_window(max, x[:0], -9.0, 1, padding=[(1, 1), (0, 0)], base_dilation=2),
        )

    check(f, whole((6, 7)))


def test_slices_of_run_time_length():
    def f(x, w):
        total = 0.0
        for i in range(x.shape[2] + 1):
            part = x[:, :, :i]
            total += ops.conv(ops.relu(part), w).sum() + ops.map(np.multiply, part, i).sum()
            total += ops.reduce(max, part, -9.0) + ops.reduce_window(max, part, -9.0, 2).sum()
        return total

    check(f, whole((2, 2, 40)), whole((3, 2, 3)))


def test_a_body_may_choose_with_np_where():
    def larger(a, b):
        wins = b[0] > a[0]
        return np.where(wins, b[0], a[0]), np.where(wins, b[1], a[1])

    check(lambda x: ops.reduce(larger, (x, np.arange(9)), (-np.inf, 0)), np.arange(9.0) % 4)
