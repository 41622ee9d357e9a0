import numpy as np
import pytest
from oracle import check
from samples import uniform, whole


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "c16"])
def test_running_sums_match_bit_for_bit(dtype):
    check(lambda a: (a.cumsum(), np.cumsum(a, 0), a.cumsum(1)), uniform((5, 19), dtype))


def test_memory_order_dtype_and_out():
    def f(a, out):
        np.cumsum(a, 1, out=out)
        return (
            a.T.cumprod(1),
            a[..., :2].cumsum(0, np.int8),
            a.cumsum(2, out=a),
            a[0, 0, 0].cumsum(),
        )

    check(f, 40 * whole((3, 4, 5), "i4"), np.zeros((3, 4, 5), "f4"))


def test_other_ufuncs():
    def f(a):
        return np.maximum.accumulate(a), np.subtract.accumulate(a, 1), np.logical_or.accumulate(a)

    check(f, whole((6, 9)))


def test_nans_and_signed_zeros():
    check(lambda a: (np.nancumsum(a), np.nancumprod(a), a.cumsum()), np.array([-0.0, 2, np.nan, 3]))


@pytest.mark.skipif(not hasattr(np, "cumulative_sum"), reason="new in NumPy 2.1")
def test_initial_value_can_be_included():
    def f(a):
        return np.cumulative_sum(a, axis=1, include_initial=True), np.cumulative_prod(a[0])

    check(f, whole((3, 4), "i2"))


def test_empty_and_run_time_extents():
    check(lambda a: (a[:0].cumsum(0), a[a > 0].cumsum(), a[a > 9].cumsum()), whole((3, 8)))


def test_errors():
    check(lambda a: a.cumsum(2), whole((3, 4)), raises=np.exceptions.AxisError)
    check(lambda a: np.add.accumulate(a, None), whole((3, 4)), raises=ValueError)
