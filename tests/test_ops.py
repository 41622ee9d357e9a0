"""`ngjit.ops` on plain arrays, against SciPy and explicit loops. It is the oracle of its rules."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from oracle import assert_same
from scipy import ndimage, signal

from ngjit import ops

RNG = np.random.default_rng(0)


def test_relu_keeps_the_dtype_and_nan():
    x = np.array([-2.0, -0.0, 3.0, np.nan], np.float32)
    assert_same(ops.relu(x), np.array([0, 0, 3, np.nan], np.float32))
    assert_same(ops.relu(np.int8(-3)), np.int8(0))
    assert_same(ops.relu(np.array([True, False])), np.array([True, False]))
    with pytest.raises(TypeError, match="complex"):
        ops.relu(np.array([1j]))


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("groups", [1, 2])
def test_conv_agrees_with_scipy(rank, groups):
    x = RNG.integers(-5, 5, (2, 4, 9, 8, 7)[: rank + 2])
    w = RNG.integers(-5, 5, (6, 4 // groups, 3, 2, 2)[: rank + 2])
    strides, padding, dilation = (2, 1, 3)[:rank], ((1, 2), (0, 1), (2, 0))[:rank], (1, 3, 2)[:rank]
    padded = np.pad(x, [(0, 0), (0, 0), *padding])
    spread = np.zeros((*w.shape[:2], *((np.array(w.shape[2:]) - 1) * dilation + 1)), int)
    spread[..., *(slice(None, None, gap) for gap in dilation)] = w
    channels = np.split(padded, groups, axis=1)
    dense = [
        [
            signal.correlate(channels[out * groups // 6][n], spread[out], "valid")[0]
            for out in range(6)
        ]
        for n in range(2)
    ]
    expected = np.array(dense)[..., *(slice(None, None, step) for step in strides)]
    assert_same(ops.conv(x, w, strides, padding, dilation, groups), expected.copy())


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_conv_sums_short_floats_in_float32(dtype):
    ones = np.ones((1, 1, 4096), dtype)
    assert_same(ops.conv(ones, ones), np.full((1, 1, 1), 4096, dtype))


def test_conv_with_a_filter_longer_than_its_input_is_empty():
    assert ops.conv(np.ones((2, 1, 3)), np.ones((4, 1, 5))).shape == (2, 4, 0)


def test_map_broadcasts_and_lays_out_like_a_ufunc():
    a, b = np.asfortranarray(RNG.random((3, 4), np.float32)), RNG.random(4, np.float32)
    assert_same(ops.map(lambda p, q, k: p * q + k, a, b, 2.0), a * b + 2.0)
    assert_same(ops.map(lambda p: p if p > 0.5 else 0, a[::-1]), np.where(a > 0.5, a, 0)[::-1])
    assert_same(ops.map(divmod, np.arange(5), 2), np.divmod(np.arange(5), 2))
    assert_same(ops.map(lambda p: p > 0, a[:0]), a[:0] > 0)
    assert_same(ops.map(abs, np.float32(-1)), np.float32(1))


def test_reduce_folds_from_left_to_right():
    digits = np.arange(1, 7).reshape(2, 3)

    def append(a, b):
        return a[0] * b[1] + b[0], a[1] * b[1]

    assert ops.reduce(append, (digits, 10), (0, 1))[0] == 123456
    assert ops.reduce(append, (digits, 10), (0, 1), axis=0)[0].tolist() == [14, 25, 36]


def test_the_accumulator_has_the_common_dtype_of_array_and_init():
    small = np.full(4, 100, np.int8)
    assert_same(ops.reduce(np.add, small, np.int64(0)), np.int64(400))
    assert_same(ops.reduce(np.add, small, 0), small.sum(dtype=np.int8))
    assert_same(ops.reduce(np.add, small > 0, 0), np.int64(4))
    assert_same(ops.reduce(max, small[:0], -np.inf), np.float64(-np.inf))


def test_reduce_window_is_a_maximum_filter():
    x = RNG.random((6, 7))
    result = ops.reduce_window(max, x, -np.inf, (3, 3), padding=[(1, 1), (1, 1)])
    assert_same(result, ndimage.maximum_filter(x, 3, mode="constant", cval=-np.inf))


@pytest.mark.parametrize(
    ("stride", "spread", "gap"), list(itertools.product([1, 2], [1, 3], [1, 2]))
)
def test_reduce_window_agrees_with_explicit_loops(stride, spread, gap):
    x, init, below, above = RNG.integers(1, 99, 7), 1000, 2, 1
    line = [init] * (below + 6 * spread + 1 + above)
    for position, item in enumerate(x):
        line[below + position * spread] = item
    starts = range(0, len(line) - 2 * gap, stride)
    expected = [init + sum(line[start + tap * gap] for tap in range(3)) for start in starts]
    result = ops.reduce_window(np.add, x, init, [3], [stride], [(below, above)], [spread], [gap])
    assert result.tolist() == expected


def test_host_call_gives_a_copy_of_the_promised_type():
    x = np.arange(3.0)
    same, total = ops.host_call(lambda a: (a, 3), x, like=(x, np.float32(0)))
    assert_same((same, total), (x, np.float32(3)))
    assert not np.shares_memory(same, x)
    assert same.flags.writeable
