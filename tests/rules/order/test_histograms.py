"""Histograms, with items on and beside every edge."""

import numpy as np
import pytest
from oracle import check, check_without_host

EDGES = np.linspace(0.1, 0.8, 8)
ITEMS = np.concatenate([EDGES, np.nextafter(EDGES, 0), np.nextafter(EDGES, 1)])


def test_even_and_given_bins_need_no_host():
    def binned(x, bins):
        even = np.histogram(x, bins, (0.1, 0.8)), np.histogram(x[:8].astype("f4"), 4)
        return even, np.histogram(x, EDGES, weights=np.arange(len(x)))

    x = np.append(ITEMS, [np.nan, np.inf, -np.inf])
    check_without_host(binned, x, 7, opt_level=0)


def test_many_items_are_binned_as_few_are():
    def binned(x, edges, pixels):
        given = np.histogram(x, edges), np.histogram(x, np.append(edges, np.inf))
        return given, np.histogram(x, 300, (0.1, 0.8)), np.histogram(pixels, 256, (0, 256))

    edges = np.sort(np.concatenate([EDGES, EDGES[-2:], np.geomspace(1e-9, 0.5, 30)]))
    marks = np.concatenate([edges, np.linspace(0.1, 0.8, 301), [np.nan, np.inf, -np.inf]])
    x = np.resize([marks, np.nextafter(marks, 0), np.nextafter(marks, 1)], 12_000)
    check_without_host(binned, x, edges, np.arange(999).astype("u1"), opt_level=0)


def test_a_float32_range_has_its_own_edges():
    check(lambda x: np.histogram(x, 7, (np.float32(0.1), np.float32(0.8))), ITEMS)


def test_given_bins_add_weights_as_running_sums_do():
    def weighed(x, large, spoilt):
        return [np.histogram(x, EDGES, weights=each) for each in (large, spoilt)]

    x, spoilt = np.append(ITEMS, np.nan), np.ones(25)
    spoilt[[4, -1]] = np.inf, np.nan
    check(weighed, x, 2**58 + np.arange(25), spoilt)


def test_two_dimensions():
    check(lambda x, y: np.histogram2d(x, y, (3, EDGES), density=True), np.arange(24), ITEMS, ulps=4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.histogram(x, 0),
        lambda x: np.histogram(x / 0, 3),
        lambda x: np.histogram(x, 3, (2, 1)),
        lambda x: np.histogram(x, weights=x[1:]),
    ],
)
def test_bad_arguments_raise_as_in_numpy(function):
    check(function, ITEMS, raises=ValueError)
