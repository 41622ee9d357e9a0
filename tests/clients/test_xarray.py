import numpy as np
import pytest
import xarray as xr

from ngjit import ngjit


@pytest.fixture
def field():
    values = np.random.default_rng(0).random((5, 4, 3))
    return xr.DataArray(values, dims=("time", "y", "x"), coords={"x": [10, 20, 30]})


def test_broadcasts_by_name_over_a_dataset(field):
    @ngjit
    def speed(u, v, scale):
        return scale * np.sqrt(u * u + v * v)

    winds = xr.Dataset({"low": field, "high": 2 * field})
    other = field.isel(time=0).transpose("x", "y")
    xr.testing.assert_identical(
        xr.apply_ufunc(speed, winds, other, kwargs={"scale": 3.6}),
        xr.apply_ufunc(speed.py_func, winds, other, kwargs={"scale": 3.6}),
    )
    assert speed.cache_info().misses == 1


def test_core_dimensions_and_several_results(field):
    @ngjit
    def anomalies(series):
        mean = series.mean(axis=-1)
        return series - mean[..., None], mean

    dims = {"input_core_dims": [["time"]], "output_core_dims": [["time"], []]}
    anomaly, mean = xr.apply_ufunc(anomalies, field, **dims)
    xr.testing.assert_allclose(mean, field.mean("time"), rtol=1e-14)
    xr.testing.assert_allclose(anomaly, (field - mean).transpose(..., "time"), atol=1e-15)


def test_vectorize_calls_a_loop_on_each_series(field):
    @ngjit
    def longest_rise(series):
        longest = run = 0
        for i in range(1, len(series)):
            run = run + 1 if series[i] > series[i - 1] else 0
            longest = max(longest, run)
        return longest

    settings = {"input_core_dims": [["time"]], "vectorize": True}
    xr.testing.assert_identical(
        xr.apply_ufunc(longest_rise, field, **settings),
        xr.apply_ufunc(longest_rise.py_func, field, **settings),
    )
    assert longest_rise.cache_info().misses == 1
