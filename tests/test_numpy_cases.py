"""Kinds of input on which other NumPy compilers have gone wrong.

Each case returns `(f, arguments)`. It is called once per side, since copying the arguments would
lose their strides, overlap and flags. Values must match bit for bit, unless a case says otherwise.
"""

import numpy as np
import pytest
from oracle import check_fresh

from ngjit import UnsupportedError, ngjit

CASES = []


def case(**expectations):
    """Register a case, with its keywords for `check_fresh`."""

    def register(make):
        CASES.append(pytest.param(make, expectations, id=make.__name__))
        return make

    return register


def _fill(values, dtype=np.float64):
    """Repeat values to 67 items, to reach both a SIMD body and its scalar tail."""
    return np.resize(np.array(values, dtype=dtype), 67)


@case(ulps=4)
def float32_with_python_scalars():
    def f(a, k):
        return a**5, a * 0.1 + k

    return f, (_fill([0.5, -1.25, 3.0], np.float32), 7)


@case()
def uint8_shift_stays_uint8():
    def f(a, s):
        return (a << 3) >> 3, s << 2

    return f, (_fill([1, 77, 200], np.uint8), np.uint8(130))


@case()
def small_int_picks_small_float():
    def f(a, b):
        return np.sqrt(a), np.sqrt(b)

    return f, (_fill([2, 90, 250], np.uint8), _fill([2, 90, 250], np.int16))


@case()
def int_divide_by_zero():
    def f(a, b):
        return a // b, a % b

    return f, (_fill([11, -11, 0, 40], np.int32), _fill([0, 0, 3], np.int32))


@case()
def int_min_by_minus_one():
    def f(a, b):
        return a // b, np.remainder(a, b), np.fmod(a, b)

    return f, (_fill([-(2**63), 13], np.int64), _fill([-1, -1, 5], np.int64))


@case()
def modulo_follows_divisor_sign():
    def f(a, b):
        return a % b, a // b, a % 24

    return f, (_fill([-50, 50, 0, -48], np.int64), _fill([7, -7, 24], np.int64))


@case()
def shift_by_width_or_more():
    def f(a, n):
        return a >> n, a << n

    return f, (_fill([12345, -12345], np.int32), _fill([31, 32, 33, 200, -1], np.int32))


@case()
def nan_wins_max_and_argmax():
    def f(a):
        return a.max(), a.argmax(), a.min(), a.argmin(), a.max(axis=1), a.argmin(axis=0)

    a = np.arange(57.0).reshape(3, 19)
    a[1, 6] = a[2, 18] = np.nan
    return f, (a,)


@case()
def adding_zero_clears_sign():
    def f(a):
        return np.signbit(a + 0.0), np.signbit(0.0 - a), np.signbit(a + np.zeros_like(a))

    return f, (_fill([-0.0, 0.0, -6.0]),)


@case()
def zero_and_minus_zero_are_two_values():
    def f(a, p, q):
        return np.copysign(a, p), np.copysign(a, q), np.signbit(a * 0.0), np.signbit(a * -0.0)

    return f, (_fill([1.5, 8.0]), 0.0, -0.0)


@case()
def equal_products_cancel():
    def f(a, b):
        return np.sqrt(a * a - b * b)

    a = np.linspace(0.3, 2.9, 67)
    return f, (a, a.copy())


@case(rtol=1e-6)
def float32_sum_is_pairwise():
    def f(a):
        return a.sum(), (a * 3).mean()

    return f, (np.full(300_001, 0.1, np.float32),)


@case()
def overlapping_slice_assignment():
    def f(a):
        a[3:] = a[:-3]
        a[1:] += a[:-1]

    return f, (np.arange(67.0),)


@case()
def inplace_with_own_transpose():
    def f(a):
        a -= a.T
        return a

    return f, (np.arange(25.0).reshape(5, 5),)


@case()
def arguments_overlap():
    def f(a, b):
        a += 100.0
        return b * a

    buf = np.arange(40.0)
    return f, (buf[5:35], buf[:30])


@case()
def write_through_named_view():
    def f(a):
        inner = a[1:, ::2]
        inner *= -1
        return inner, a.sum()

    return f, (np.arange(18).reshape(3, 6),)


@case()
def reduction_feeds_elementwise():
    def f(a):
        shifted = a - a.min()
        return shifted / shifted.sum()

    return f, (np.arange(67.0, 0.0, -1.0),)


@case()
def negative_strides():
    def f(a, b):
        return a * 3 - b

    cube = np.arange(210.0).reshape(6, 7, 5)
    return f, (cube[::-2, :, 3], cube[:3, ::-1, 1])


@case()
def byte_swapped_input():
    def f(a, b):
        b += 1
        return a * b, a.sum()

    return f, (
        _fill([1.5, -40.0], np.dtype("f4").newbyteorder()),
        _fill([255, 2, 513], np.dtype("i2").newbyteorder()),
    )


@case()
def unaligned_record_field():
    def f(a):
        a *= 0.5
        return a + 1, a.sum()

    table = np.zeros(67, dtype=[("tag", "u1"), ("value", "f8")])
    table["value"] = np.arange(67)
    return f, (table["value"],)


@case()
def mean_of_empty():
    def f(a):
        return a.mean(), a.mean(axis=0), a.sum(axis=1)

    return f, (np.zeros((0, 3), np.float32),)


@case()
def zero_d_result_types():
    def f(a, b):
        a += b
        return a, a * b, b[...], b[()]

    return f, (np.array(2.5, np.float32), np.array(4, np.int8))


@case(raises=IndexError)
def gather_out_of_bounds():
    def f(a, idx):
        return a[idx] * 2

    return f, (np.arange(6.0), np.array([0, -6, 5, 6]))


@case(raises=IndexError)
def scatter_out_of_bounds():
    def f(a, idx):
        a += 1  # NumPy keeps this write, and makes none of the next
        a[idx] = -1.0

    return f, (np.arange(6.0), np.array([1, -7, 2]))


@case(raises=ValueError)
def inplace_shape_mismatch():
    def f(a, b):
        a *= b

    return f, (np.ones((2, 6)), np.full((2, 7), 3.0))


@case(raises=ValueError)
def write_to_read_only():
    def f(a):
        a[2:] = 0

    a = np.arange(1.0, 9.0)
    a.setflags(write=False)
    return f, (a,)


def errstate_that_raises():
    def f(a, b):
        with np.errstate(divide="raise"):
            return a / b

    return f, (_fill([1.0, 5.0]), _fill([2.0, 4.0, 0.0]))


@case()
def masked_array():
    def f(a):
        return a * 2, a.mean()

    return f, (np.ma.masked_less(np.array([6.0, -999.0, 8.0, -999.0]), 0),)


@case()
def random_draws_advance():
    def f(a, rng):
        return a + rng.random(a.shape)  # the second call must differ from the first

    return f, (np.zeros(5), np.random.default_rng(11))


@case()
def long_loop_with_shared_values():
    def f(p, q):
        for _ in range(200):  # each value is used twice: inlining it grows as 2**n
            p, q = 0.8 * p - 0.6 * q, 0.6 * p + 0.8 * q
        return p, q

    return f, (np.linspace(0.0, 1.0, 9), np.ones(9))


@pytest.mark.parametrize(("make", "expectations"), CASES)
def test_agrees_with_numpy(make, expectations):
    check_fresh(make()[0], lambda: make()[1], **expectations)


def test_errstate_that_raises_is_refused_by_name():
    f, arguments = errstate_that_raises()
    with pytest.raises(UnsupportedError, match="errstate"):
        ngjit(f)(*arguments)
