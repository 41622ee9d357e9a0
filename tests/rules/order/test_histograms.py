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
