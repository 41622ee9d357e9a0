"""The sorting algorithms, run as plain Python on more cases than could be compiled."""

import numpy as np
import pytest

from ngjit.library.order import networks, sorting


@pytest.mark.parametrize("network", [networks.merge_exchange, networks.transposition])
def test_a_network_sorts_every_row_of_zeros_and_ones(network):
    for n in range(1, 50):
        rows = (
            np.arange(1 << n) if n <= 16 else np.random.default_rng(n).integers(1 << n, size=4000)
        )
        wires = [rows >> bit & 1 == 1 for bit in range(n)]
        for i, j in network(n):
            wires[i], wires[j] = wires[i] & wires[j], wires[i] | wires[j]
        assert (np.diff(np.array(wires, np.int8), axis=0) >= 0).all(), n


def test_merge_sort_is_stable_and_puts_nan_last():
    for n in range(20):
        x, order = np.random.default_rng(n).choice([0.0, -0.0, 1, np.inf, np.nan], n), np.arange(n)
        sorting.merge_sort(order, np.empty_like(order), n, x.__getitem__)
        assert order.tolist() == np.argsort(x, stable=True).tolist()


@pytest.mark.parametrize("distinct", [1, 2, 5, 1000])
def test_quickselect_finds_each_rank_and_the_next(distinct):
    x = np.random.default_rng(distinct).integers(distinct, size=60)
    for rank in range(59):
        items = x.copy()
        start, stop, following = sorting.narrow_down(items, 60, np.int64(rank), 8)
        assert start <= rank < stop <= start + 8
        found = [*np.sort(items[start:stop]), following][rank - start :]
        assert found[:2] == np.sort(x)[rank : rank + 2].tolist()
