"""Short reductions unroll, and long float32 sums stay accurate."""

import numpy as np
import pytest
from oracle import check
from passes.structure import kernels
from samples import whole

import ngjit


def test_a_short_reduction_becomes_elementwise():
    def lengths(x):
        return np.sqrt((x * x).sum(axis=1)), x.argmin(axis=1)

    x = whole((101, 3))
    assert any(each.folds for each in kernels("generic", lengths, x))
    assert not any(each.folds for each in kernels("shape_reductions", lengths, x))
    assert len(kernels("fuse", lengths, x)) == 1
    check(lengths, x)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3_000_000,), None), ((200_000, 5), 0), ((3, 90_000), 1)]
)
def test_a_long_float32_sum_is_as_good_as_a_pairwise_one(shape, axis):
    x = np.full(shape, 0.1, "f4")  # equal items make every rounding error point the same way
    total = ngjit.ngjit(lambda x: x.sum(axis=axis))(x)
    np.testing.assert_allclose(total, x.sum(axis=axis, dtype="f8"), rtol=2e-7)


def test_a_row_that_fits_the_accumulators_is_not_widened():
    roles = [
        each.role
        for each in kernels("shape_reductions", lambda x: x.sum(1), whole((9, 1000), "f4"))
    ]
    assert roles == [""]
