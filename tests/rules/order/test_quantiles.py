"""Medians, quantiles and percentiles, bit for bit."""

import numpy as np
import pytest
from oracle import check, check_without_host

from ngjit.library.order.quantiles import METHODS
from ngjit.rules.common import algorithms


def readings(*shape, dtype=float):
    x = np.random.default_rng(shape).normal(size=shape) * 50
    if np.dtype(dtype).kind == "f":
        x[x > 90], x[x < -110] = np.nan, -np.inf
    return np.asfortranarray(x.astype(int).astype(dtype) if dtype == "i1" else x.astype(dtype))


@pytest.mark.parametrize("dtype", ["f4", "i1"])
def test_any_axes_need_no_host(dtype):
    def statistics(x, q):
        medians = np.median(x, 0), np.nanmedian(x, (1, 2), keepdims=True)
        return medians, np.percentile(x, q, 2), np.nanquantile(x, [0.1, 1], 1)

    x = readings(4, 3, 50, dtype=dtype)
    check_without_host(statistics, x, 33, opt_level=0)


def test_every_method_at_run_time_quantiles():
    def by_method(x, qs):
        return [np.quantile(x, qs, method=method) for method in METHODS]

    check(by_method, np.arange(6.0) ** 2, np.linspace(0, 1, 25), opt_level=0)


def test_a_median_filter_is_one_kernel_in_lanes():
    def despeckle(image):
        out = np.zeros((38, 38))
        for i in range(38):
            for j in range(38):
                out[i, j] = np.median(image[i : i + 3, j : j + 3])
        return out

    image = readings(40, 40)
    assert check(despeckle, image).explain(image).kernels[-1].vector_width > 1


def test_a_program_without_room_makes_host_calls(monkeypatch):
    monkeypatch.setattr(algorithms, "MAX_OPERATIONS_BEFORE", 5)
    x = np.arange(9.0)
    compiled = check(lambda x: (np.median(x), np.median(x[1:])), x)
    assert compiled.explain(x).host_calls == ["np.median"]


def test_a_long_row_is_selected_from():
    check(lambda x: np.nanmedian(x), readings(200_000).round(1))


def test_empty_selections_and_rows_without_numbers():
    x = np.array([[np.nan, np.nan], [-0.0, -0.0], [1, np.nan]])
    check(lambda x: (np.median(x[x > 5]), np.nanmedian(x, 1), np.median(x, 1)), x)
    check(lambda x: np.percentile(x[x > 5], 10), x, raises=IndexError)
    check(lambda x, q: np.quantile(x, q), x, 1.5, raises=ValueError)
