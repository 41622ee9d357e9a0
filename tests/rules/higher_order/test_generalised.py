"""`np.vectorize` with a signature."""

import cloudpickle
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from oracle import assert_same, check

from ngjit import ngjit

RNG = np.random.default_rng(0)


def smooth(x, rate):
    out = x.copy()
    for i in range(1, len(x)):
        out[i] = rate * x[i] + (1 - rate) * out[i - 1]
    return out


def summary(matrix, vector, power=1):
    return matrix @ vector, (matrix**power).max(), np.array([vector[0], vector[-1]])


def largest(x):
    best = 0
    for value in x:
        if value > best:
            best = value
    return best


SMOOTH = np.vectorize(smooth, signature="(n),()->(n)")


def test_core_dimensions_broadcasting_and_several_results():
    def f(x, rates):
        several = np.vectorize(summary, signature="(m,n),(n)->(m),(),(k)", excluded={"power"})
        narrow = np.vectorize(smooth, signature="(n),()->(n)", otypes=["f4"])
        return (
            SMOOTH(x, rates),
            several(x, x[:, 0], power=2),
            narrow(x[0, 0], 0.5),
            narrow(x[:0], 1),
        )

    check(f, RNG.random((3, 4, 5)), RNG.random(4), rtol=1e-14)


def test_the_first_result_decides_the_dtype():
    function = np.vectorize(largest, signature="(n)->()")
    x = np.array([[1.5, -1.0], [-2.5, -1.0]])
    compiled = check(lambda x: function(x), x)
    assert_same(compiled(x[::-1].copy()), function(x[::-1]))


@pytest.mark.parametrize("shapes", [[(2, 3), (2, 4)], [(3,), ()], [(0, 3), (3,)]])
def test_numpys_errors(shapes):
    dot = np.vectorize(lambda a, b: (a * b).sum(), signature="(n),(n)->()")
    check(lambda a, b: dot(a, b), *map(np.ones, shapes), raises=ValueError)


def test_the_outer_axes_get_threads():
    low = ngjit(SMOOTH).lower(np.ones((4, 5, 6, 4000)), 0.5)
    assert "ng.parallel" in low.ir("parallelise")


def test_sizes_may_vary():
    compiled = ngjit(SMOOTH, dynamic=True)
    for rows in (3, 5, 6):
        x, rates = RNG.random((rows, 7)), RNG.random(rows)
        assert_same(compiled(x, rates), SMOOTH(x, rates))
    assert compiled.cache_info().misses == 1


def test_under_xarray_and_dask():
    compiled = cloudpickle.loads(cloudpickle.dumps(ngjit(SMOOTH)))
    field = xr.DataArray(RNG.random((6, 4)), dims=("time", "x"))
    dims = {"input_core_dims": [["time"], []], "output_core_dims": [["time"]]}
    expected = xr.apply_ufunc(SMOOTH, field, 0.5, **dims)
    xr.testing.assert_identical(xr.apply_ufunc(compiled, field, 0.5, **dims), expected)
    lazy = xr.apply_ufunc(compiled, field.chunk(x=2), 0.5, dask="parallelized", **dims)
    xr.testing.assert_identical(lazy.compute(), expected)
    blocks = da.from_array(expected.values, chunks=(2, 6))
    found = da.apply_gufunc(compiled, "(n),()->(n)", blocks, 0.5).compute()
    assert_same(found, SMOOTH(expected.values, 0.5))
